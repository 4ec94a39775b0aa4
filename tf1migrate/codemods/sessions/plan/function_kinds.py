"""Decide what becomes of each function that takes part in building the graph.

| Form | The function | What becomes of it |
|---|---|---|
| `HOST` | runs the graph, or has nothing to do with what is per run | stays; steps are defined inside it |
| `PURE` | only computes tensors from tensors | stays, and is called at each run |
| `LAYER` | also makes variables | a `tf.Module`: state in `__init__`, the rest in `__call__` |
| `BUILDER` | also makes placeholders or summaries, or must be split | a `tf.Module` with a method per step |
| `MEMBER` | keeps graph values on `self` | stays; its class gets a method per step |
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Frame,
    Instance,
    Namespace,
    Node,
    Step,
    Value,
    ValueKind,
    nodes_in,
)
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import Staging
from tf1migrate.codemods.sessions.plan.purity import STATE_KINDS, Purity

# A function that makes one of these has more outputs than it returns, or more inputs than it takes.
_BUILDING = (
    Op.PLACEHOLDER,
    Op.ITERATOR,
    Op.GET_NEXT,
    Op.RESET,
    Op.INITIALIZE,
    Op.SUMMARY,
    Op.MERGED,
    Op.COLLECT,
    Op.SESSION,
    Op.METRIC,
    Op.GRAPH,
    Op.CONFIG,
)


class Form(IntEnum):
    HOST = 0
    PURE = 1
    LAYER = 2
    BUILDER = 3
    MEMBER = 4


@dataclass(eq=False)
class Unit(Value):
    """A frame or an object whose statements are sliced together, and which holds the slices."""

    home: Frame | Instance
    parent: Unit | None
    frames: list[Frame] = field(default_factory=list)
    is_class: bool = False

    @property
    def definition(self) -> ast.AST:
        if isinstance(self.home, Frame):
            return self.home.node
        owner = self.frames[0].function.owner if self.frames and self.frames[0].function else None
        return (
            self.home.of
            if len({f.function and f.function.owner for f in self.frames}) > 1
            else owner or self.home.of
        ).body.node

    @property
    def namespaces(self) -> list[Namespace]:
        return [*self.frames, *([self.home] if isinstance(self.home, Instance) else [])]

    def lineage(self) -> Iterator[Unit]:
        unit: Unit | None = self
        while unit:
            yield unit
            unit = unit.parent


def is_named(frame: Frame) -> bool:
    return isinstance(frame.node, ast.FunctionDef)


def under(step: Step) -> Iterator[Step]:
    """A step, and all the steps of the calls that it made."""
    pending = [step]
    while pending:
        step = pending.pop()
        yield step
        pending += [inner for frame in step.calls for inner in frame.steps]


def nodes_under(*steps: Step) -> list[Node]:
    return [node for step in steps for inner in under(step) for node in inner.nodes]


class Units:
    def __init__(self, staging: Staging, purity: Purity, sliced: set[ast.AST]) -> None:
        self.staging, self.purity, self.trace, self._sliced = staging, purity, staging.trace, sliced
        self.contexts: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in self.trace.frames:
            self.contexts[frame.node].append(frame)
        working = [run.step for run in self.trace.runs if staging.work_of(run) or not self._is_start(run)]
        working += [
            node.step
            for node in self.trace.nodes
            if node.op in (Op.SAVE, Op.RESTORE, Op.LOAD, Op.SHOULD_STOP)
        ]
        self._drivers = {frame for step in working for frame in step.frame.callers()}
        self._starters = {frame for run in self.trace.runs for frame in run.step.frame.callers()}
        self.free_reads: dict[Frame, dict[Node, None]] = defaultdict(dict)
        self._writes_outside: set[Frame] = set()
        self._note_crossings()
        self.forms: dict[ast.AST, Form] = {}
        for frame in reversed(self.trace.frames):
            if is_named(frame):
                self.forms[frame.node] = max(self.forms.get(frame.node, Form.HOST), self._form(frame))
        for frame in self._drivers:
            if self.form(frame) not in (Form.HOST, Form.MEMBER):
                raise Obstacle.LINE_VARIES.at(
                    frame.steps[0], "this function builds a graph in one call and runs it in another"
                )
        self._units: dict[Namespace, Unit] = {}
        for frame in self.trace.frames:
            if self.form(frame) is Form.MEMBER:
                self.of(frame).frames.append(frame)

    def _is_start(self, run: Run) -> bool:
        return all(node.value_kind is ValueKind.OPERATION for node in nodes_in(run.fetches))

    def is_driver(self, frame: Frame) -> bool:
        return frame in self._starters or frame in self._drivers

    def form(self, frame: Frame) -> Form:
        return self.forms.get(frame.node, Form.HOST)

    def _note_crossings(self) -> None:
        """Find the per-run values that functions read or write other than as arguments and results."""
        for expression, evaluations in self.trace.evaluations.items():
            for value, frame, _, _, binding in evaluations:
                is_query = isinstance(expression, ast.Call) and any(
                    n.op == Op.COLLECTION for n in self.staging.made_at.get(expression, ())
                )
                if (binding or is_query) and (computed := self.staging.computed_in(value)):
                    for reader in frame.callers():
                        if binding and binding.owner.born >= reader.born or not reader.born:
                            break
                        self.free_reads[reader].update(
                            (n, None)
                            for n in computed
                            if n.time < reader.born and n.value_kind is not ValueKind.VARIABLE
                        )
        for space in (*self.trace.frames, *self.trace.instances):
            for binding in space.history:
                changes = getattr(binding.value, "changes", ()) if self.staging.is_gone(binding.value) else ()
                for step in (*binding.steps, *(step for step in changes if step.time > binding.time)):
                    if (
                        step.frame is not space
                        and self.staging.computed_in(binding.value)
                        and (binding.steps or step.frame.born > space.born)
                    ):
                        self._writes_outside.update(f for f in step.frame.callers() if f.born > space.born)

    def _form(self, frame: Frame) -> Form:
        if frame in self._drivers:
            return Form.HOST
        made = nodes_under(*frame.steps)
        receiver = frame.receiver
        if isinstance(receiver, Instance) and self._builds_on(receiver, frame):
            return Form.MEMBER
        if not any(node in self.staging.per_run for node in made):
            passes_on = frame.result is not None and self.staging.computed_in(frame.result)
            if not passes_on or any(node.value_kind in STATE_KINDS for node in made):
                return Form.HOST
        if frame.name == "__init__":
            return Form.MEMBER
        if frame in self._starters and not self.staging.computed_in(frame.result or Value()):
            return Form.HOST
        if (
            frame in self._writes_outside
            or frame.node in self._sliced
            or any(node.op in _BUILDING for node in made)
        ):
            return Form.BUILDER
        is_stateful = any(node.value_kind in STATE_KINDS or node.op == Op.REUSE for node in made)
        return Form.LAYER if is_stateful or not self.purity.of_frame(frame) else Form.PURE

    def _builds_on(self, instance: Instance, frame: Frame) -> bool:
        own = [
            f
            for step in frame.steps
            for inner in under(step)
            for f in [inner.frame]
            if f.receiver is instance
        ]
        steps = {step for one in own for step in one.steps}
        return any(
            self.staging.computed_in(b.value) and steps.intersection(b.steps) for b in instance.history
        )

    def of(self, frame: Frame) -> Unit:
        """The unit whose slices hold a frame's statements, or the calls that stand for them."""
        while self.is_summarised(frame):
            frame = frame.caller.frame if frame.caller else frame.outer or frame
        if self.form(frame) is Form.MEMBER and isinstance(frame.receiver, Instance):
            return self.of_home(frame.receiver)
        return self.of_home(frame)

    def of_home(self, home: Frame | Instance) -> Unit:
        if home not in self._units:
            maker = home.step if isinstance(home, Instance) else home.caller
            parent = self.of(maker.frame) if maker else None
            is_class = isinstance(home, Instance) or self.form(home) in (Form.LAYER, Form.BUILDER)
            self._units[home] = Unit(home, parent, [home] if isinstance(home, Frame) else [], is_class)
        return self._units[home]

    def is_summarised(self, frame: Frame) -> bool:
        """Whether its caller sees it as one operation."""
        return not isinstance(frame.node, ast.Module) and (
            not is_named(frame) or self.form(frame) in (Form.PURE, Form.LAYER)
        )

    def anchor(self, step: Step) -> Step:
        """The step of a unit under which this step ran."""
        while self.is_summarised(step.frame) and step.frame.caller:
            step = step.frame.caller
        return step

    def lexical_frame(self, frame: Frame) -> Frame:
        """The function or module whose text holds a lambda, a comprehension or a pure inner function."""
        while frame.outer and (not is_named(frame) or self.form(frame) is Form.PURE and is_inner(frame)):
            frame = frame.outer
        return frame


def is_inner(frame: Frame) -> bool:
    """Whether a function is local to another, or only serves as the body of `tf.cond` or its like."""
    return frame.outer is not None and (
        is_named(frame.outer) or frame.call is None and frame.receiver is None
    )
