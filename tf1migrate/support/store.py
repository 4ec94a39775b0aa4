"""Variables that outlast the traces of the model code that names them, and effects that run only if needed.

Model code runs once for each trace of a step, which is called a pass. Variables are kept by their TF1 names
in a `Store`. Scopes and collections belong to one pass. Outside any pass, as in a script that is still in
graph mode, they belong to the default graph.
"""

from __future__ import annotations

import threading
from collections import Counter, defaultdict
from contextlib import nullcontext
from functools import partial
from typing import Any, Callable, TypeVar

import tensorflow as tf

__all__ = ["Store", "effect"]

_WRITES = ("Assign", "ResourceApply", "ResourceSparseApply", "ResourceScatter", "ResourceStridedSliceAssign")
_GRAPH_KEY = ("tf1_support.store",)  # a collection under a key that is no string is not exported
_P = TypeVar("_P", bound="Pass")
_active = threading.local()


class Seeds(int):
    """A graph's seed that is another for each draw, as TensorFlow cuts it to 31 bits.

    TF2 numbers the draws of each branch and loop body from 0, so that under one seed they would agree.
    """

    _draws = 0
    origin: int  # the seed that the program set

    @classmethod
    def of_function(cls, origin: int, number: int) -> Seeds:
        seeds = cls(hash((origin, number)))
        seeds.origin = origin
        return seeds

    def __mod__(self, limit: int) -> int:
        self._draws += 1
        return (int(self) + self._draws) % limit


