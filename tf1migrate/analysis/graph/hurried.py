"""An interpreter for questions about input, which stops following helpers that have no bearing on it."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any

from tf1migrate.analysis.graph import builtins
from tf1migrate.analysis.graph.machine import Arguments
from tf1migrate.analysis.graph.statements import Interpreter
from tf1migrate.analysis.graph.values import (
    Container,
    Function,
    Instance,
    Node,
    Role,
    Unknown,
    Value,
    graph_values_in,
    is_data,
    leaves,
    nodes_in,
)
from tf1migrate.api.catalogue import Kind

_UNHURRIED = 4000  # steps; a shorter trace follows every call
_ENOUGH_CALLS = 2
_MODEL_ROLES = (Role.TENSOR, Role.SHAPE, Role.OBJECT, Role.CONTEXT, Role.VARIABLE, Role.LAYER, Role.OPERATION)
# An object keeps these for some of its methods, which show themselves by using them.
_SESSION_ROLES = (Role.SESSION, Role.GRAPH, Role.SAVER, Role.OPTIMIZER, Role.SUMMARY, Role.WRITER)


class Hurried(Interpreter):
    """Nested loops and layers call the same helpers thousands of times, and teach nothing new.

    In a long trace, a helper counts as a library's once it has been followed twice, if it has never been
    seen to run a graph, to touch input, to assign to anything older than its call, or to return anything
    but data and tensors.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._idle_calls: Counter[ast.AST] = Counter()
        self._involved: set[ast.AST] = set()
        self._make_tensors: set[ast.AST] = set()
        self._last_input = 0  # the time of the last node that had to do with input

    def must_follow(self, function: Function) -> bool:
        """Whether a function is known beforehand to lead to what is asked about."""
        raise NotImplementedError

    def is_input(self, node: Node) -> bool:
        return node.role not in _MODEL_ROLES or node.traced or node.op == "get_next"

    def note_node(self, node: Node) -> None:
        if self.is_input(node):
            self._last_input = node.time

    def _builds(self, loop: ast.For) -> bool:
        function = self.frame.function
        is_aside = self.time > _UNHURRIED and function and not self.tracing and not self.must_follow(function)
        return not is_aside and super()._builds(loop)

    def _enter(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None = None
    ) -> Value:
        if self.tracing or self.must_follow(function):
            self._last_input = self.tick()
            return super()._enter(function, arguments, site, receiver)
        if function.node in self._involved:
            return super()._enter(function, arguments, site, receiver)
        if self.time > _UNHURRIED and self._idle_calls[function.node] >= _ENOUGH_CALLS:
            slots = receiver.slots.values() if isinstance(receiver, Instance) else ()
            fields = [b.value for b in slots if isinstance(b.value, Node | Container)]
            held = (node for node in nodes_in(*fields) if node.role not in _SESSION_ROLES)
            if not any(map(self.is_input, (*nodes_in(*arguments.values()), *held))):
                self.note_change(*fields)
                builtins.call_unseen(self, arguments, "a helper that is not followed again")
                return self._unseen_result(function, arguments, site)
        start, runs = self.time, len(self.trace.runs)
        with self.recording(None) as writes:
            result = super()._enter(function, arguments, site, receiver)
        has_effects = len(self.trace.runs) > runs or any(owner.born <= start for owner, _ in writes)
        is_plain = all(is_data(leaf) or getattr(leaf, "role", None) is Role.TENSOR for leaf in leaves(result))
        if self._last_input > start or has_effects or not is_plain:
            self._involved.add(function.node)
        if graph_values_in(result):
            self._make_tensors.add(function.node)
        self._idle_calls[function.node] += 1
        return result

    def _unseen_result(self, function: Function, arguments: Arguments, site: ast.Call | None) -> Value:
        """A tensor of which nothing is known may be random or hold state, so it is no constant."""
        if function.node not in self._make_tensors:
            return Unknown()
        given = builtins.numbered(arguments.values())
        return self.node("skipped", Role.TENSOR, site or self.step.statement, given, kind=Kind.EFFECT)
