"""In a long trace, code that has twice shown no interest in examples or queues is not followed again."""

from __future__ import annotations

import ast
from collections import Counter
from typing import Any

from tf1migrate.analysis import budget
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.pruning import ENOUGH_CALLS, RESULT, PruningInterpreter, settable
from tf1migrate.analysis.interpreter.state import Arguments
from tf1migrate.analysis.interpreter.values import (
    Function,
    Node,
    Value,
    ValueKind,
    graph_values_in,
    held_by,
)
from tf1migrate.analysis.tf_models.queues import BATCHES, DEQUEUES, READS
from tf1migrate.catalog.symbols import Kind

_UNHURRIED = budget.STEPS // 8
_STREAMS = (ValueKind.QUEUE, ValueKind.DATASET, ValueKind.ITERATOR)
_WEIGHTS = (ValueKind.VARIABLE, ValueKind.LAYER)
_STREAM_OPS = frozenset([*BATCHES, *READS, *DEQUEUES, Op.GET_NEXT, Op.START_THREADS])

# A function; its call, if it leads to a pipeline; and whether its object holds examples or a queue.
_Visit = tuple[ast.AST, ast.AST | None, bool]


class HurryingInterpreter(PruningInterpreter):
    """Unlike the pruning that it builds on, it also skips what runs a Session or changes other objects."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._single: set[Node] = set()  # made from a queue, and not yet batched
        self._last_stream = 0  # the time of the last node that was a part of a pipeline
        self._last_queue = 0  # and of the last that was more than a tensor made from an example
        self._last_state = 0  # and of the last variable or layer
        self._stateful: set[ast.AST] = set()  # the functions that were seen to make one
        self._visits: Counter[_Visit] = Counter()
        self._needed: set[_Visit] = set()

    def note_node(self, node: Node) -> None:
        super().note_node(node)
        if node.op not in BATCHES and (
            node.value_kind is ValueKind.QUEUE or not self._single.isdisjoint(node.inputs)
        ):
            self._single.add(node)
        if node.value_kind in _STREAMS or node.op in _STREAM_OPS:
            self._last_queue = self._last_stream = node.time
        elif node in self._single:
            self._last_stream = node.time
        if node.value_kind in _WEIGHTS or node.value_kind is ValueKind.TENSOR and is_layer_call(node):
            self._last_state = node.time

    def _is_stream(self, node: Node) -> bool:
        return node in self._single or node.value_kind in _STREAMS

    def _holds_stream(self, *values: Value) -> bool:
        return any(self._is_stream(node) for value in values for node in held_by(value))

    def _enter(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None = None
    ) -> Value:
        start = self.time
        if self.time <= _UNHURRIED or self.skips_nothing(site) or self._may_prepare(function, arguments):
            result = super()._enter(function, arguments, site, receiver)
        else:
            result = self._visit(function, arguments, site, receiver)
        if self._last_state > start:
            self._stateful.add(function.node)
        return result

    def _may_prepare(self, function: Function, arguments: Arguments) -> bool:
        """What makes weights can be in no map function, so the examples that it gets are not batched."""
        given = (node for value in arguments.values() for node in held_by(value))
        is_model = function.node in self._stateful
        return any(node.value_kind in _STREAMS or node in self._single and not is_model for node in given)

    def _visit(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None
    ) -> Value:
        call = site if self.must_follow(function) else None
        visit = function.node, call, receiver is not None and self._holds_stream(receiver)
        if visit not in self._needed and self._visits[visit] >= ENOUGH_CALLS:
            return self._skip(function, arguments, site, receiver)
        start, nodes, runs = self.time, len(self.trace.nodes), len(self.trace.runs)
        result = super()._enter(function, arguments, site, receiver)
        self._visits[visit] += 1
        makes_nodes = len(self.trace.nodes) > nodes
        is_model = function.node in self._stateful and self._holds_stream(*arguments.values())
        if (
            self._last_queue > start
            or not is_model
            and (self._last_stream > start or self._holds_stream(result))
            or self._holds_stream(*(run.fetches for run in self.trace.runs[runs:]))
            or makes_nodes
            and getattr(function.node, "name", "") == "__init__"  # whose attributes would pass for data
        ):
            self._needed.add(visit)
        if graph_values_in(*held_by(result)):
            self._tensors.add((function.node, RESULT))
        self._tensors.update((function.node, name) for name in settable(function, receiver) if makes_nodes)
        return result

    def _skip(
        self, function: Function, arguments: Arguments, site: ast.Call | None, receiver: Value | None
    ) -> Value:
        if function.node in self._stateful:  # so that no map function is given this call
            self.node(Op.SKIPPED, ValueKind.LAYER, site or self.step.statement, kind=Kind.EFFECT)
        return super()._skip(function, arguments, site, receiver)


def is_layer_call(node: Node) -> bool:
    is_of_layers = node.op.startswith(("layers.", "contrib.slim.", "contrib.layers."))
    return (
        is_of_layers and node.kind is not Kind.PURE and not node.op.endswith(("one_hot_encoding", "flatten"))
    )
