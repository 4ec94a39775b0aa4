"""An interpreter for questions about input pipelines: it keeps them in one piece, and skips the model."""

from __future__ import annotations

import ast
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import lru_cache

from tf1migrate.analysis.interpreter.builtins import numbered
from tf1migrate.analysis.interpreter.containers import items_of
from tf1migrate.analysis.interpreter.join import identity
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import Arguments
from tf1migrate.analysis.interpreter.tensorflow import symbol_of
from tf1migrate.analysis.interpreter.values import (
    Choice,
    External,
    Function,
    Method,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    nodes_in,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_models.queues import BATCHES, PREFETCH, READERS
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.data.streams.hurry import HurryingInterpreter

_CALL_PYTHON = (".py_func", ".numpy_function")
_CLONES = "model_deploy.create_clones"
_RUN_GRAPHS = ("run", "eval", "start_queue_runners")
_MAKE_NO_TENSORS = ("builtins", "numpy", "tensorflow", "logging", "absl")


class Follower(HurryingInterpreter):
    def __init__(
        self,
        project: Project,
        entry: Module,
        forced: frozenset[ast.AST],
        leading: Container[ast.AST],
        homes: Container[ast.AST | None],
    ) -> None:
        super().__init__(project, entry, forced)
        self._leading = leading  # the functions that lead to a pipeline
        self._homes = homes  # those that hold one
        self._batched: set[Node] = set()
        self._fetched: set[Node] = set()  # made from an iterator's element

    def must_follow(self, function: Function) -> bool:
        return function.node in self._leading

    def is_input(self, node: Node) -> bool:
        is_example = node in self._single or node.op in BATCHES or not self._single.isdisjoint(node.inputs)
        return is_example or super().is_input(node)

    def note_node(self, node: Node) -> None:
        super().note_node(node)
        if self.control and isinstance(self.control[-1].node, ast.Call) and self.control[-1].fork:
            node.facts["callee"] = self.control[-1]  # it is made by one of several things that may be called
        if node.op in BATCHES or not self._batched.isdisjoint(node.inputs):
            self._batched.add(node)
        if node.op == Op.GET_NEXT or not self._fetched.isdisjoint(node.inputs):
            self._fetched.add(node)

    def call(self, callee: Value, arguments: Arguments, site: ast.Call | None = None) -> Value:
        if isinstance(callee, External) and callee.name.endswith(_CALL_PYTHON):
            arguments = replace(arguments, positional=list(map(self._unless_callback, arguments.positional)))
            arguments.keywords = {name: self._unless_callback(v) for name, v in arguments.keywords.items()}
        if isinstance(callee, External) and callee.name.endswith(_CLONES) and self._clone(arguments):
            return Unknown()
        is_skipped = site and self._is_model(callee, arguments)
        result = Unknown() if is_skipped else super().call(callee, arguments, site)
        if site and isinstance(result, Unknown) and (is_skipped or _may_make_tensors(callee)):
            values = arguments.values()
            if any(node.value_kind is ValueKind.TENSOR for node in nodes_in(*values)):
                return self.node(Op.UNSEEN, ValueKind.TENSOR, site, numbered(values), kind=Kind.GONE)
        return result

    def operate(self, op: ast.AST, operands: list[Value], site: ast.AST) -> Value:
        """`list(tensors)` is a list whatever it is made from, so `+` joins it to another."""
        if isinstance(op, ast.Add):
            operands = [
                items_of(self, v, site) if getattr(v, "op", "") == "builtins.list" else v for v in operands
            ]
        return super().operate(op, operands, site)

    def merge(self, values: Sequence[Value], test: Sequence[Node] = ()) -> Value:
        """Reader classes are kept apart, so that one picked from a table can still be called."""
        if all(reader_class(leaf) for value in values for leaf in _alternatives(value)):
            options = {identity(leaf): leaf for value in values for leaf in _alternatives(value)}
            if len(options) > 1:
                return Choice(tuple(options.values()))
        return super().merge(values, test)

    def _clone(self, arguments: Arguments) -> bool:
        """Slim's scripts often take `create_clones` from a folder outside the project."""
        given = dict(zip(("config", "model_fn", "args"), arguments.positional, strict=False))
        build, passed = (given.get(name) or arguments.keywords.get(name) for name in ("model_fn", "args"))
        if not isinstance(build, Function) or not isinstance(passed, Seq):
            return False
        if [node.op for node in nodes_in(passed)] != [PREFETCH]:
            return False
        self.call(build, Arguments(list(passed.items), open=not passed.exact))
        return True

    def _unless_callback(self, value: Value) -> Value:
        """What `py_func` calls works on arrays, and can be long."""
        function = value.function if isinstance(value, Method) else value
        return Unknown() if isinstance(function, Function) and function.node not in self._leading else value

    def _is_model(self, callee: Value, arguments: Arguments) -> bool:
        """Whether a call takes the pipeline's output, and has nothing more to do with the pipeline."""
        function = callee.function if isinstance(callee, Method) else callee
        if not isinstance(function, Function) or function.node in self._leading or self.tracing:
            return False
        given = nodes_in(*arguments.values())
        is_output = not self._batched.isdisjoint(given) or (
            not self._fetched.isdisjoint(given)
            and not any(frame.node in self._homes for frame in self.frame.callers())
        )
        if not is_output:
            return False
        slots = getattr(getattr(callee, "receiver", None), "slots", {})
        given += nodes_in(*(binding.value for binding in slots.values()))
        return (
            self._single.isdisjoint(given)
            and all(node.value_kind is not ValueKind.QUEUE for node in given)
            and not _may_use_a_session(function.node)
        )


def reader_class(value: Value) -> str | None:
    symbol = symbol_of(value.name) if isinstance(value, External) else None
    return symbol.name if symbol and symbol.name in READERS else None


def _alternatives(value: Value) -> Sequence[Value]:
    return value.options if isinstance(value, Choice) else [value]


def _may_make_tensors(callee: Value) -> bool:
    if isinstance(callee, External):
        return callee.name.partition(".")[0] not in _MAKE_NO_TENSORS
    if isinstance(callee, Method):
        return isinstance(callee.receiver, Unknown) and callee.function not in ("run", "eval")
    return isinstance(callee, Unknown)


@lru_cache(maxsize=1024)
def _may_use_a_session(function: ast.AST) -> bool:
    names = (getattr(node, "id", "") or getattr(node, "attr", "") for node in ast.walk(function))
    return any(name in _RUN_GRAPHS or "sess" in name.lower() for name in names)