class Store:
    """As a `with` block, it takes the variables and the steps that are defined there."""

    first: Store  # takes those outside any block

    def __init__(self) -> None:
        self.variables: dict[str, tf.Variable] = {}  # those that checkpoints hold
        self.locals: dict[str, tf.Variable] = {}  # such as the totals of metrics
        self._traced = 0
        self.model: Any = None  # see `steps`
        self.latest = Pass(self, set())  # whose collections eager code sees

    def __enter__(self) -> Store:
        _active.stores = (*getattr(_active, "stores", ()), self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.stores = _active.stores[:-1]

    def trace(self, body: Callable[..., Any], *signature: Any) -> Any:
        """`body` as a concrete function that has only the effects on which its results depend.

        This makes its variables, and runs no step.
        """
        passes: list[Pass] = []
        self._traced += 1

        def run(*arguments: Any) -> Any:
            if (seed := tf.no_op().graph.seed) is not None:  # each function would draw the same stream
                tf.random.set_seed(Seeds.of_function(seed, self._traced))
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
        self.entered_later: list[Any] = []  # the variable scopes that eager code has, once this was traced
        self.seen: dict[str, tf.Variable] = {}  # the variables that this pass has asked for
        self._computed: dict[str, tf.Tensor] = {}  # their first values, where it computes them
        self.on_start: list[Callable[[], Any]] = []  # to call once the variables exist
        self._collections: dict[Any, list[Any]] = defaultdict(list)
        self._effects: list[Any] = []  # the operations of each, or None if it is skipped
        self._is_in_effect = False

    def __enter__(self: _P) -> _P:
        self._outer, _active.current = getattr(_active, "current", None), self
        self._traced = tf.no_op().graph
        return self

    def __exit__(self, *_: object) -> None:
        _active.current = self._outer
        if any(map(_is_tanh_of_batch_norm, self._traced.get_operations())):
            # With oneDNN, the graph optimizer fuses these two with a convolution, and has no kernel for that.
            tf.config.optimizer.set_experimental_options({"remapping": False})

    def outside_control_flow(self) -> Any:
        """A context whose tensors belong to the step itself, and not to the loop or branch being built."""
        return self._traced.as_default() if self.graph is None else tf.init_scope()

    def collection(self, key: Any) -> list[Any]:
        return self._collections[key] if self.graph is None else self.graph.get_collection_ref(key)

    def collection_keys(self) -> list[Any]:
        return list(self._collections)

    def new_variable(
        self, name: str, value: Any, trainable: bool, dtype: tf.DType, shape: Any
    ) -> tf.Variable:
        if isinstance(value, tf.Variable):  # if this trace computes its first value, it does not have it yet
            value = self._computed.get(value.name, partial(first_value, value))
        # A value that the trace computes cannot leave it; `tf.function` then makes the variable itself.
        with nullcontext() if tf.is_symbolic_tensor(value) else tf.init_scope(), tf.name_scope(""):
            is_eager = tf.executing_eagerly()
            made = tf.Variable(
                value, trainable, name=name if is_eager else f"{name}/", dtype=dtype, shape=shape
            )
        if tf.is_symbolic_tensor(value):
            self._computed[made.name] = value
        return made

    def read(self, variable: tf.Variable) -> tf.Tensor | None:
        """The value that operations share, if they do."""
        return None

    def stand_ins(self) -> list[tuple[tf.Tensor, tf.Tensor]]:
        """The inputs that take the place of computed tensors, each with that tensor."""
        return []

    def before_changing(self, whole: list[tf.Variable], in_part: list[tf.Variable]) -> list[Any]:
        """What has to run before these change."""
        return []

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
        self._effects[number] = operations(result)
        return result

    def finish(self, results: Any) -> None:
        last = tf.no_op()
        needed = ancestors(results)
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
        known = ancestors([operation for number in idle for operation in self._effects[number]])
        for operation in last.graph.get_operations():
            is_write = operation.type.startswith(_WRITES) and operation.inputs[0].op.type != "VarHandleOp"
            if is_write and operation not in needed and operation not in known:
                raise ValueError(
                    f"{operation.name} would run though nothing needs it; make it in store.effect"
                )


Store.first = Store()


def default() -> Store:
    return (Store.first, *getattr(_active, "stores", ()))[-1]


def current() -> Pass:
    found = getattr(_active, "current", None)
    if found is not None:
        return found
    if tf.executing_eagerly():
        return default().latest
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


def shared_value(variable: tf.Variable) -> tf.Tensor | None:
    is_outside = getattr(_active, "current", None) is None
    return None if is_outside else current().read(variable)


def stand_ins() -> list[tuple[tf.Tensor, tf.Tensor]]:
    is_outside = getattr(_active, "current", None) is None
    return [] if is_outside else [pair for pair in current().stand_ins() if pair[0].graph is tf.no_op().graph]


def after_reads(whole: list[tf.Variable], in_part: list[tf.Variable]) -> Any:
    """A context for changes to all or to some rows of these variables."""
    is_outside = getattr(_active, "current", None) is None
    return nullcontext() if is_outside else tf.control_dependencies(current().before_changing(whole, in_part))


def first_value(variable: tf.Variable) -> tf.Tensor:
    """For the initializer of another variable."""
    if tf.executing_eagerly() or tf.inside_function():
        return variable.read_value()
    is_set = tf.raw_ops.VarIsInitializedOp(resource=variable.handle)
    return tf.cond(is_set, variable.read_value, lambda: variable.initial_value)


def operations(results: Any) -> set[tf.Operation]:
    found = []
    for leaf in tf.nest.flatten(results):
        parts = (
            tf.nest.flatten(leaf, expand_composites=True)
            if isinstance(leaf, (tf.SparseTensor, tf.RaggedTensor, tf.IndexedSlices))
            else [leaf]
        )
        found += [part if isinstance(part, tf.Operation) else getattr(part, "op", None) for part in parts]
    return {operation for operation in found if operation is not None}


def ancestors(results: Any, past: Callable[[tf.Operation], bool] = bool) -> set[tf.Operation]:
    """The operations that computing these runs, as far as `past` lets the search go."""
    found = operations(results)
    pending = list(found)
    while pending:
        if past(operation := pending.pop()):
            fresh = {*(tensor.op for tensor in operation.inputs), *operation.control_inputs} - found
            found |= fresh
            pending += fresh
    return found


def _is_tanh_of_batch_norm(operation: tf.Operation) -> bool:
    if operation.type != "Tanh":
        return False
    before = ancestors(operation.inputs[0], lambda other: other.type == "Identity")
    return any(other.type == "FusedBatchNormV3" and not other.get_attr("is_training") for other in before)


def _functions_of(operation: tf.Operation) -> list[str]:
    """The names of its branches, or of its loop's body."""
    if not operation.type.endswith(("If", "While", "Case")):
        return []
    values = operation.node_def.attr.values()
    return [function.name for value in values for function in (value.func, *value.list.func)]
