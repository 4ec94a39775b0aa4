"""Slim's layers that have no variables, and its ways to chain layers."""

from __future__ import annotations

from typing import Any, Callable

import tensorflow as tf

from . import layer_ops, slim_utils, variables
from .arg_scopes import add_arg_scope, scoped


def _max_pool(
    inputs: tf.Tensor,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str | None = None,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope or f"MaxPool{len(inputs.shape) - 2}D") as name:
        outputs = layer_ops.pool(tf.nn.max_pool, inputs, kernel_size, stride, padding, data_format)
    return slim_utils.collect_named_outputs(outputs_collections, name, outputs)


def _avg_pool(
    inputs: tf.Tensor,
    kernel_size: Any,
    stride: Any = 2,
    padding: str = "VALID",
    data_format: str | None = None,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope or f"AvgPool{len(inputs.shape) - 2}D") as name:
        outputs = layer_ops.pool(tf.nn.avg_pool, inputs, kernel_size, stride, padding, data_format)
    return slim_utils.collect_named_outputs(outputs_collections, name, outputs)


max_pool2d = scoped(_max_pool, "max_pool2d")
max_pool3d = scoped(_max_pool, "max_pool3d")
avg_pool2d = scoped(_avg_pool, "avg_pool2d")
avg_pool3d = scoped(_avg_pool, "avg_pool3d")


@add_arg_scope
def dropout(
    inputs: tf.Tensor,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> tf.Tensor:
    with variables.variable_scope(scope, "Dropout") as opened:
        outputs = layer_ops.drop(inputs, 1 - keep_prob, noise_shape, seed, is_training)
    return slim_utils.collect_named_outputs(outputs_collections, opened.name, outputs)


@add_arg_scope
def flatten(inputs: tf.Tensor, outputs_collections: Any = None, scope: str | None = None) -> tf.Tensor:
    with tf.name_scope(scope or "Flatten") as name:
        return slim_utils.collect_named_outputs(outputs_collections, name, layer_ops.flatten(inputs))


@add_arg_scope
def one_hot_encoding(
    labels: tf.Tensor,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope or "OneHotEncoding") as name:
        outputs = tf.one_hot(labels, num_classes, on_value, off_value)
    return slim_utils.collect_named_outputs(outputs_collections, name, outputs)


@add_arg_scope
def softmax(logits: tf.Tensor, scope: Any = None) -> tf.Tensor:
    with variables.variable_scope(scope, "softmax"):
        return tf.nn.softmax(logits)


@add_arg_scope
def unit_norm(inputs: tf.Tensor, dim: int, epsilon: float = 1e-7, scope: Any = None) -> tf.Tensor:
    with variables.variable_scope(scope, "UnitNorm"):
        return inputs / tf.sqrt(epsilon + tf.reduce_sum(tf.square(inputs), dim, keepdims=True))


@add_arg_scope
def maxout(inputs: tf.Tensor, num_units: int, axis: int = -1, scope: Any = None) -> tf.Tensor:
    with variables.variable_scope(scope, "MaxOut"):
        sizes = layer_ops.sizes(tf.convert_to_tensor(inputs))
        pieces, sizes[axis] = sizes[axis] // num_units, num_units
        return tf.reduce_max(tf.reshape(inputs, [*sizes, pieces]), -1)


def repeat(inputs: tf.Tensor, repetitions: int, layer: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return _chain("Repeat", inputs, layer, [args] * repetitions, kwargs)


def stack(inputs: tf.Tensor, layer: Callable[..., Any], stack_args: Any, **kwargs: Any) -> Any:
    arguments = [given if isinstance(given, (list, tuple)) else [given] for given in stack_args]
    return _chain("Stack", inputs, layer, arguments, kwargs)


def _chain(kind: str, inputs: Any, layer: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    scope = keywords.pop("scope", None)
    function = layer if hasattr(layer, "__name__") else getattr(layer, "func", None)
    stem = getattr(function, "__name__", kind.lower()) if scope is None else scope
    with variables.variable_scope(scope, kind):
        outputs = tf.convert_to_tensor(inputs)
        for number, given in enumerate(arguments, 1):
            outputs = layer(outputs, *given, **keywords, scope=f"{stem}_{number}")
        return outputs
