"""The classes of `tf.layers` for convolution, pooling, normalization and dropout, over the store."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import layer_ops
from .layer_objects import Layer, add_as_set

__all__ = [
    "AveragePooling1D",
    "AveragePooling2D",
    "AveragePooling3D",
    "BatchNormalization",
    "Conv1D",
    "Conv2D",
    "Conv2DTranspose",
    "Conv3D",
    "Conv3DTranspose",
    "Dropout",
    "Flatten",
    "MaxPooling1D",
    "MaxPooling2D",
    "MaxPooling3D",
]


class _Made:
    """Stands for a `Weight`, once `build` has made its variable."""

    def __init__(self, variable: tf.Variable) -> None:
        self.get = lambda shape, dtype: variable


class _Convolution(Layer):
    def __init__(
        self,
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
        dtype: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        super().__init__(
            trainable, name, dtype, activity_regularizer=activity_regularizer, _reuse=_reuse, _scope=_scope
        )
        self.filters, self.kernel_size, self.strides = filters, kernel_size, strides
        self.padding, self.data_format, self.dilation_rate = padding, data_format, dilation_rate
        self.activation, self.use_bias = layer_ops.activation_of(activation), use_bias
        self.kernel_initializer, self.kernel_regularizer = kernel_initializer, kernel_regularizer
        self.bias_initializer, self.bias_regularizer = bias_initializer, bias_regularizer
        self.kernel_constraint, self.bias_constraint = kernel_constraint, bias_constraint

    def build(self, input_shape: Any) -> None:
        depth = input_shape[1 if self.data_format == "channels_first" else -1]
        shape = [*layer_ops.each(self.kernel_size, len(input_shape) - 2), *self._depths(depth)]
        self.kernel = add_as_set(self, "kernel", shape)
        self.bias = add_as_set(self, "bias", [self.filters]) if self.use_bias else None
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        def compute(x: tf.Tensor) -> tf.Tensor:
            x = self._convolve(x, _Made(self.kernel))
            return tf.nn.bias_add(x, self.bias) if self.use_bias else x

        return self.activation(layer_ops.channels_last(self.data_format, compute, inputs))

    def _depths(self, depth: int) -> list[int]:
        return [depth, self.filters]

    def _convolve(self, x: tf.Tensor, kernel: Any) -> tf.Tensor:
        return layer_ops.convolve(
            x, self.filters, self.kernel_size, self.strides, self.padding, self.dilation_rate, kernel
        )


class _Transposed(_Convolution):
    def __init__(
        self,
        filters: int,
        kernel_size: Any,
        strides: Any = 1,
        padding: str = "valid",
        data_format: str = "channels_last",
        *,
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
    ) -> None:
        super().__init__(
            filters,
            kernel_size,
            strides,
            padding,
            data_format,
            1,
            activation,
            use_bias,
            kernel_initializer,
            bias_initializer,
            kernel_regularizer,
            bias_regularizer,
            activity_regularizer,
            kernel_constraint,
            bias_constraint,
            trainable=trainable,
            name=name,
        )

    def _depths(self, depth: int) -> list[int]:
        return [self.filters, depth]

    def _convolve(self, x: tf.Tensor, kernel: Any) -> tf.Tensor:
        return layer_ops.convolve_transposed(
            x, self.filters, self.kernel_size, self.strides, self.padding, kernel
        )


class _MaxPooling(Layer):
    _op = staticmethod(tf.nn.max_pool)

    def __init__(
        self,
        pool_size: Any,
        strides: Any,
        padding: str = "valid",
        data_format: str = "channels_last",
        name: Any = None,
    ) -> None:
        super().__init__(name=name)
        self.pool_size, self.strides, self.padding, self.data_format = (
            pool_size,
            strides,
            padding,
            data_format,
        )

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return layer_ops.pool(self._op, inputs, self.pool_size, self.strides, self.padding, self.data_format)


class _AveragePooling(_MaxPooling):
    _op = staticmethod(tf.nn.avg_pool)


# A layer's default scope is named after its class.
class Conv1D(_Convolution): ...


class Conv2D(_Convolution): ...


class Conv3D(_Convolution): ...


class Conv2DTranspose(_Transposed): ...


class Conv3DTranspose(_Transposed): ...


class MaxPooling1D(_MaxPooling): ...


class MaxPooling2D(_MaxPooling): ...


class MaxPooling3D(_MaxPooling): ...


class AveragePooling1D(_AveragePooling): ...


class AveragePooling2D(_AveragePooling): ...


class AveragePooling3D(_AveragePooling): ...


class Flatten(Layer):
    def __init__(self, *, name: Any = None) -> None:
        super().__init__(name=name)

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return layer_ops.flatten(inputs)


class Dropout(Layer):
    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, name: Any = None
    ) -> None:
        super().__init__(name=name)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: tf.Tensor, training: Any = False) -> tf.Tensor:
        return layer_ops.drop(inputs, self.rate, self.noise_shape, self.seed, training)


class BatchNormalization(Layer):
    def __init__(
        self,
        axis: int = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = tf.zeros,
        gamma_initializer: Any = tf.ones,
        *,
        fused: bool | None = None,
        trainable: bool = True,
        name: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        super().__init__(trainable, name, _reuse=_reuse, _scope=_scope)
        self.axis, self.momentum, self.epsilon, self.fused = axis, momentum, epsilon, fused
        self._firsts = {"gamma": gamma_initializer} if scale else {}
        self._firsts |= {"beta": beta_initializer} if center else {}
        self._firsts |= {"moving_mean": tf.zeros, "moving_variance": tf.ones}
        self.gamma = self.beta = None

    def build(self, input_shape: Any) -> None:
        shape, dtype = [input_shape[self.axis]], layer_ops.parameter_dtype(tf.TensorSpec([], self.dtype))
        for name, first in self._firsts.items():
            setattr(
                self, name, self.add_weight(name, shape, dtype, first, trainable=name in ("gamma", "beta"))
            )
        self.built = True

    def call(self, inputs: tf.Tensor, training: Any = False) -> tf.Tensor:
        named = {name: getattr(self, name) for name in self._firsts}
        return layer_ops.normalize_and_track(
            inputs, self.axis, named, self.momentum, self.epsilon, training, self.fused
        )
