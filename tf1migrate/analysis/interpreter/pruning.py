"""An interpreter for questions about input, which stops following helpers that have no bearing on it."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection
from typing import Any

from tf1migrate.analysis.interpreter import builtins
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.setters import attributes_set_by
from tf1migrate.analysis.interpreter.state import Arguments, Writes
from tf1migrate.analysis.interpreter.statements import Interpreter
from tf1migrate.analysis.interpreter.values import (
    Container,
    Function,
    Instance,
    Node,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    is_data,
    leaves,
    nodes_in,
)
from tf1migrate.catalog.symbols import Kind

_UNPRUNED = 4000  # steps; a shorter trace follows every call
ENOUGH_CALLS = 2
RESULT = "return"  # which no attribute can be called
_MODEL_KINDS = (
    ValueKind.TENSOR,
    ValueKind.SHAPE,
    ValueKind.OBJECT,
    ValueKind.CONTEXT,
    ValueKind.VARIABLE,
    ValueKind.LAYER,
    ValueKind.OPERATION,
)
# An object keeps these for some of its methods, which show themselves by using them.
_SESSION_KINDS = (
    ValueKind.SESSION,
    ValueKind.GRAPH,
    ValueKind.SAVER,
    ValueKind.OPTIMIZER,
    ValueKind.SUMMARY,
    ValueKind.WRITER,
)


class PruningInterpreter(Interpreter):
    """Nested loops and layers call the same helpers thousands of times, and teach nothing new.

    In a long trace, a helper counts as a library's once it has been followed twice, if it has never been
    seen to run a graph, to touch input, to assign to anything older than its call but its own object's
    attributes, or to give anything but data and tensors. The attributes that it may set become unknown.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._idle_calls: Counter[ast.AST] = Counter()
        self._involved: set[ast.AST] = set()
        self._tensors: set[tuple[ast.AST, str]] = set()  # each helper, with where it was seen to put one
        self.in_full: Collection[ast.AST] = ()  # calls in which nothing is skipped
        self._last_input = 0  # the time of the last node that had to do with input

    def must_follow(self, function: Function) -> bool:
        """Whether a function is known beforehand to lead to what is asked about."""
        raise NotImplementedError

    def skips_nothing(self, site: ast.Call | None) -> bool:
        calls = (site, *(frame.call for frame in self.frame.callers())) if self.in_full else ()
        return self.tracing or any(call in self.in_full for call in calls)

    def is_input(self, node: Node) -> bool:
        is_model = (
            node.value_kind in _MODEL_KINDS or node.op == Op.GRAPH
        )  # the latter is harmless until it is used
        return not is_model or node.traced or node.op == Op.GET_NEXT

    def note_node(self, node: Node) -> None:
        if self.is_input(node):
            self._last_input = node.time

    def _builds(self, loop: ast.For) -> bool:
        function = self.frame.function
        is_wanted = self.time <= _UNPRUNED or self.tracing or function and self.must_follow(function)
        return bool(is_wanted) and super()._builds(loop)

    def _enter(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None = None
    ) -> Value:
        if self.skips_nothing(site) or self.must_follow(function):
            self._last_input = self.tick()
            return super()._enter(function, arguments, site, receiver)
        if function.node in self._involved:
            return super()._enter(function, arguments, site, receiver)
        if self.time > _UNPRUNED and self._idle_calls[function.node] >= ENOUGH_CALLS:
            slots = receiver.slots.values() if isinstance(receiver, Instance) else ()
            fields = [b.value for b in slots if isinstance(b.value, Node | Container)]
            held = (node for node in nodes_in(*fields) if node.value_kind not in _SESSION_KINDS)
            if not any(map(self.is_input, (*nodes_in(*arguments.values()), *held))):
                self.note_change(*fields)
                return self._skip(function, arguments, site, receiver)
        start, runs = self.time, len(self.trace.runs)
        with self.recording(None) as writes:
            result = super()._enter(function, arguments, site, receiver)
        is_idle = self._last_input <= start and len(self.trace.runs) == runs and _is_plain(result)
        if not (is_idle and self._keeps_to_its_object(function, receiver, writes)):
            self._involved.add(function.node)
        if graph_values_in(result):
            self._tensors.add((function.node, RESULT))
        self._idle_calls[function.node] += 1
        return result

    def _keeps_to_its_object(self, function: Function, receiver: Value | None, writes: Writes) -> bool:
        own = settable(function, receiver) if writes else []
        for (owner, name), (_, *bindings) in writes.items():
            values = [binding.value for binding in bindings if binding]
            if not (isinstance(owner, Instance) and owner is receiver and name in own):
                return False
            if not all(_is_plain(value, ValueKind.VARIABLE) for value in values):
                return False
            if graph_values_in(*values):
                self._tensors.add((function.node, name))
        return True

    def _skip(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None
    ) -> Value:
        def unseen(name: str) -> Value:
            """A tensor of which nothing is known may be random or hold state, so it is no constant."""
            if (function.node, name) not in self._tensors:
                return Unknown()
            given = builtins.numbered(arguments.values())
            return self.node(
                Op.SKIPPED, ValueKind.TENSOR, site or self.step.statement, given, kind=Kind.EFFECT
            )

        builtins.call_unseen(self, arguments, "a helper that is not followed again")
        if isinstance(receiver, Instance):
            for name in settable(function, receiver):
                old = [receiver.slots[name].value] if name in receiver.slots else []
                self.bind(receiver, name, self.merge([*old, unseen(name)]))
        return unseen(RESULT)


def settable(function: Function, receiver: Value | None) -> list[str]:
    """A constructor is left out, since an object whose settings are not known takes every branch."""
    if not isinstance(receiver, Instance) or getattr(function.node, "name", "") == "__init__":
        return []
    return attributes_set_by(function, receiver.of)


def _is_plain(value: Value, *value_kinds: ValueKind) -> bool:
    value_kinds += (ValueKind.TENSOR,)
    return all(is_data(leaf) or getattr(leaf, "value_kind", None) in value_kinds for leaf in leaves(value))
