"""The functions of `tf.layers`, with their variables in the store. One serves for 1, 2 and 3 dimensions."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import layer_ops, variables
from .layer_ops import Weight

__all__ = [
    "average_pooling1d",
    "average_pooling2d",
    "average_pooling3d",
    "batch_normalization",
    "conv1d",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "dense",
    "dropout",
    "flatten",
    "max_pooling1d",
    "max_pooling2d",
    "max_pooling3d",
    "separable_conv1d",
    "separable_conv2d",
]


def dense(
    inputs: tf.Tensor,
    units: int,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    activity_regularizer: Any = None,
    kernel_constraint: Any = None,
    bias_constraint: Any = None,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    kernel = Weight("kernel", kernel_initializer, kernel_regularizer, trainable, kernel_constraint)
    bias = (
        Weight("bias", bias_initializer, bias_regularizer, trainable, bias_constraint) if use_bias else None
    )
    with _scope(name, "dense", reuse):
        outputs = layer_ops.biased(layer_ops.project(tf.convert_to_tensor(inputs), units, kernel), bias)
        return _activated(outputs, activation, activity_regularizer)


def conv2d(
    inputs: tf.Tensor,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str = "channels_last",
    dilation_rate: Any = 1,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    activity_regularizer: Any = None,
    kernel_constraint: Any = None,
    bias_constraint: Any = None,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    kernel = Weight("kernel", kernel_initializer, kernel_regularizer, trainable, kernel_constraint)
    bias = (
        Weight("bias", bias_initializer, bias_regularizer, trainable, bias_constraint) if use_bias else None
    )

    def compute(x: tf.Tensor) -> tf.Tensor:
        x = layer_ops.convolve(x, filters, kernel_size, strides, padding, dilation_rate, kernel)
        return layer_ops.biased(x, bias)

    with _scope(name, f"conv{_dimensions(inputs)}", reuse):
        outputs = layer_ops.channels_last(data_format, compute, inputs)
        return _activated(outputs, activation, activity_regularizer)


def conv2d_transpose(
    inputs: tf.Tensor,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str = "channels_last",
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    activity_regularizer: Any = None,
    kernel_constraint: Any = None,
    bias_constraint: Any = None,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    kernel = Weight("kernel", kernel_initializer, kernel_regularizer, trainable, kernel_constraint)
    bias = (
        Weight("bias", bias_initializer, bias_regularizer, trainable, bias_constraint) if use_bias else None
    )

    def compute(x: tf.Tensor) -> tf.Tensor:
        x = layer_ops.convolve_transposed(x, filters, kernel_size, strides, padding, kernel)
        return layer_ops.biased(x, bias)

    with _scope(name, f"conv{_dimensions(inputs)}_transpose", reuse):
        outputs = layer_ops.channels_last(data_format, compute, inputs)
        return _activated(outputs, activation, activity_regularizer)


def separable_conv2d(
    inputs: tf.Tensor,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    data_format: str = "channels_last",
    dilation_rate: Any = 1,
    depth_multiplier: int = 1,
    activation: Any = None,
    use_bias: bool = True,
    depthwise_initializer: Any = None,
    pointwise_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    depthwise_regularizer: Any = None,
    pointwise_regularizer: Any = None,
    bias_regularizer: Any = None,
    activity_regularizer: Any = None,
    *,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    depthwise = Weight("depthwise_kernel", depthwise_initializer, depthwise_regularizer, trainable)
    pointwise = Weight("pointwise_kernel", pointwise_initializer, pointwise_regularizer, trainable)
    bias = Weight("bias", bias_initializer, bias_regularizer, trainable) if use_bias else None

    def compute(x: tf.Tensor) -> tf.Tensor:
        x = layer_ops.convolve_depthwise(
            x, depth_multiplier, kernel_size, strides, padding, dilation_rate, depthwise
        )
        return layer_ops.biased(layer_ops.convolve(x, filters, 1, 1, "valid", 1, pointwise), bias)

    with _scope(name, f"separable_conv{_dimensions(inputs)}", reuse):
        outputs = layer_ops.channels_last(data_format, compute, inputs)
        return _activated(outputs, activation, activity_regularizer)


def max_pooling2d(
    inputs: tf.Tensor,
    pool_size: Any,
    strides: Any,
    padding: str = "valid",
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor:
    with variables.variable_scope(None, name or f"max_pooling{_dimensions(inputs)}"):
        return layer_ops.pool(tf.nn.max_pool, inputs, pool_size, strides, padding, data_format)


def average_pooling2d(
    inputs: tf.Tensor,
    pool_size: Any,
    strides: Any,
    padding: str = "valid",
    data_format: str = "channels_last",
    name: str | None = None,
) -> tf.Tensor:
    with variables.variable_scope(None, name or f"average_pooling{_dimensions(inputs)}"):
        return layer_ops.pool(tf.nn.avg_pool, inputs, pool_size, strides, padding, data_format)


conv1d = conv3d = conv2d
conv3d_transpose = conv2d_transpose
separable_conv1d = separable_conv2d
max_pooling1d = max_pooling3d = max_pooling2d
average_pooling1d = average_pooling3d = average_pooling2d


def flatten(inputs: tf.Tensor, name: str | None = None, data_format: str = "channels_last") -> tf.Tensor:
    with variables.variable_scope(None, name or "flatten"):
        if data_format == "channels_first":
            inputs = tf.transpose(inputs, [0, *range(2, len(inputs.shape)), 1])
        return layer_ops.flatten(inputs)


def dropout(
    inputs: tf.Tensor,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> tf.Tensor:
    with variables.variable_scope(None, name or "dropout"):
        return layer_ops.drop(inputs, rate, noise_shape, seed, training)


def batch_normalization(
    inputs: tf.Tensor,
    axis: int = -1,
    momentum: Any = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = tf.zeros,
    gamma_initializer: Any = tf.ones,
    moving_mean_initializer: Any = tf.zeros,
    moving_variance_initializer: Any = tf.ones,
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    *,
    training: Any = False,
    trainable: bool = True,
    name: Any = None,
    reuse: Any = None,
    fused: bool | None = None,
) -> tf.Tensor:
    inputs = tf.convert_to_tensor(inputs)
    [axis] = layer_ops.each(axis, 1)
    weights = [
        *([Weight("gamma", gamma_initializer, gamma_regularizer, trainable)] if scale else []),
        *([Weight("beta", beta_initializer, beta_regularizer, trainable)] if center else []),
        Weight("moving_mean", moving_mean_initializer, trainable=False),
        Weight("moving_variance", moving_variance_initializer, trainable=False),
    ]
    with _scope(name, "batch_normalization", reuse):
        named = {w.name: w.get([inputs.shape[axis]], layer_ops.parameter_dtype(inputs)) for w in weights}
        return layer_ops.normalize_and_track(inputs, axis, named, momentum, epsilon, training, fused)


def _scope(name: Any, default: str, reuse: Any) -> Any:
    """A layer that reuses and has no name shares with the first of its kind."""
    if not name or not isinstance(name, str):
        layer_ops.count_layer(default)
    return variables.variable_scope(name or (default if reuse else None), default, reuse=reuse)


def _dimensions(inputs: Any) -> str:
    return f"{len(inputs.shape) - 2}d"


def _activated(outputs: tf.Tensor, activation: Any, regularizer: Any) -> tf.Tensor:
    outputs = outputs if activation is None else layer_ops.activation_of(activation)(outputs)
    return layer_ops.penalize_activity(outputs, regularizer)
