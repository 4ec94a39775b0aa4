"""The functions of `tf.layers`, and contrib's `layer_norm`, with their variables in the store."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import variables

__all__ = [
    "average_pooling2d",
    "batch_normalization",
    "conv1d",
    "conv2d",
    "dense",
    "dropout",
    "flatten",
    "layer_norm",
    "max_pooling2d",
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
    *,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> tf.Tensor:
    inputs = tf.convert_to_tensor(inputs)
    with _scope(name, "dense", reuse):
        shape = [inputs.shape[-1], int(units)]
        kernel = _weight("kernel", shape, inputs, kernel_initializer, kernel_regularizer, trainable)
        outputs = (
            tf.matmul(inputs, kernel)
            if inputs.shape.rank == 2
            else tf.tensordot(inputs, kernel, [[inputs.shape.rank - 1], [0]])
        )
        if use_bias:
            outputs = tf.nn.bias_add(
                outputs, _weight("bias", shape[-1:], inputs, bias_initializer, bias_regularizer, trainable)
            )
        return _activated(outputs, activation)


def conv1d(
    inputs: tf.Tensor,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    *,
    dilation_rate: Any = 1,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> tf.Tensor:
    with _scope(name, "conv1d", reuse):
        size, rate = _each(kernel_size, 1), _each(dilation_rate, 1)
        if padding.lower() == "causal":
            inputs, padding = tf.pad(inputs, [[0, 0], [rate[0] * (size[0] - 1), 0], [0, 0]]), "valid"
        kernel = _weight(
            "kernel",
            [*size, inputs.shape[-1], filters],
            inputs,
            kernel_initializer,
            kernel_regularizer,
            trainable,
        )
        outputs = tf.nn.convolution(inputs, kernel, _each(strides, 1), padding.upper(), dilations=rate)
        if use_bias:
            outputs = tf.nn.bias_add(
                outputs, _weight("bias", [filters], inputs, bias_initializer, bias_regularizer, trainable)
            )
        return _activated(outputs, activation)


def conv2d(
    inputs: tf.Tensor,
    filters: int,
    kernel_size: Any,
    strides: Any = 1,
    padding: str = "valid",
    *,
    dilation_rate: Any = 1,
    activation: Any = None,
    use_bias: bool = True,
    kernel_initializer: Any = None,
    bias_initializer: Any = tf.zeros,
    kernel_regularizer: Any = None,
    bias_regularizer: Any = None,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
) -> tf.Tensor:
    with _scope(name, "conv2d", reuse):
        shape = [*_each(kernel_size, 2), inputs.shape[-1], filters]
        kernel = _weight("kernel", shape, inputs, kernel_initializer, kernel_regularizer, trainable)
        outputs = tf.nn.convolution(
            inputs, kernel, _each(strides, 2), padding.upper(), dilations=_each(dilation_rate, 2)
        )
        if use_bias:
            outputs = tf.nn.bias_add(
                outputs, _weight("bias", [filters], inputs, bias_initializer, bias_regularizer, trainable)
            )
        return _activated(outputs, activation)


def max_pooling2d(
    inputs: tf.Tensor, pool_size: Any, strides: Any, padding: str = "valid", *, name: str | None = None
) -> tf.Tensor:
    with _scope(name, "max_pooling2d", None):
        return tf.nn.max_pool2d(inputs, _each(pool_size, 2), _each(strides or pool_size, 2), padding.upper())


def average_pooling2d(
    inputs: tf.Tensor, pool_size: Any, strides: Any, padding: str = "valid", *, name: str | None = None
) -> tf.Tensor:
    with _scope(name, "average_pooling2d", None):
        return tf.nn.avg_pool2d(inputs, _each(pool_size, 2), _each(strides or pool_size, 2), padding.upper())


def flatten(inputs: tf.Tensor, name: str | None = None) -> tf.Tensor:
    with _scope(name, "flatten", None):
        size = inputs.shape[1:].num_elements()
        return tf.reshape(inputs, [tf.shape(inputs)[0], -1 if size is None else size])


def dropout(
    inputs: tf.Tensor, rate: Any = 0.5, *, training: Any = False, name: str | None = None
) -> tf.Tensor:
    with _scope(name, "dropout", None):
        if tf.is_tensor(training):
            return tf.cond(training, lambda: tf.nn.dropout(inputs, rate), lambda: tf.identity(inputs))
        return tf.nn.dropout(inputs, rate) if training else tf.identity(inputs)


def batch_normalization(
    inputs: tf.Tensor,
    axis: int = -1,
    momentum: float = 0.99,
    epsilon: float = 1e-3,
    center: bool = True,
    scale: bool = True,
    beta_initializer: Any = tf.zeros,
    gamma_initializer: Any = tf.ones,
    *,
    beta_regularizer: Any = None,
    gamma_regularizer: Any = None,
    training: Any = False,
    trainable: bool = True,
    name: str | None = None,
    reuse: Any = None,
    fused: bool | None = None,
) -> tf.Tensor:
    rank = inputs.shape.rank
    axis, size = axis % rank, [inputs.shape[axis]]
    others = [other for other in range(rank) if other != axis]
    is_fused = (
        fused is not False and rank == 4 and axis in (1, 3)
    )  # as TF1's kernel was, which shows in the numbers
    with _scope(name, "batch_normalization", reuse):
        gamma = (
            _weight("gamma", size, inputs, gamma_initializer, gamma_regularizer, trainable) if scale else None
        )
        beta = (
            _weight("beta", size, inputs, beta_initializer, beta_regularizer, trainable) if center else None
        )
        mean = moving_mean = _weight("moving_mean", size, inputs, tf.zeros, None, False)
        variance = moving_variance = _weight("moving_variance", size, inputs, tf.ones, None, False)
        if tf.is_tensor(training) or training:
            mean, variance = tf.nn.moments(inputs, others)
            count = tf.cast(tf.size(inputs) // size[0], inputs.dtype)
            tracked = variance * count / tf.maximum(count - 1, 1) if is_fused else variance
            for moving, value in ((moving_mean, mean), (moving_variance, tracked)):
                change = tf.where(
                    bool(training) if not tf.is_tensor(training) else training,
                    (moving - value) * (1 - momentum),
                    0,
                )
                variables.add_to_collection(
                    variables.GraphKeys.UPDATE_OPS, moving.assign_sub(change, read_value=False)
                )
            if tf.is_tensor(training):
                mean, variance = (
                    tf.where(training, mean, moving_mean),
                    tf.where(training, variance, moving_variance),
                )
        along = [size[0] if each == axis else 1 for each in range(rank)]
        shaped = [
            None if value is None else tf.reshape(value, along) for value in (mean, variance, beta, gamma)
        ]
        return tf.nn.batch_normalization(inputs, *shaped, max(epsilon, 1.001e-5) if is_fused else epsilon)


def layer_norm(
    inputs: tf.Tensor,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    *,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> tf.Tensor:
    inputs = tf.convert_to_tensor(inputs)
    keys = [variables.GraphKeys.GLOBAL_VARIABLES, variables.GraphKeys.MODEL_VARIABLES]

    def weight(name: str, initializer: Any) -> tf.Variable:
        return variables.get_variable(
            name, inputs.shape[begin_params_axis:], inputs.dtype, initializer, None, trainable, keys
        )

    with variables.variable_scope(scope, "LayerNorm", reuse=reuse):
        beta = weight("beta", tf.zeros) if center else None
        gamma = weight("gamma", tf.ones) if scale else None
        axes = list(range(inputs.shape.rank))[begin_norm_axis:]
        mean, variance = tf.nn.moments(inputs, axes, keepdims=True)
        epsilon = 1e-3 if inputs.dtype == tf.float16 else 1e-12
        outputs = tf.nn.batch_normalization(inputs, mean, variance, beta, gamma, epsilon)
        return _activated(tf.ensure_shape(outputs, inputs.shape), activation_fn)


def _scope(name: str | None, default: str, reuse: Any) -> Any:
    """A layer that reuses and has no name shares with the first of its kind."""
    return variables.variable_scope(name or (default if reuse else None), default, reuse=reuse)


def _weight(
    name: str, shape: list[Any], inputs: tf.Tensor, initializer: Any, regularizer: Any, trainable: bool
) -> tf.Variable:
    first = tf.keras.initializers.get(initializer) if isinstance(initializer, str) else initializer
    return variables.get_variable(name, shape, inputs.dtype.base_dtype, first, regularizer, trainable)


def _activated(outputs: tf.Tensor, activation: Any) -> tf.Tensor:
    function = tf.keras.activations.get(activation) if isinstance(activation, str) else activation
    return outputs if function is None else function(outputs)


def _each(value: Any, count: int) -> list[int]:
    return list(value) if isinstance(value, (list, tuple)) else [value] * count
