"""The interpreter's state: time, frames, bindings, and what holds after a branch or a loop."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from tf1migrate.analysis import budget
from tf1migrate.analysis.interpreter.join import merge
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.trace import Escape, Trace
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Container,
    Control,
    Frame,
    Graph,
    Namespace,
    Node,
    Seq,
    Step,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    is_data,
    leaves,
    nodes_in,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.catalog.symbols import Kind

Slot = tuple[Namespace, str]
Writes = dict[Slot, list[Binding | None]]  # what each slot held before, then all that was written to it


class TooLarge(Exception):
    pass


@dataclass(slots=True)
class Arguments:
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    sources: dict[int | str, ast.expr] = field(default_factory=dict)  # by position or keyword
    open: bool = False  # `*` or `**` passed values that cannot be counted

    def values(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()]


@dataclass
class VariableScope:
    name: str | None = ""  # None if it is not known
    initializer: Node | None = None  # the scope that sets the default
    reuse: object = False  # True, False, "auto", or `...` if it is not known


class InterpreterState:
    """Subclasses add expressions, calls and statements."""

    frame: Frame
    step: Step

    def __init__(self, project: Project, entry: Module, forced: frozenset[ast.AST]) -> None:
        interpreter_class: Any = type(self)
        self.methods = _methods_of(interpreter_class)
        self.project = project
        self.trace = Trace(entry)
        self.forced = forced  # tests whose branches are both taken, whatever is known
        self.time = 0
        self.effort = budget.STEPS
        self.as_script = True
        self.control: tuple[Control, ...] = ()
        self.tracing = False
        self.graphs = [Graph()]
        self.sessions: list[Node] = []
        self.controls: list[Node] = []
        self.variable_scope = VariableScope()
        self.name_scope: str | None = ""
        self._recordings: list[_Recording] = []

    def call(self, callee: Value, arguments: Arguments, site: ast.Call | None = None) -> Value:
        raise NotImplementedError

    def evaluate(self, node: ast.expr) -> Value:
        raise NotImplementedError

    def tick(self) -> int:
        self.time += 1
        if self.time > self.effort:
            raise TooLarge
        return self.time

    def may_have_run(self, step: Step) -> bool:
        """Whether an earlier step is not in another arm of a branch that we are in."""
        return not any(
            then is not now and then.fork and then.fork == now.fork
            for then, now in zip(step.control, self.control, strict=False)
        )

    def variables(self, graph: Graph | None = None) -> list[Node]:
        return [node for node in (graph or self.graphs[-1]).variables if self.may_have_run(node.step)]

    def takers_of(self, key: str) -> int | None:
        """How many times the graph gave this name; None if that depends on a loop or a branch."""
        graph = self.graphs[-1]
        takers = [step for step in graph.names.get(key, ()) if self.may_have_run(step)]
        repeats = any(control.repeats and control not in graph.control for control in self.control)
        is_sure = all(
            control in self.control or control in graph.control for step in takers for control in step.control
        )
        return len(takers) if is_sure and not repeats else None

    def take_name(self, key: str) -> int | None:
        count = self.takers_of(key)
        self.graphs[-1].names.setdefault(key, []).append(self.step)
        return count

    def escape(self, reason: str) -> None:
        self.trace.escapes.append(Escape(self.step, reason))

    def lose_sight(self, values: Sequence[Value], where: str) -> None:
        if nodes := graph_values_in(*values):
            self.trace.escapes.append(Escape(self.step, f"a tensor goes to {where}", tuple(nodes)))

    def note_change(self, *values: Value, surely: bool = False) -> None:
        """Code that we do not follow may change these in place."""
        for value in values:
            for leaf in leaves(value):
                for root in leaf.roots() if isinstance(leaf, Unknown) else ():
                    root.changes += (self.time,)
                    if surely:
                        root.edits += (self.time,)
            if isinstance(value, Container) and getattr(value, "kind", "") != "tuple" and is_data(value):
                value.changes += [self.step] * surely
                value.exact = False
                if isinstance(value, Seq):
                    value.items.append(Unknown())

    def change(self, container: Container) -> bool:
        """Note a change in place. True if it is sure to happen exactly once."""
        container.changes.append(self.step)
        for original in container.merged:
            original.changes.append(self.step)
            original.exact = False
        return self.control == container.control and not self.frame.may_have_left

    def seq(self, items: list[Value], kind: str = "list", exact: bool = True) -> Seq:
        return Seq(items, kind, exact=exact, control=self.control)

    def node(
        self,
        op: Op | ApiName,
        value_kind: ValueKind,
        expression: ast.AST,
        arguments: dict[str, Value] | None = None,
        sources: dict[str, ast.expr] | None = None,
        kind: Kind = Kind.PURE,
        inputs: list[Node] | None = None,
    ) -> Node:
        arguments = arguments or {}
        if inputs is None:
            inputs = nodes_in(*arguments.values())
        time, graph = self.tick(), self.graphs[-1]
        node = Node(
            op,
            value_kind,
            kind,
            expression,
            self.step,
            self.frame,
            time,
            graph,
            arguments,
            sources or {},
            inputs,
        )
        node.traced = self.tracing
        if value_kind in (ValueKind.TENSOR, ValueKind.OPERATION) and op not in (
            Op.ITEM,
            Op.CHOICE,
            Op.PLACEHOLDER,
        ):
            node.controls = list(self.controls)
        self.step.nodes.append(node)
        self.trace.nodes.append(node)
        self.note_node(node)
        return node

    def note_node(self, node: Node) -> None:
        """For a subclass that keeps track of some nodes."""

    def bind(self, owner: Namespace, name: str, value: Value, parameter: bool = False) -> None:
        binding = Binding(owner, name, value, () if parameter else (self.step,), self.tick())
        old = owner.slots.get(name)
        if (
            old
            and owner is not self.frame
            and any(f.may_have_left for f in self.frame.callers() if f.born > old.time)
        ):
            binding = self._joined((owner, name), [old, binding], [])
        owner.history.append(binding)
        self._set((owner, name), binding)

    def _set(self, slot: Slot, binding: Binding) -> None:
        owner, name = slot
        if self._recordings and owner.born <= (recording := self._recordings[-1]).start:
            recording.writes.setdefault(slot, [owner.slots.get(name)]).append(binding)
        owner.slots[name] = binding

    def recording(self, control: Control | None) -> _Recording:
        """For a `with` block. It gives the block's writes to what is older than the block."""
        return _Recording(self, control)

    def widen(self, writes: Writes, since: int, test: Sequence[Node] = ()) -> None:
        """Let each slot hold anything that it held while these writes were made."""
        for slot, held in list(writes.items()):
            if slot[0].born < since:
                self._set(slot, self._joined(slot, [binding for binding in held if binding], test))

    def branch(self, node: ast.AST, arms: Sequence[Callable[[], bool]], test: Sequence[Node] = ()) -> bool:
        """Run each arm from the same state and merge. An arm returns whether it falls through."""
        start = self.tick()
        outcomes: list[tuple[bool, dict[Slot, Binding | None]]] = []
        for arm in arms:
            with self.recording(Control(node, False, start)) as writes:
                falls_through = arm()
            ends: dict[Slot, Binding | None] = {}
            outcomes.append((falls_through, ends))
            for slot, written in writes.items():
                owner, name = slot
                if owner.born < start:
                    ends[slot] = owner.slots.get(name)
                    if written[0]:
                        owner.slots[name] = written[0]
                    else:
                        owner.slots.pop(name, None)
        for slot in dict.fromkeys(slot for _, ends in outcomes for slot in ends):
            before = slot[0].slots.get(slot[1])
            held = [
                ends.get(slot, before) for goes_on, ends in outcomes if goes_on or slot[0] is not self.frame
            ]
            if bindings := [binding for binding in held if binding]:
                self._set(slot, self._joined(slot, bindings, test))
        return any(falls_through for falls_through, _ in outcomes)

    def _joined(self, slot: Slot, bindings: list[Binding], test: Sequence[Node]) -> Binding:
        bindings = list(dict.fromkeys(bindings))
        if len(bindings) == 1:
            return bindings[0]
        steps = tuple(dict.fromkeys(step for binding in bindings for step in binding.steps))
        value = self.merge([binding.value for binding in bindings], test)
        joined = Binding(*slot, value, steps, max(binding.time for binding in bindings))
        slot[0].history.append(joined)
        return joined

    def merge(self, values: Sequence[Value], test: Sequence[Node] = ()) -> Value:
        return merge(self, values, test)


