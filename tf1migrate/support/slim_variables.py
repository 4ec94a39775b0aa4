"""Slim's model variables, and its ways to find variables by name."""

from __future__ import annotations

import re
from contextlib import nullcontext
from typing import Any, Callable

import tensorflow as tf

from . import placement, slim_utils, variables
from .arg_scopes import add_arg_scope
from .variables import GraphKeys

__all__ = [
    "add_model_variable",
    "analyze_vars",
    "filter_variables",
    "get_local_variables",
    "get_model_variables",
    "get_trainable_variables",
    "get_unique_variable",
    "get_variables",
    "get_variables_by_name",
    "get_variables_by_suffix",
    "get_variables_to_restore",
    "local_variable",
    "model_variable",
    "variable",
]

Variables = list[tf.Variable]


@add_arg_scope
def variable(
    name: str,
    shape: Any = None,
    dtype: tf.DType = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: str | None = None,
    partitioner: None = None,
    custom_getter: Any = None,
    use_resource: bool | None = None,
) -> tf.Variable:
    rest: Any = {"partitioner": partitioner, "custom_getter": custom_getter}
    with placement.device(device) if device else nullcontext():
        return variables.get_variable(
            name, shape, dtype, initializer, regularizer, trainable, collections, **rest
        )


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: tf.DType = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Any = None,
    caching_device: Any = None,
    device: str | None = None,
    partitioner: None = None,
    custom_getter: Any = None,
    use_resource: bool | None = None,
) -> tf.Variable:
    keys = _of_the_model(collections)
    rest: Any = {"partitioner": partitioner, "custom_getter": custom_getter}
    with placement.device(device) if device else nullcontext():
        return variables.get_variable(name, shape, dtype, initializer, regularizer, trainable, keys, **rest)


def local_variable(initial_value: Any, validate_shape: bool = True, name: str | None = None) -> tf.Variable:
    return variables.Variable(initial_value, False, [GraphKeys.LOCAL_VARIABLES], validate_shape, name=name)


def model_getter(**renamed: str) -> Callable[..., tf.Variable]:
    """A custom getter that makes model variables, even of those that an activation asks for."""

    def get(getter: Any, name: str, collections: Any = None, **keywords: Any) -> tf.Variable:
        scope, slash, last = name.rpartition("/")
        name = scope + slash + renamed.get(last, last)
        return getter(name=name, collections=_of_the_model(collections), **keywords)

    return get


def collect_once(variables_collections: Any, kind: str, variable: tf.Variable) -> None:
    for key in slim_utils.get_variable_collections(variables_collections, kind) or ():
        if not any(known is variable for known in variables.get_collection_ref(key)):
            variables.add_to_collection(key, variable)


def _of_the_model(collections: Any) -> list[str]:
    return [*(collections or ()), GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]


def add_model_variable(var: tf.Variable) -> None:
    collect_once([GraphKeys.MODEL_VARIABLES], "", var)


def get_variables(
    scope: Any = None, suffix: str | None = None, collection: str = GraphKeys.GLOBAL_VARIABLES
) -> Variables:
    pattern = getattr(scope, "name", scope)
    if suffix is not None:
        pattern = f"{pattern or ''}.*{suffix}{'' if ':' in suffix else ':'}"
    return variables.get_collection(collection, pattern)


def get_model_variables(scope: Any = None, suffix: str | None = None) -> Variables:
    return get_variables(scope, suffix, GraphKeys.MODEL_VARIABLES)


def get_local_variables(scope: Any = None, suffix: str | None = None) -> Variables:
    return get_variables(scope, suffix, GraphKeys.LOCAL_VARIABLES)


def get_trainable_variables(scope: Any = None, suffix: str | None = None) -> Variables:
    return get_variables(scope, suffix, GraphKeys.TRAINABLE_VARIABLES)


def get_variables_by_suffix(suffix: str, scope: Any = None) -> Variables:
    return get_variables(scope, suffix)


def get_variables_by_name(given_name: str, scope: Any = None) -> Variables:
    return get_variables(scope, f"/{given_name}:|^{given_name}:")


def get_unique_variable(var_op_name: str) -> tf.Variable:
    for candidate in get_variables():
        if candidate.name == f"{var_op_name}:0":
            return candidate
    raise ValueError(f"there is no variable {var_op_name}")


def get_variables_to_restore(include: Any = None, exclude: Any = None) -> Variables:
    excluded = {id(found) for scope in exclude or () for found in get_variables(scope)}
    included = (found for scope in ([None] if include is None else include) for found in get_variables(scope))
    return [found for found in included if id(found) not in excluded]


def filter_variables(
    var_list: Variables, include_patterns: Any = None, exclude_patterns: Any = None, reg_search: bool = True
) -> Variables:
    def fits(name: str, patterns: Any) -> bool:
        return any((re.search if reg_search else re.match)(pattern, name) for pattern in patterns)

    included = [v for v in var_list if include_patterns is None or fits(v.name, include_patterns)]
    return [v for v in included if not fits(v.name, exclude_patterns or ())]


def analyze_vars(variables: Variables, print_info: bool = False) -> tuple[int, int]:
    """How many numbers they hold, and how many bytes."""
    lines = ["---------", "Variables: name (type shape) [size]", "---------"]
    numbers = total = 0
    for found in variables:
        count = found.shape.num_elements() or 0
        numbers, total = numbers + count, total + count * found.dtype.size
        kind = f"{found.dtype.name} {'x'.join(map(str, found.shape))}"
        lines.append(f"{found.name} ({kind}) [{count}, bytes: {count * found.dtype.size}]")
    if print_info:
        print(*lines, f"Total size of variables: {numbers}", f"Total bytes of variables: {total}", sep="\n")
    return numbers, total
