"""Variables that outlast the traces of the model code that names them, and effects that run only if needed.

Model code runs once for each trace of a step, which is called a pass. Variables are kept by their TF1 names
in a `Store`. Scopes and collections belong to one pass. Outside any pass, as in a script that is still in
graph mode, they belong to the default graph.
"""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from typing import Any, Callable

import tensorflow as tf

__all__ = ["Store", "effect"]

_WRITES = ("Assign", "ResourceApply", "ResourceSparseApply", "ResourceScatter", "ResourceStridedSliceAssign")
_GRAPH_KEY = ("tf1_support.store",)  # a collection under a key that is no string is not exported
_active = threading.local()


class Store:
    def __init__(self) -> None:
        self.variables: dict[str, tf.Variable] = {}  # those that checkpoints hold
        self.locals: dict[str, tf.Variable] = {}  # such as the totals of metrics

    def trace(self, body: Callable[..., Any], *signature: Any) -> Any:
        """`body` as a concrete function that has only the effects on which its results depend.

        This makes its variables, and runs no step.
        """
        passes: list[Pass] = []

        def run(*arguments: Any) -> Any:
            with Pass(self, passes[-1].unneeded if passes else set()) as current:
                results = body(*arguments)
                current.finish(results)
            passes.append(current)
            return tf.nest.map_structure(
                lambda leaf: None if isinstance(leaf, tf.Operation) else leaf, results
            )

        function = tf.function(run, autograph=False).get_concrete_function(*signature)
        if passes[-1].skipped != passes[-1].unneeded:
            function = tf.function(run, autograph=False).get_concrete_function(*signature)
        for start in passes[-1].on_start:
            start()
        return function


class Pass:
    """One run of the model code. `skipped` numbers the effects that an earlier one found no use for."""

    def __init__(self, store: Store, skipped: set[int], graph: tf.Graph = None) -> None:
        self.store, self.skipped, self.graph = store, skipped, graph
        self.unneeded = set(skipped)
        self.scope: Any = None  # the current variable scope
        self.opened: Counter[str] = Counter()  # how often each variable scope has been
        self.seen: set[str] = set()  # the variables that this pass has asked for
        self.on_start: list[Callable[[], Any]] = []  # to call once the variables exist
        self._collections: dict[Any, list[Any]] = defaultdict(list)
        self._effects: list[Any] = []  # the operations of each, or None if it is skipped
        self._is_in_effect = False

    def __enter__(self) -> Pass:
        self._outer, _active.current = getattr(_active, "current", None), self
        return self

    def __exit__(self, *_: object) -> None:
        _active.current = self._outer

    def collection(self, key: Any) -> list[Any]:
        return self._collections[key] if self.graph is None else self.graph.get_collection_ref(key)

    def effect(self, make: Callable[[], Any], idle: Callable[[], Any]) -> Any:
        if self._is_in_effect or tf.executing_eagerly():
            return make()
        number = len(self._effects)
        self._effects.append(None)
        if number in self.skipped:
            return idle()
        self._is_in_effect = True
        result = make()
        self._is_in_effect = False
        self._effects[number] = _operations(result)
        return result

    def finish(self, results: Any) -> None:
        last = tf.no_op()
        needed = _ancestors(_operations(results))
        functions = [name for operation in needed for name in _functions_of(operation)]

        def is_needed(operation: tf.Operation) -> bool:
            graph = operation.graph
            while graph is not last.graph and graph.outer_graph is not last.graph:
                graph = graph.outer_graph
            return (
                operation in needed
                or graph is not last.graph
                and any(n.startswith(graph.name) for n in functions)
            )

        idle = {
            n for n, made in enumerate(self._effects) if made is not None and not any(map(is_needed, made))
        }
        self.unneeded |= idle
        known = _ancestors([operation for number in idle for operation in self._effects[number]])
        for operation in last.graph.get_operations():
            is_write = operation.type.startswith(_WRITES) and operation.inputs[0].op.type != "VarHandleOp"
            if is_write and operation not in needed and operation not in known:
                raise ValueError(
                    f"{operation.name} would run though nothing needs it; make it in store.effect"
                )


def current() -> Pass:
    found = getattr(_active, "current", None)
    if found is not None:
        return found
    if tf.executing_eagerly():
        raise RuntimeError("model code that names its variables runs under Store.trace, or in graph mode")
    with tf.init_scope():
        graph = tf.no_op().graph
    if not graph.get_collection(_GRAPH_KEY):
        graph.add_to_collection(_GRAPH_KEY, Pass(Store(), set(), graph))
    return graph.get_collection(_GRAPH_KEY)[0]


def effect(make: Callable[[], Any], idle: Callable[[], Any] = tf.no_op) -> Any:
    """What `make` builds, in the steps that depend on it; in any other step, what `idle` builds.

    `tf.function` would run it in all of them.
    """
    is_outside = getattr(_active, "current", None) is None
    return make() if is_outside else current().effect(make, idle)


def _operations(results: Any) -> list[tf.Operation]:
    found = []
    for leaf in tf.nest.flatten(results):
        parts = (
            tf.nest.flatten(leaf, expand_composites=True)
            if isinstance(leaf, (tf.SparseTensor, tf.RaggedTensor, tf.IndexedSlices))
            else [leaf]
        )
        found += [part if isinstance(part, tf.Operation) else getattr(part, "op", None) for part in parts]
    return [operation for operation in found if operation is not None]


def _ancestors(operations: list[tf.Operation]) -> set[tf.Operation]:
    found, pending = set(operations), list(operations)
    while pending:
        operation = pending.pop()
        fresh = {*(tensor.op for tensor in operation.inputs), *operation.control_inputs} - found
        found |= fresh
        pending += fresh
    return found


def _functions_of(operation: tf.Operation) -> list[str]:
    """The names of its branches, or of its loop's body."""
    if not operation.type.endswith(("If", "While", "Case")):
        return []
    values = operation.node_def.attr.values()
    return [function.name for value in values for function in (value.func, *value.list.func)]
