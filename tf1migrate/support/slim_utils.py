"""Slim's `utils`: the collections of named outputs, and small helpers for writing layers."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any, Callable

import tensorflow as tf

from . import layer_ops, variables

__all__ = [
    "append_tensor_alias",
    "collect_named_outputs",
    "constant_value",
    "convert_collection_to_dict",
    "get_variable_collections",
    "last_dimension",
    "n_positive_integers",
    "smart_cond",
    "two_element_tuple",
]


def collect_named_outputs(collections: Any, alias: str, outputs: tf.Tensor) -> tf.Tensor:
    if collections:
        collect(collections, append_tensor_alias(outputs, alias))
    return outputs


def finished(outputs: tf.Tensor, activation_fn: Any, outputs_collections: Any) -> tf.Tensor:
    """A layer's outputs, activated, and collected under the name of its scope."""
    outputs = outputs if activation_fn is None else activation_fn(outputs)
    return collect_named_outputs(outputs_collections, variables.get_variable_scope().name, outputs)


def collect(collections: Any, value: Any) -> None:
    """`collections` is one key, several, or None."""
    for key in dict.fromkeys([collections] if isinstance(collections, str) else collections or ()):
        variables.add_to_collection(key, value)


def append_tensor_alias(tensor: tf.Tensor, alias: str) -> tf.Tensor:
    tensor.aliases = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


def convert_collection_to_dict(collection: Any, clear_collection: bool = False) -> dict[str, tf.Tensor]:
    tensors = variables.get_collection_ref(collection)
    named = OrderedDict(
        (alias, tensor)
        for tensor in tensors
        for alias in getattr(tensor, "aliases", [tensor.name.removesuffix(":0")])
    )
    if clear_collection:
        tensors.clear()
    return named


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    is_by_name = isinstance(variables_collections, dict)
    return variables_collections.get(name) if is_by_name else variables_collections


def constant_value(value_or_tensor_or_var: Any) -> Any:
    value = value_or_tensor_or_var
    return tf.get_static_value(value) if tf.is_tensor(value) else value


def smart_cond(pred: Any, fn1: Callable[[], Any], fn2: Callable[[], Any], name: str | None = None) -> Any:
    pred = layer_ops.switch(pred)
    if tf.is_tensor(pred):
        return tf.cond(pred, fn1, fn2, name=name)
    return fn1() if pred else fn2()


def last_dimension(shape: tf.TensorShape, min_rank: int = 1) -> int:
    return int(shape.with_rank_at_least(min_rank)[-1])


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    return tuple(layer_ops.each(value, n))


def two_element_tuple(int_or_tuple: Any) -> tuple[int, ...]:
    return n_positive_integers(2, int_or_tuple)
