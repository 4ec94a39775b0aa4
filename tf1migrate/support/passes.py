"""One run of a model's functions under `tf.function`, for a step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from contextlib import ExitStack
from functools import cache
from typing import Any, Callable

import tensorflow as tf

from . import inputs, store

__all__ = ["Pass", "current", "traced"]

# Without this, `tf.function` runs each operation that touches state, even an embedding lookup that no result
# needs and whose input the step was not given.
_ONLY_WHAT_IS_NEEDED = {"_disable_acd": True}
_UNPRUNED = "steps need TensorFlow's graph optimizer, which leaves out what their results do not depend on"


class Pass(store.Pass):
    def __init__(self, variables: store.Store, given: dict[str, Any], held: dict[Any, Any]) -> None:
        super().__init__(variables, set())
        self.arguments = inputs.Arguments(given)
        self.actions: dict[tf.Operation, Any] = {}  # see `action`
        self.at_start: list[tf.Operation] = []  # to run before the first step
        self.first_values: dict[str, Any] = {}  # of the variables that this pass made: tensors, or functions
        self.shared: Callable[[Any], Any] = lambda value: value  # see `steps.shared`
        self.scopes: list[ExitStack] = []  # see `steps.scope`
        self.root = tf.no_op().graph
        self.seeded: list[Any] = []  # the results of the operations that have seeds of their own
        self.streams_begun: Counter[int] = Counter()  # by each of those, in other functions
        self._held = held
        self._holds: Counter[Hashable] = Counter()
        self._reads: dict[tf.Variable, tf.Tensor] = {}
        self._own: dict[int, Any] = {}
        self._faces: dict[int, Any] = {}

    def link(self, face: Any, own: Any) -> None:
        """`face` is what code outside the model holds for a value of this pass."""
        self._own[id(face)], self._faces[id(own)] = own, face

    def own(self, face: Any) -> Any:
        return self._own.get(id(face), face)

    def face(self, own: Any) -> Any:
        return self._faces.get(id(own), own)

    def knows(self, own: Any) -> bool:
        return id(own) in self._faces

    def leave_scopes(self) -> None:
        """Those that the driver is still in. Its own code goes on to see the variable scope."""
        scope = self.scope
        while self.scopes:
            self.scopes.pop().close()
        self.scope = scope

    def held(self, make: Callable[[], Any], place: Hashable = None) -> Any:
        """Made eagerly by the first pass that gets here, and the same for all later ones.

        Each `place` has its own count, since a later pass may pass over one: a folder is there by then.
        """
        key = place, self._holds[place]
        self._holds[place] += 1
        if key not in self._held:
            with tf.init_scope():
                self._held[key] = make()
        return self._held[key]

    def action(self, what: Callable[[], Any] | tf.Operation) -> tf.Operation:
        """Stands for a Python function or for a step of its own, to run before each step that needs it."""
        marker = tf.no_op()
        self.actions[marker] = what
        return marker

    def read(self, variable: tf.Variable) -> tf.Tensor | None:
        """As in TF1, code that waits for nothing sees the value that the step began with."""
        here = tf.no_op()
        return (
            self._first_read(variable)
            if here and here.graph is self.root and not here.control_inputs
            else None
        )

    def stand_ins(self) -> list[tuple[tf.Tensor, tf.Tensor]]:
        return self.arguments.stand_ins

    def draw(self, make: Callable[[], Any]) -> Any:
        """Operations with one seed agree, and each starts another stream in each function that runs it."""
        outer, begun = tf.no_op().graph.seed, self.streams_begun[len(self.seeded)]
        origin = getattr(outer, "origin", outer)
        tf.random.set_seed(hash((origin or 0, begun)) if begun else origin)
        self.seeded.append(make())
        tf.random.set_seed(outer)
        return self.seeded[-1]

    def streams_for(self, results: list[Any]) -> list[int]:
        """The numbers of the seeded operations that these may need."""
        needed = store.ancestors(results) if self.seeded else set()
        return [
            number
            for number, drawn in enumerate(map(store.operations, self.seeded))
            if any(operation in needed or operation.graph is not self.root for operation in drawn)
        ]

    def before_changing(self, whole: list[tf.Variable], in_part: list[tf.Variable]) -> list[Any]:
        if tf.executing_eagerly() or tf.no_op().graph is not self.root:
            return []
        # Reading all of an embedding would copy it.
        return [self._first_read(v) for v in (*whole, *(v for v in in_part if v in self._reads))]

    def _first_read(self, variable: tf.Variable) -> tf.Tensor:
        if variable not in self._reads:
            with tf.control_dependencies(None):
                self._reads[variable] = variable.read_value()
        return self._reads[variable]

    def effect(self, make: Callable[[], Any], idle: Callable[[], Any]) -> Any:
        return make()

    def new_variable(
        self, name: str, value: Any, trainable: bool, dtype: tf.DType, shape: Any
    ) -> tf.Variable:
        first = value
        try:
            with tf.init_scope():
                start = None if _is_computed(value) else tf.convert_to_tensor(_called(value), dtype)
        except TypeError:  # an initializer that uses a tensor of this trace
            start = None
        if start is None:
            with self.root.as_default(), tf.control_dependencies(None):
                first = tf.convert_to_tensor(_called(value), dtype)
        with tf.init_scope(), tf.name_scope(""):
            if start is None:
                start = tf.zeros([size or 0 for size in first.shape] if first.shape.rank else [], first.dtype)
            elif not callable(value):
                first = start
            self.first_values[name] = first
            return _variable_class()(start, trainable, name=name, shape=shape)


def current() -> Pass:
    found = store.current()
    if tf.executing_eagerly() or not isinstance(found, Pass):
        raise RuntimeError("this belongs in a function that is given to steps.define")
    return found


def traced(body: Callable[[Any], list[Any]], signature: Any) -> Callable[[Any], list[Any]]:
    """`body` as a function that computes its results and nothing else. An operation gives None."""

    def run(given: Any) -> Any:
        results = body(given)
        tf.raw_ops.Assert(condition=False, data=[_UNPRUNED])
        with tf.control_dependencies([r for r in results if isinstance(r, tf.Operation)]):
            done = tf.constant(True)
        return [None if isinstance(r, tf.Operation) else r for r in results], done

    _variable_class()
    function = tf.function(run, autograph=False, experimental_attributes=_ONLY_WHAT_IS_NEEDED)
    concrete = function.get_concrete_function(signature)
    return lambda given: concrete(given)[0]


def fingerprint(results: list[Any]) -> Counter[Any]:
    """Equal for two traces that compute these in the same way."""

    def described(operation: tf.Operation) -> Any:
        if operation.type != "Const":
            return operation.type
        value = operation.outputs[0]
        if value.dtype == tf.string and all(user.type == "Assert" for user in value.consumers()):
            return "message"  # it may name a function, and those are numbered
        may_be_seed = value.dtype == tf.int64 and value.shape.rank == 0
        return may_be_seed or hash(operation.get_attr("value").SerializeToString())

    operations = store.ancestors(results, past=lambda o: not o.type.startswith("Placeholder"))
    return Counter(described(o) for o in operations if not o.type.startswith("Placeholder"))


@cache
def _variable_class() -> Any:
    """`tf.function` runs its body twice if that calls `tf.Variable`, and does not see this class called."""
    return type(tf.Variable(0.0))


def _is_computed(value: Any) -> bool:
    leaves = tf.nest.flatten(value)
    return any(tf.is_symbolic_tensor(leaf) or isinstance(leaf, tf.Variable) for leaf in leaves)


def _called(value: Any) -> Any:
    return value() if callable(value) else value
