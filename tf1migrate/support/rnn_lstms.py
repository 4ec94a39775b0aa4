"""The normalized, coupled and convolutional LSTM cells of `tf.contrib.rnn`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from . import rnn_base

__all__ = [
    "Conv1DLSTMCell",
    "Conv2DLSTMCell",
    "Conv3DLSTMCell",
    "ConvLSTMCell",
    "CoupledInputForgetGateLSTMCell",
    "LayerNormBasicLSTMCell",
]


class LayerNormBasicLSTMCell(rnn_base.RNNCell):
    """An LSTM with layer normalization and recurrent dropout. As in TF1, `input_size` has no effect."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        input_size: Any = None,
        activation: Any = tf.tanh,
        layer_norm: bool = True,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
        dropout_keep_prob: Any = 1.0,
        dropout_prob_seed: int | None = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._keep_prob, self._seed = dropout_keep_prob, dropout_prob_seed

    @property
    def state_size(self) -> Any:
        return rnn_base.LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        return self._num_units

    def call(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        memory, output = state
        gates = rnn_base._linear([inputs, output], 4 * self._num_units, False)
        if not self._layer_norm:
            gates += tf.compat.v1.get_variable("bias", [4 * self._num_units], gates.dtype)
        write, candidate, keep, read = _gates(self, gates, ["input", "transform", "forget", "output"])
        candidate = tf.nn.dropout(self._activation(candidate), 1.0 - self._keep_prob, seed=self._seed)
        memory = tf.sigmoid(keep + self._forget_bias) * memory + tf.sigmoid(write) * candidate
        memory = _normalized(self, memory, "state")
        output = tf.sigmoid(read) * self._activation(memory)
        return output, rnn_base.LSTMStateTuple(memory, output)


class CoupledInputForgetGateLSTMCell(rnn_base.RNNCell):
    """An LSTM that writes as much as it forgets. As in TF1, `initializer` has no effect."""

    def __init__(
        self,
        num_units: int,
        use_peepholes: bool = False,
        initializer: Any = None,
        num_proj: int | None = None,
        proj_clip: float | None = None,
        num_unit_shards: int = 1,
        num_proj_shards: int = 1,
        forget_bias: float = 1.0,
        state_is_tuple: bool = True,
        activation: Any = tf.tanh,
        reuse: Any = None,
        layer_norm: bool = False,
        norm_gain: float = 1.0,
        norm_shift: float = 0.0,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._forget_bias, self._activation = num_units, forget_bias, activation
        self._layer_norm, self._norm_gain, self._norm_shift = layer_norm, norm_gain, norm_shift
        self._num_proj, self._proj_clip = num_proj, proj_clip
        self._num_unit_shards, self._num_proj_shards = num_unit_shards, num_proj_shards
        self._use_peepholes, self._state_is_tuple = use_peepholes, state_is_tuple

    @property
    def state_size(self) -> Any:
        sizes = rnn_base.LSTMStateTuple(self._num_units, self.output_size)
        return sizes if self._state_is_tuple else sum(sizes)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def call(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        units, dtype = self._num_units, inputs.dtype
        memory, output = state if self._state_is_tuple else tf.split(state, [units, self.output_size], 1)
        gates = _sharded_product(tf.concat([inputs, output], 1), "W", 3 * units, self._num_unit_shards)
        # Checkpoints have the bias even where the normalization takes its place.
        bias = tf.compat.v1.get_variable("B", [3 * units], dtype, tf.zeros_initializer())
        gates = gates if self._layer_norm else gates + bias
        candidate, keep, read = _gates(self, gates, ["transform", "forget", "output"])
        if self._use_peepholes:
            keep += memory * tf.compat.v1.get_variable("W_F_diag", [units], dtype)
        keep = tf.sigmoid(keep + self._forget_bias)
        memory = _normalized(self, keep * memory + (1 - keep) * self._activation(candidate), "state")
        if self._use_peepholes:
            read += memory * tf.compat.v1.get_variable("W_O_diag", [units], dtype)
        output = tf.sigmoid(read) * self._activation(memory)
        if self._num_proj:
            output = _sharded_product(output, "W_P", self._num_proj, self._num_proj_shards)
            if self._proj_clip is not None:
                output = tf.clip_by_value(output, -self._proj_clip, self._proj_clip)
        state = rnn_base.LSTMStateTuple(memory, output)
        return output, state if self._state_is_tuple else tf.concat(state, 1)


class ConvLSTMCell(rnn_base.RNNCell):
    """An LSTM whose gates are convolutions. As in TF1, `initializers` has no effect."""

    def __init__(
        self,
        conv_ndims: int,
        input_shape: Sequence[int],
        output_channels: int,
        kernel_shape: Sequence[int],
        use_bias: bool = True,
        skip_connection: bool = False,
        forget_bias: float = 1.0,
        initializers: Any = None,
        name: str = "conv_lstm_cell",
    ) -> None:
        super().__init__(name=name)
        if len(input_shape) != conv_ndims + 1:
            raise ValueError(f"input_shape needs {conv_ndims} sizes and the channels, but is {input_shape}")
        self._input_shape, self._kernel_shape = input_shape, kernel_shape
        self._output_channels, self._use_bias = output_channels, use_bias
        self._skip_connection, self._forget_bias = skip_connection, forget_bias

    @property
    def state_size(self) -> Any:
        shape = tf.TensorShape([*self._input_shape[:-1], self._output_channels])
        return rnn_base.LSTMStateTuple(shape, shape)

    @property
    def output_size(self) -> tf.TensorShape:
        skipped = self._input_shape[-1] if self._skip_connection else 0
        return tf.TensorShape([*self._input_shape[:-1], self._output_channels + skipped])

    def call(self, inputs: tf.Tensor, state: Any, scope: Any = None) -> tuple[tf.Tensor, Any]:
        memory, output = state
        both, channels = tf.concat([inputs, output], -1), 4 * self._output_channels
        shape = [*self._kernel_shape, rnn_base.width(both.shape), channels]
        kernel = tf.compat.v1.get_variable("kernel", shape, both.dtype)
        gates = tf.nn.convolution(both, kernel, padding="SAME")
        if self._use_bias:
            gates += tf.compat.v1.get_variable("biases", [channels], both.dtype, tf.zeros_initializer())
        write, candidate, keep, read = tf.split(gates, 4, -1)
        memory = tf.sigmoid(keep + self._forget_bias) * memory + tf.sigmoid(write) * tf.tanh(candidate)
        output = tf.sigmoid(read) * tf.tanh(memory)
        if self._skip_connection:
            output = tf.concat([output, inputs], -1)
        return output, rnn_base.LSTMStateTuple(memory, output)


class Conv1DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_1d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(1, name=name, **kwargs)


class Conv2DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_2d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(2, name=name, **kwargs)


class Conv3DLSTMCell(ConvLSTMCell):
    def __init__(self, name: str = "conv_3d_lstm_cell", **kwargs: Any) -> None:
        super().__init__(3, name=name, **kwargs)


def _gates(cell: Any, joined: tf.Tensor, names: list[str]) -> list[tf.Tensor]:
    return [_normalized(cell, gate, name) for gate, name in zip(tf.split(joined, len(names), 1), names)]


def _normalized(cell: Any, values: tf.Tensor, scope: str) -> tf.Tensor:
    if not cell._layer_norm:
        return values
    shape, dtype = values.shape[-1:], values.dtype
    with tf.compat.v1.variable_scope(scope):
        gain = tf.compat.v1.get_variable("gamma", shape, dtype, tf.constant_initializer(cell._norm_gain))
        shift = tf.compat.v1.get_variable("beta", shape, dtype, tf.constant_initializer(cell._norm_shift))
    mean, variance = tf.nn.moments(values, [1], keepdims=True)
    epsilon = 1e-3 if dtype == tf.float16 else 1e-12
    return tf.nn.batch_normalization(values, mean, variance, shift, gain, epsilon)


def _sharded_product(values: tf.Tensor, name: str, columns: int, shards: int) -> tf.Tensor:
    """Multiplies by a kernel whose rows are spread over the variables `name_0`, `name_1` and so on."""
    rows, longer = divmod(rnn_base.width(values.shape), shards)
    shapes = [[rows + (i < longer), columns] for i in range(shards)]
    parts = [tf.compat.v1.get_variable(f"{name}_{i}", shapes[i], values.dtype) for i in range(shards)]
    return tf.matmul(values, tf.concat(parts, 0))
