"""Decide what becomes of each function that takes part in building the graph.

| Kind | The function | What becomes of it |
|---|---|---|
| `HOST` | runs the graph, or has nothing to do with what is per run | stays; steps are defined inside it |
| `PURE` | only computes tensors from tensors | stays, and is called at each run |
| `MEMBER` | keeps graph values on `self` | stays; its class gets a method per step |

A function that computes tensors and does more is mixed, and keeps its program from being lifted.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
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
from tf1migrate.codemods.sessions.plan.binding_time import GRADIENTS, Staging
from tf1migrate.codemods.sessions.plan.purity import STATE_KINDS, Purity

# A function that makes one of these has more outputs than it returns, or more inputs than it takes.
_MIXING: dict[str, str] = {
    Op.PLACEHOLDER: "makes a placeholder",
    **dict.fromkeys((Op.ITERATOR, Op.GET_NEXT, Op.RESET), "makes, reads or starts an iterator"),
    **dict.fromkeys((Op.SUMMARY, Op.MERGED), "makes a summary"),
    **dict.fromkeys((Op.SESSION, Op.GRAPH, Op.CONFIG, Op.INITIALIZE), "sets up a graph or a Session"),
    **dict.fromkeys(GRADIENTS, "takes gradients"),
    Op.COLLECT: "adds to a collection",
    Op.REUSE: "reuses a variable",
}


class FunctionKind(IntEnum):
    HOST = 0
    PURE = 1
    MEMBER = 2


@dataclass(eq=False)
class Unit(Value):
    """A frame or an object whose statements are sliced together, and which holds the slices."""

    home: Frame | Instance
    frames: list[Frame]  # the home itself, or the calls of the methods that build on it

    @property
    def is_class(self) -> bool:
        return isinstance(self.home, Instance)

    @property
    def definition(self) -> ast.AST:
        if isinstance(self.home, Frame):
            return self.home.node
        owners = {frame.function.owner if frame.function else None for frame in self.frames}
        owner = owners.pop() if len(owners) == 1 else None
        return (owner or self.home.of).body.node

    @property
    def namespaces(self) -> list[Namespace]:
        return [*self.frames, *([self.home] if isinstance(self.home, Instance) else [])]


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
    def __init__(self, staging: Staging, purity: Purity) -> None:
        self.staging, self.purity, self.trace = staging, purity, staging.trace
        self.contexts: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in self.trace.frames:
            self.contexts[frame.node].append(frame)
        working = [run.step for run in self.trace.runs if staging.work_of(run) or not self._is_start(run)]
        working += [
            node.step
            for node in self.trace.nodes
            if node.op in (Op.SAVE, Op.RESTORE, Op.LOAD, Op.SHOULD_STOP)
        ]
        self.drivers = {frame for step in working for frame in step.frame.callers()}
        self._starters = {frame for run in self.trace.runs for frame in run.step.frame.callers()}
        self.free_reads: dict[Frame, dict[Node, None]] = defaultdict(dict)
        self._writes_outside: set[Frame] = set()
        self._note_crossings()
        self.kinds: dict[ast.AST, FunctionKind] = {}
        self.mixed: dict[ast.AST, tuple[str, str]] = {}  # each one's name, and what more it does
        for frame in reversed(self.trace.frames):
            if is_named(frame):
                self.kinds[frame.node] = max(self.kinds.get(frame.node, FunctionKind.HOST), self._kind(frame))
        for frame in reversed(self.trace.frames):
            if self.kind(frame) is FunctionKind.PURE and (reason := self._mixing(frame)):
                self.mixed[frame.node] = frame.name, reason
        self._units: dict[Namespace, Unit] = {}
        for frame in self.trace.frames:
            if self.kind(frame) is FunctionKind.MEMBER:
                self.of(frame).frames.append(frame)

    def _is_start(self, run: Run) -> bool:
        return all(node.value_kind is ValueKind.OPERATION for node in nodes_in(run.fetches))

    def is_driver(self, frame: Frame) -> bool:
        return frame in self._starters or frame in self.drivers

    def kind(self, frame: Frame) -> FunctionKind:
        return self.kinds.get(frame.node, FunctionKind.HOST)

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

    def _kind(self, frame: Frame) -> FunctionKind:
        if frame in self.drivers:
            return FunctionKind.HOST
        made = nodes_under(*frame.steps)
        receiver = frame.receiver
        if isinstance(receiver, Instance) and self._builds_on(receiver, frame):
            return FunctionKind.MEMBER
        if not any(node in self.staging.per_run for node in made):
            passes_on = frame.result is not None and self.staging.computed_in(frame.result)
            if not passes_on or any(node.value_kind in STATE_KINDS for node in made):
                return FunctionKind.HOST
        if frame.name == "__init__":
            return FunctionKind.MEMBER
        if frame in self._starters and not self.staging.computed_in(frame.result or Value()):
            return FunctionKind.HOST
        return FunctionKind.PURE

    def _mixing(self, frame: Frame) -> str | None:
        """What keeps a function that computes from being called again at each run."""
        for node in nodes_under(*frame.steps):
            if node.value_kind in STATE_KINDS:
                is_variable = node.value_kind in (ValueKind.VARIABLE, ValueKind.LAYER)
                return "makes variables" if is_variable else f"makes its own {node.value_kind.name.lower()}"
            if node.op in _MIXING:
                return _MIXING[node.op]
        if frame in self._writes_outside:
            return "stores some outside itself"
        if self.free_reads.get(frame) and not is_inner(frame):
            return "reads some that it is not given"
        return None if self.purity.of_frame(frame) else "calls or changes something besides"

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
        if self.kind(frame) is FunctionKind.MEMBER and isinstance(frame.receiver, Instance):
            return self.of_home(frame.receiver)
        return self.of_home(frame)

    def of_home(self, home: Frame | Instance) -> Unit:
        if home not in self._units:
            self._units[home] = Unit(home, [home] if isinstance(home, Frame) else [])
        return self._units[home]

    def is_summarised(self, frame: Frame) -> bool:
        """Whether its caller sees it as one operation."""
        is_function = not isinstance(frame.node, ast.Module)
        return is_function and (not is_named(frame) or self.kind(frame) is FunctionKind.PURE)

    def anchor(self, step: Step) -> Step:
        """The step of a unit under which this step ran."""
        while self.is_summarised(step.frame) and step.frame.caller:
            step = step.frame.caller
        return step

    def lexical_frame(self, frame: Frame) -> Frame:
        """The function or module whose text holds a lambda, a comprehension or a pure inner function."""
        while frame.outer and (
            not is_named(frame) or self.kind(frame) is FunctionKind.PURE and is_inner(frame)
        ):
            frame = frame.outer
        return frame


def is_inner(frame: Frame) -> bool:
    """Whether a function is local to another, or only serves as the body of `tf.cond` or its like."""
    return frame.outer is not None and (
        is_named(frame.outer) or frame.call is None and frame.receiver is None
    )
