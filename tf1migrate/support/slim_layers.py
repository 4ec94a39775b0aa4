"""Slim's layers that have weights, with their variables in the store."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import tensorflow as tf

from . import initializers, layer_ops, slim_utils, slim_variables, variables
from .arg_scopes import add_arg_scope, scoped
from .slim_utils import finished

_XAVIER = initializers.xavier_initializer()


class _Weight(layer_ops.Weight):
    collections: Any = None

    def get(self, shape: Any, dtype: tf.DType) -> tf.Variable:
        variable = super().get(shape, dtype)
        slim_variables.collect_once(
            self.collections, "biases" if self.name == "biases" else "weights", variable
        )
        return variable


class _Layer(NamedTuple):
    """The arguments that these layers have in common."""

    activation_fn: Any
    normalizer_fn: Any
    normalizer_params: Any
    biases_initializer: Any
    biases_regularizer: Any
    variables_collections: Any
    outputs_collections: Any
    trainable: bool

    def weight(self, name: str, initializer: Any, regularizer: Any) -> _Weight:
        weight = _Weight(name, initializer, regularizer, self.trainable)
        weight.collections = self.variables_collections
        return weight

    def apply(self, compute: Any, inputs: Any, data_format: str | None = None) -> tf.Tensor:
        has_bias = not self.normalizer_fn and self.biases_initializer
        bias = self.weight("biases", self.biases_initializer, self.biases_regularizer) if has_bias else None
        outputs = layer_ops.channels_last(data_format, lambda x: layer_ops.biased(compute(x), bias), inputs)
        if self.normalizer_fn is not None:
            outputs = self.normalizer_fn(outputs, **(self.normalizer_params or {}))
        return finished(outputs, self.activation_fn, self.outputs_collections)


@contextmanager
def _layer(given: dict[str, Any], default_name: str) -> Iterator[_Layer]:
    """Opens the scope of a layer function, which passes its arguments as `locals()`."""
    getter = slim_variables.model_getter(kernel="weights", bias="biases")
    with variables.variable_scope(given["scope"], default_name, reuse=given["reuse"], custom_getter=getter):
        yield _Layer(*(given[name] for name in _Layer._fields))


@add_arg_scope
def fully_connected(
    inputs: tf.Tensor,
    num_outputs: int,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    with _layer(locals(), "fully_connected") as layer:
        kernel = layer.weight("weights", weights_initializer, weights_regularizer)
        return layer.apply(lambda x: layer_ops.project(x, num_outputs, kernel), inputs)


def _convolution(
    inputs: tf.Tensor,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    def compute(x: tf.Tensor) -> tf.Tensor:
        kernel = layer.weight("weights", weights_initializer, weights_regularizer)
        return layer_ops.convolve(x, num_outputs, kernel_size, stride, padding, rate, kernel)

    with _layer(locals(), "Conv") as layer:
        return layer.apply(compute, inputs, data_format)


@add_arg_scope
def conv2d_in_plane(
    inputs: tf.Tensor,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    """One kernel for all channels, which do not mix."""

    def weight(name: str, shape: Any, *settings: Any) -> tf.Variable:
        keys = slim_utils.get_variable_collections(variables_collections, name)
        return slim_variables.model_variable(name, shape, inputs.dtype, *settings, trainable, keys)

    with variables.variable_scope(scope, "ConvInPlane", reuse=reuse):
        shape, depth = [*layer_ops.each(kernel_size, 2), 1, 1], inputs.shape[-1]
        kernel = tf.tile(weight("weights", shape, weights_initializer, weights_regularizer), [1, 1, depth, 1])
        outputs = tf.nn.depthwise_conv2d(inputs, kernel, [1, *layer_ops.each(stride, 2), 1], padding)
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **(normalizer_params or {}))
        elif biases_initializer is not None:
            outputs += weight("biases", [depth], biases_initializer, biases_regularizer)
        return finished(outputs, activation_fn, outputs_collections)


def _transposed(
    inputs: tf.Tensor,
    num_outputs: int,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str | None = None,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    def compute(x: tf.Tensor) -> tf.Tensor:
        kernel = layer.weight("weights", weights_initializer, weights_regularizer)
        return layer_ops.convolve_transposed(x, num_outputs, kernel_size, stride, padding, kernel)

    with _layer(locals(), f"Conv{len(inputs.shape) - 2}d_transpose") as layer:
        return layer.apply(compute, inputs, data_format)


def _separable(
    inputs: tf.Tensor,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: Any = None,
    weights_initializer: Any = _XAVIER,
    pointwise_initializer: Any = None,
    weights_regularizer: Any = None,
    biases_initializer: Any = tf.zeros,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    """Without `num_outputs`, it has only the depthwise step."""

    def compute(x: tf.Tensor) -> tf.Tensor:
        kernel = layer.weight("depthwise_weights", weights_initializer, weights_regularizer)
        x = layer_ops.convolve_depthwise(x, depth_multiplier, kernel_size, stride, padding, rate, kernel)
        if num_outputs is None:
            return x
        kernel = layer.weight(
            "pointwise_weights", pointwise_initializer or weights_initializer, weights_regularizer
        )
        return layer_ops.convolve(x, num_outputs, 1, 1, "VALID", 1, kernel)

    with _layer(locals(), "SeparableConv2d") as layer:
        return layer.apply(compute, inputs, data_format)


convolution = scoped(_convolution, "convolution")
conv1d = scoped(_convolution, "convolution1d")
conv2d = scoped(_convolution, "convolution2d")
conv3d = scoped(_convolution, "convolution3d")
conv2d_transpose = scoped(_transposed, "convolution2d_transpose")
conv3d_transpose = scoped(_transposed, "convolution3d_transpose")
separable_conv2d = scoped(_separable, "separable_convolution2d")


@add_arg_scope
def bias_add(
    inputs: tf.Tensor,
    activation_fn: Any = None,
    initializer: Any = tf.zeros,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    keys = slim_utils.get_variable_collections(variables_collections, "biases")

    def compute(x: tf.Tensor) -> tf.Tensor:
        biases = slim_variables.model_variable(
            "biases", x.shape[-1:], x.dtype, initializer, regularizer, trainable, keys
        )
        return tf.nn.bias_add(x, biases)

    with variables.variable_scope(scope, "BiasAdd", reuse=reuse):
        outputs = layer_ops.channels_last(data_format, compute, inputs)
        return finished(outputs, activation_fn, outputs_collections)
