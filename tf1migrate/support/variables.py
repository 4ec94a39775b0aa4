"""TF1's variable scopes, names and collections, over the store."""

from __future__ import annotations

import copy
import enum
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any, Callable

import tensorflow as tf

from . import store

__all__ = [
    "AUTO_REUSE",
    "GraphKeys",
    "Variable",
    "VariableScope",
    "add_to_collection",
    "assign",
    "assign_add",
    "assign_sub",
    "get_collection",
    "get_collection_ref",
    "get_global_step",
    "get_or_create_global_step",
    "get_variable",
    "get_variable_scope",
    "global_variables",
    "local_variables",
    "trainable_variables",
    "variable_scope",
]

AUTO_REUSE = enum.Enum("Reuse", "AUTO_REUSE").AUTO_REUSE  # type: ignore[attr-defined]


class GraphKeys:
    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    GLOBAL_STEP = "global_step"
    LOSSES = "losses"
    REGULARIZATION_LOSSES = "regularization_losses"
    UPDATE_OPS = "update_ops"
    SUMMARIES = "summaries"
    ACTIVATIONS = "activations"
    WEIGHTS = "weights"
    BIASES = "biases"


class VariableScope:
    def __init__(self) -> None:
        self.name = self.original_name_scope = ""
        self.reuse: Any = False
        self.dtype = tf.float32
        self.initializer: Any = None
        self.regularizer: Any = None
        self.custom_getter: Any = None

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def trainable_variables(self) -> list[tf.Variable]:
        return trainable_variables(self.name + "/")

    def global_variables(self) -> list[tf.Variable]:
        return global_variables(self.name + "/")


def get_variable_scope() -> VariableScope:
    current = store.current()
    current.scope = current.scope or VariableScope()
    return current.scope


@contextmanager
def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    *,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: tf.DType = None,
    use_resource: bool | None = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    current, outer = store.current(), get_variable_scope()
    is_object = isinstance(name_or_scope, VariableScope)
    if isinstance(name_or_scope, VariableScope):
        scope, label = copy.copy(name_or_scope), name_or_scope.name.rpartition("/")[2]
    else:
        if name_or_scope is None and (default_name is None or reuse):
            raise ValueError("a variable scope needs a name, or else a default name and no reuse")
        scope, label = copy.copy(outer), (default_name or "") if name_or_scope is None else name_or_scope
        scope.name = stem = _under(outer, label)
        number = 0
        while name_or_scope is None and current.opened[scope.name]:
            number += 1
            scope.name = f"{stem}_{number}"
    scope.reuse = reuse or scope.reuse
    for name, value in (("initializer", initializer), ("regularizer", regularizer), ("dtype", dtype)):
        if value is not None:
            setattr(scope, name, value)
    if custom_getter is not None:
        scope.custom_getter = _nested(custom_getter, scope.custom_getter)

    with tf.name_scope(label) if label and auxiliary_name_scope else nullcontext() as name_scope:
        if not is_object:
            scope.original_name_scope = name_scope or ""
        current.opened[scope.name] += 1
        counts, current.scope = current.opened.copy(), scope
        try:
            yield scope
        finally:
            current.scope = outer
            if is_object:
                current.opened = counts
            for inner in () if is_object else [n for n in current.opened if n.startswith(scope.name + "/")]:
                del current.opened[inner]


def get_variable(
    name: str,
    shape: Any = None,
    dtype: tf.DType = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: list[str] | None = None,
    *,
    use_resource: bool | None = None,
) -> tf.Variable:
    scope = get_variable_scope()
    if dtype is None and initializer is not None and not callable(initializer):
        dtype = tf.convert_to_tensor(initializer).dtype
    getter = partial(scope.custom_getter, _get) if scope.custom_getter else _get
    return getter(
        name=_under(scope, name),
        shape=shape,
        dtype=tf.as_dtype(dtype or scope.dtype),
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=scope.regularizer if regularizer is None else regularizer,
        reuse=scope.reuse,
        trainable=trainable is None or trainable,
        collections=collections,
    )


def Variable(
    initial_value: Any,
    trainable: bool | None = None,
    collections: list[str] | None = None,
    *,
    name: str | None = None,
    dtype: tf.DType = None,
) -> tf.Variable:
    """Named after the name scope, not the variable scope, and never shared."""
    with tf.name_scope(name or "Variable") as unique:
        full_name = unique.rstrip("/")
    return kept(full_name, initial_value, dtype, trainable is None or trainable, collections)


def _get(
    name: str,
    shape: Any = None,
    dtype: tf.DType = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    trainable: bool = True,
    collections: list[str] | None = None,
) -> tf.Variable:
    """`reuse` is checked within a pass. It cannot be across passes, since a flag may outlive a trace."""
    current = store.current()
    wanted = tf.TensorShape(shape if shape is None or hasattr(shape, "__len__") else [shape])
    known: Any = current.store.variables.get(name, current.store.locals.get(name))
    if name in current.seen:
        if not reuse:
            raise ValueError(f"Variable {name} already exists. Did you mean to set reuse=True?")
        if not wanted.is_compatible_with(known.shape) or dtype != known.dtype:
            raise ValueError(f"Variable {name} is shared as {dtype.name} {wanted}, but is {known!r}")
        return known
    if known is None and reuse is True:
        raise ValueError(f"Variable {name} does not exist. Did you mean to set reuse=AUTO_REUSE?")
    variable = kept(name, _first_value(name, wanted, dtype, initializer), dtype, trainable, collections)
    current.seen.add(name)
    if regularizer is not None:
        with tf.name_scope(f"{name}/Regularizer/"):
            penalty = regularizer(variable)
        if penalty is not None:
            add_to_collection(GraphKeys.REGULARIZATION_LOSSES, penalty)
    return variable


