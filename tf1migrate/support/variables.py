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

from . import store, variable_class

__all__ = [
    "AUTO_REUSE",
    "GraphKeys",
    "Variable",
    "VariableScope",
    "add_to_collection",
    "add_to_collections",
    "assign",
    "assign_add",
    "assign_sub",
    "create_global_step",
    "get_collection",
    "get_collection_ref",
    "get_global_step",
    "get_local_variable",
    "get_or_create_global_step",
    "get_variable",
    "get_variable_scope",
    "global_variables",
    "local_variables",
    "model_variables",
    "trainable_variables",
    "variable_op_scope",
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
    TABLE_INITIALIZERS = "table_initializer"
    TRAIN_OP = "train_op"
    SUMMARIES = "summaries"
    ACTIVATIONS = "activations"
    WEIGHTS = "weights"
    BIASES = "biases"


class VariableScope:
    partitioner = None

    def __init__(self, reuse: Any = False, name: str = "") -> None:
        self.reuse, self.name, self.original_name_scope = reuse, name, ""
        self.dtype = tf.float32
        self.initializer: Any = None
        self.regularizer: Any = None
        self.custom_getter: Any = None
        self.constraint: Any = None
        self.caching_device: Any = None  # TF2 chooses where to keep a value by itself

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def set_dtype(self, dtype: tf.DType) -> None:
        self.dtype = dtype

    def set_caching_device(self, caching_device: Any) -> None:
        self.caching_device = caching_device

    def set_partitioner(self, partitioner: None) -> None:
        _refuse_parts(partitioner)

    def set_use_resource(self, use_resource: bool | None) -> None:
        pass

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
    caching_device: Any = None,
    partitioner: None = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: tf.DType = None,
    use_resource: bool | None = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    _refuse_parts(partitioner)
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
    if tf.executing_eagerly():
        current.entered_later.append(name_or_scope)
    scope.reuse = reuse or scope.reuse
    settings = {"initializer": initializer, "regularizer": regularizer, "dtype": dtype}
    for name, value in {**settings, "constraint": constraint, "caching_device": caching_device}.items():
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


def variable_op_scope(values: Any, name_or_scope: Any, *args: Any, **settings: Any) -> Any:
    default_name, *rest = args or [settings.pop("default_name", None)]
    return variable_scope(name_or_scope, default_name, values, *rest, **settings)


def get_variable(
    name: str,
    shape: Any = None,
    dtype: tf.DType = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: list[str] | None = None,
    caching_device: Any = None,
    partitioner: None = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = tf.VariableSynchronization.AUTO,
    aggregation: Any = tf.VariableAggregation.NONE,
) -> tf.Variable:
    """There is one replica, so `synchronization` only tells what `trainable` is by default."""
    scope = get_variable_scope()
    if dtype is None and initializer is not None and not callable(initializer):
        dtype = tf.convert_to_tensor(initializer).dtype
    custom_getter, constraint = custom_getter or scope.custom_getter, constraint or scope.constraint
    getter = partial(custom_getter, _get) if custom_getter else _get
    return getter(
        name=_under(scope, name),
        shape=shape,
        dtype=tf.as_dtype(dtype or scope.dtype),
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=scope.regularizer if regularizer is None else regularizer,
        reuse=scope.reuse,
        trainable=_is_trained(trainable, synchronization),
        collections=collections,
        caching_device=caching_device,
        partitioner=partitioner,
        validate_shape=validate_shape,
        use_resource=use_resource,
        **({"constraint": constraint} if constraint else {}),  # older getters do not take it
    )


def get_local_variable(name: str, *args: Any, **settings: Any) -> tf.Variable:
    settings |= zip(("shape", "dtype", "initializer", "regularizer", "trainable", "collections"), args)
    keys = [*(settings.get("collections") or ()), GraphKeys.LOCAL_VARIABLES]
    settings.update(trainable=False, collections=keys)
    return get_variable(name, **settings)


def Variable(
    initial_value: Any,
    trainable: bool | None = None,
    collections: list[str] | None = None,
    validate_shape: bool = True,
    caching_device: Any = None,
    name: str | None = None,
    *,
    dtype: tf.DType = None,
    expected_shape: Any = None,
    constraint: Any = None,
    use_resource: bool | None = None,
    synchronization: Any = tf.VariableSynchronization.AUTO,
    aggregation: Any = tf.VariableAggregation.NONE,
    shape: Any = None,
) -> tf.Variable:
    """Named after the name scope, not the variable scope, and never shared."""
    with tf.name_scope(name or "Variable") as unique:
        full_name = unique.rstrip("/")
    if tf.executing_eagerly():  # where TensorFlow numbers no names
        kept_in, stem, number = store.current().store, full_name, 0
        while full_name in kept_in.variables or full_name in kept_in.locals:
            number += 1
            full_name = f"{stem}_{number}"
    trainable = _is_trained(trainable, synchronization)
    shape = shape if validate_shape else tf.TensorShape(None)
    variable = kept(full_name, initial_value, dtype, trainable, collections, shape)
    variable.constraint = constraint
    return variable


def _is_trained(trainable: bool | None, synchronization: Any) -> bool:
    return synchronization != tf.VariableSynchronization.ON_READ if trainable is None else trainable


def _refuse_parts(partitioner: Any) -> None:
    if partitioner is not None:
        raise NotImplementedError("the store keeps each variable in one piece, and takes no partitioner")


def _get(
    name: str,
    shape: Any = None,
    dtype: tf.DType = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    trainable: bool = True,
    collections: list[str] | None = None,
    *,
    partitioner: None = None,
    validate_shape: bool = True,
    constraint: Any = None,
    **placement: Any,
) -> tf.Variable:
    """`reuse` is checked within a pass. It cannot be across passes, since a flag may outlive a trace."""
    _refuse_parts(partitioner)
    current = store.current()
    wanted = tf.TensorShape(shape if shape is None or hasattr(shape, "__len__") else [shape])
    if (known := current.seen.get(name)) is not None:
        if not reuse:
            raise ValueError(f"Variable {name} already exists. Did you mean to set reuse=True?")
        if not wanted.is_compatible_with(known.shape) or dtype != known.dtype:
            raise ValueError(f"Variable {name} is shared as {dtype.name} {wanted}, but is {known!r}")
        return known
    # Variables and name scopes draw on one stock of names, so a checkpoint may hold this one as `name_1`.
    with current.outside_control_flow(), tf.name_scope(""), tf.name_scope(name) as unique:
        saved_as = unique.rstrip("/")
    if reuse is True and saved_as not in current.store.variables and saved_as not in current.store.locals:
        raise ValueError(f"Variable {name} does not exist. Did you mean to set reuse=AUTO_REUSE?")
    first = _first_value(name, wanted, dtype, initializer)
    shape = None if validate_shape else tf.TensorShape(None)
    variable = current.seen[name] = kept(saved_as, first, dtype, trainable, collections, shape)
    variable.constraint = constraint
    if regularizer is not None:
        regularize(variable, regularizer)
    return variable


def regularize(variable: tf.Variable, regularizer: Any) -> None:
    name = variable.name.partition(":")[0]
    with store.current().outside_control_flow(), tf.name_scope(f"{name}/Regularizer/"):
        penalty = regularizer(variable)
    if penalty is not None:
        add_to_collection(GraphKeys.REGULARIZATION_LOSSES, penalty)


def _first_value(name: str, shape: tf.TensorShape, dtype: tf.DType, initializer: Any) -> Any:
    if initializer is not None and not callable(initializer):
        return initializer
    if not shape.is_fully_defined():
        raise ValueError(f"The shape of the new variable {name} must be known, but is {shape}")
    if initializer is None:
        initializer = glorot_uniform if dtype.is_floating else tf.zeros
    make = initializer() if isinstance(initializer, type) else initializer
    first = partial(make, shape.as_list(), dtype=dtype)
    return cache(first) if isinstance(make, tf.constant_initializer) else first  # its array may change


def glorot_uniform(shape: list[int], dtype: tf.DType) -> tf.Tensor:
    sizes = shape if len(shape) > 1 else 2 * (shape or [1])
    fans = (sizes[-2] + sizes[-1]) * tf.TensorShape(sizes[:-2]).num_elements()
    limit = (3 / max(1, fans / 2)) ** 0.5
    return tf.random.uniform(shape, -limit, limit, dtype)


def kept(
    name: str, value: Any, dtype: tf.DType, trainable: bool, collections: list[str] | None, shape: Any = None
) -> tf.Variable:
    """The variable of this name, made if no pass has yet, and put in this pass's collections."""
    current = store.current()
    keys = [GraphKeys.GLOBAL_VARIABLES] if collections is None else list(collections)
    table = current.store.variables if GraphKeys.GLOBAL_VARIABLES in keys else current.store.locals
    if name not in table:
        table[name] = current.new_variable(name, value, trainable, dtype, shape)
        table[name].stored_in = current.store  # a driver finds its model, hooks and averages through this
        kind: Any = type(table[name])
        table[name].__class__ = variable_class.as_in_tf1(kind)
        for key in (GraphKeys.GLOBAL_VARIABLES, GraphKeys.TRAINABLE_VARIABLES):  # a graph adds it to these
            current.collection(key)[:] = [v for v in current.collection(key) if v is not table[name]]
    for key in dict.fromkeys(keys + [GraphKeys.TRAINABLE_VARIABLES] * bool(trainable)):
        add_to_collection(key, table[name])
    return table[name]


def assign(
    ref: tf.Variable,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> Any:
    if validate_shape is None or validate_shape:
        return ref.assign(value, name=name)
    return variable_class.assign_any_shape(ref, value)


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


def add_to_collections(names: Any, value: Any) -> None:
    for name in [names] if isinstance(names, str) else dict.fromkeys(names):
        add_to_collection(name, value)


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


def model_variables(scope: str | None = None) -> list[tf.Variable]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[tf.Variable]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def get_global_step() -> tf.Variable | None:
    named = (variable for variable in global_variables() if variable.name == "global_step:0")
    return next(iter([*get_collection(GraphKeys.GLOBAL_STEP), *named]), None)


def create_global_step() -> tf.Variable:
    keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.GLOBAL_STEP]
    return get_variable("global_step", [], tf.int64, tf.zeros, trainable=False, collections=keys)


def get_or_create_global_step() -> tf.Variable:
    step = get_global_step()
    return create_global_step() if step is None else step
