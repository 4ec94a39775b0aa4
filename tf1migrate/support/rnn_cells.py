"""The cells of `tf.contrib.rnn` that are neither LSTMs nor GRUs."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import rnn_base

__all__ = ["IndRNNCell", "NASCell", "SRUCell", "UGRNNCell"]


class _StateIsUnits:
    _num_units: int

    @property
    def state_size(self) -> int:
        return self._num_units

    @property
    def output_size(self) -> int:
        return self._num_units


class NASCell(rnn_base.LayerRNNCell):
    """The cell that Zoph and Le found by architecture search."""

    def __init__(
        self,
        num_units: int,
        num_proj: int | None = None,
        use_bias: bool = False,
        reuse: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(_reuse=reuse, **kwargs)
        self._num_units, self._num_proj, self._use_bias = num_units, num_proj, use_bias

    @property
    def state_size(self) -> Any:
        return rnn_base.LSTMStateTuple(self._num_units, self.output_size)

    @property
    def output_size(self) -> int:
        return self._num_proj or self._num_units

    def build(self, inputs_shape: Any) -> None:
        columns = 8 * self._num_units
        self.recurrent_kernel = self.add_weight("recurrent_kernel", [self.output_size, columns])
        self.kernel = self.add_weight("kernel", [rnn_base.width(inputs_shape), columns])
        if self._use_bias:
            self.bias = self.add_weight("bias", [columns], initializer=tf.zeros_initializer())
        if self._num_proj:
            self.projection_weights = self.add_weight("projection_weights", [self._num_units, self._num_proj])

    def call(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        memory, output = state
        recalled = tf.matmul(output, self.recurrent_kernel)
        old = tf.split(recalled + self.bias if self._use_bias else recalled, 8, 1)
        new = tf.split(tf.matmul(inputs, self.kernel), 8, 1)

        def leaf(activation: Any, i: int) -> tf.Tensor:
            return activation(new[i] + old[i])

        written = tf.tanh(leaf(tf.sigmoid, 0) * leaf(tf.nn.relu, 1))
        memory = tf.tanh(written + memory) * tf.tanh(leaf(tf.sigmoid, 2) + tf.nn.relu(new[3] * old[3]))
        left = tf.tanh(leaf(tf.tanh, 4) * leaf(tf.sigmoid, 5))
        right = tf.sigmoid(leaf(tf.tanh, 6) + leaf(tf.sigmoid, 7))
        output = tf.tanh(memory * tf.tanh(left + right))
        if self._num_proj:
            output = tf.matmul(output, self.projection_weights)
        return output, rnn_base.LSTMStateTuple(memory, output)


class UGRNNCell(_StateIsUnits, rnn_base.RNNCell):
    """A plain RNN with an update gate."""

    def __init__(
        self,
        num_units: int,
        initializer: Any = None,
        forget_bias: float = 1.0,
        activation: Any = tf.tanh,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        self._num_units, self._initializer = num_units, initializer
        self._forget_bias, self._activation = forget_bias, activation

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        both = rnn_base._linear([inputs, state], 2 * self._num_units, True, None, self._initializer)
        keep, candidate = tf.split(both, 2, 1)
        keep = tf.sigmoid(keep + self._forget_bias)
        state = keep * state + (1 - keep) * self._activation(candidate)
        return state, state


class SRUCell(_StateIsUnits, rnn_base.LayerRNNCell):
    """A simple recurrent unit: its gates depend on the input alone."""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(_reuse=reuse, name=name, **kwargs)
        self._num_units, self._activation = num_units, activation or tf.tanh

    def build(self, inputs_shape: Any) -> None:
        self._kernel = self.add_weight("kernel", [rnn_base.width(inputs_shape), 4 * self._num_units])
        self._bias = self.add_weight("bias", [2 * self._num_units], initializer=tf.zeros_initializer())

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        units = self._num_units
        candidate, gates, bypass = tf.split(tf.matmul(inputs, self._kernel), [units, 2 * units, units], 1)
        keep, read = tf.split(tf.sigmoid(gates + self._bias), 2, 1)
        state = keep * state + (1 - keep) * candidate
        return read * self._activation(state) + (1 - read) * bypass, state


class IndRNNCell(_StateIsUnits, rnn_base.LayerRNNCell):
    """A plain RNN in which each unit sees only its own last value."""

    def __init__(
        self, num_units: int, activation: Any = None, reuse: Any = None, name: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(_reuse=reuse, name=name, dtype=dtype)
        self._num_units, self._activation = num_units, activation or tf.tanh

    def build(self, inputs_shape: Any) -> None:
        units, uniform = self._num_units, tf.random_uniform_initializer(-1, 1)
        self._kernel_w = self.add_weight("kernel_w", [rnn_base.width(inputs_shape), units])
        self._kernel_u = self.add_weight("kernel_u", [1, units], initializer=uniform)
        self._bias = self.add_weight("bias", [units], initializer=tf.zeros_initializer())

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        state = self._activation(tf.matmul(inputs, self._kernel_w) + state * self._kernel_u + self._bias)
        return state, state