@cache
def _methods_of(interpreter: type) -> dict[type, Callable[[Any, Any], Any]]:
    """The method that interprets each kind of node: `_Call` for a call, and so on."""
    kinds: list[Any] = [*ast.expr.__subclasses__(), *ast.stmt.__subclasses__()]
    return {k: method for k in kinds if (method := getattr(interpreter, f"_{k.__name__}", None))}


class _Recording:
    """A class, since a generator takes several times as long, and every branch needs one."""

    __slots__ = ("_control", "_interpreter", "_outside", "start", "writes")

    def __init__(self, interpreter: InterpreterState, control: Control | None) -> None:
        self._interpreter, self._control, self._outside = interpreter, control, interpreter.control
        self.start = interpreter.time
        self.writes: Writes = {}

    def __enter__(self) -> Writes:
        self._interpreter._recordings.append(self)
        if self._control:
            self._interpreter.control += (self._control,)
        return self.writes

    def __exit__(self, *_: object) -> None:
        self._interpreter.control, stack = self._outside, self._interpreter._recordings
        stack.pop()
        for slot, held in self.writes.items() if stack else ():
            if earlier := stack[-1].writes.get(slot):
                earlier += held[1:]
            elif slot[0].born <= stack[-1].start:
                stack[-1].writes[slot] = held.copy()