def _first_value(name: str, shape: tf.TensorShape, dtype: tf.DType, initializer: Any) -> Any:
    if initializer is not None and not callable(initializer):
        return initializer
    if not shape.is_fully_defined():
        raise ValueError(f"The shape of the new variable {name} must be known, but is {shape}")
    if initializer is None:
        initializer = glorot_uniform if dtype.is_floating else tf.zeros
    make = initializer() if isinstance(initializer, type) else initializer
    return lambda: make(shape.as_list(), dtype=dtype)


def glorot_uniform(shape: list[int], dtype: tf.DType) -> tf.Tensor:
    sizes = shape if len(shape) > 1 else 2 * (shape or [1])
    fans = (sizes[-2] + sizes[-1]) * tf.TensorShape(sizes[:-2]).num_elements()
    limit = (3 / max(1, fans / 2)) ** 0.5
    return tf.random.uniform(shape, -limit, limit, dtype)


def kept(
    name: str, value: Any, dtype: tf.DType, trainable: bool, collections: list[str] | None
) -> tf.Variable:
    """The variable of this name, made if no pass has yet, and put in this pass's collections."""
    current = store.current()
    keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
    table = current.store.variables if GraphKeys.GLOBAL_VARIABLES in keys else current.store.locals
    if name not in table:
        # A value that the trace computes cannot leave it; `tf.function` then makes the variable itself.
        with nullcontext() if tf.is_symbolic_tensor(value) else tf.init_scope(), tf.name_scope(""):
            is_eager = tf.executing_eagerly()
            table[name] = tf.Variable(value, trainable, name=name if is_eager else f"{name}/", dtype=dtype)
        kind: Any = type(table[name])
        table[name].__class__ = _as_in_tf1(kind)
        for key in (GraphKeys.GLOBAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES):  # a graph adds it to these
            current.collection(key)[:] = [v for v in current.collection(key) if v is not table[name]]
    for key in dict.fromkeys(keys + [GraphKeys.TRAINABLE_VARIABLES] * bool(trainable)):
        add_to_collection(key, table[name])
    return table[name]


@cache
def _as_in_tf1(kind: Any) -> type:
    class StoredVariable(kind):
        """Equal only to itself, and changed only in the steps that depend on the change."""

        __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__

        def assign(self, *args: Any, **keywords: Any) -> Any:
            return store.effect(partial(super().assign, *args, **keywords), self.read_value)

        def assign_add(self, *args: Any, **keywords: Any) -> Any:
            return store.effect(partial(super().assign_add, *args, **keywords), self.read_value)

        def assign_sub(self, *args: Any, **keywords: Any) -> Any:
            return store.effect(partial(super().assign_sub, *args, **keywords), self.read_value)

    return StoredVariable


def assign(ref: tf.Variable, value: Any, *, use_locking: bool | None = None, name: str | None = None) -> Any:
    return ref.assign(value, name=name)


def assign_add(ref: tf.Variable, value: Any, use_locking: bool | None = None, name: str | None = None) -> Any:
    return ref.assign_add(value, name=name)


def assign_sub(ref: tf.Variable, value: Any, use_locking: bool | None = None, name: str | None = None) -> Any:
    return ref.assign_sub(value, name=name)


def _under(scope: VariableScope, name: str) -> str:
    return f"{scope.name}/{name}" if scope.name else name


def _nested(inner: Callable[..., Any], outer: Callable[..., Any] | None) -> Callable[..., Any]:
    if outer is None:
        return inner
    return lambda getter, *args, **keywords: inner(partial(outer, getter), *args, **keywords)


def add_to_collection(name: Any, value: Any) -> None:
    store.current().collection(name).append(value)


def get_collection_ref(key: Any) -> list[Any]:
    return store.current().collection(key)


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """`scope` is a pattern for the start of a name."""
    items = get_collection_ref(key)
    return [i for i in items if scope is None or hasattr(i, "name") and re.match(scope, i.name)]


def global_variables(scope: str | None = None) -> list[tf.Variable]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[tf.Variable]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[tf.Variable]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def get_global_step() -> tf.Variable | None:
    named = (variable for variable in global_variables() if variable.name == "global_step:0")
    return next(iter([*get_collection(GraphKeys.GLOBAL_STEP), *named]), None)


def get_or_create_global_step() -> tf.Variable:
    step = get_global_step()
    keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
    return (
        get_variable("global_step", [], tf.int64, tf.zeros, trainable=False, collections=keys)
        if step is None
        else step
    )
