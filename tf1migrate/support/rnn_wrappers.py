"""The cells of `tf.contrib.rnn` that add an embedding, a projection, attention or a highway to another."""

from __future__ import annotations

import math
from typing import Any

import tensorflow as tf

from . import rnn_base

__all__ = [
    "AttentionCellWrapper",
    "EmbeddingWrapper",
    "HighwayWrapper",
    "InputProjectionWrapper",
    "OutputProjectionWrapper",
]


class EmbeddingWrapper(rnn_base.CellWrapper):
    def __init__(
        self,
        cell: Any,
        embedding_classes: int,
        embedding_size: int,
        initializer: Any = None,
        reuse: Any = None,
    ) -> None:
        super().__init__(cell, reuse)
        self._shape, self._initializer = [embedding_classes, embedding_size], initializer

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        unit_variance = tf.random_uniform_initializer(-math.sqrt(3), math.sqrt(3))
        initializer = self._initializer or tf.compat.v1.get_variable_scope().initializer or unit_variance
        dtype = tf.nest.flatten(state)[0].dtype
        with tf.device("/cpu:0"):
            table = tf.compat.v1.get_variable("embedding", self._shape, dtype, initializer)
            embedded = tf.compat.v1.nn.embedding_lookup(table, tf.reshape(inputs, [-1]))
        return self._cell(embedded, state)


class InputProjectionWrapper(rnn_base.CellWrapper):
    """As in TF1, `input_size` has no effect."""

    def __init__(
        self, cell: Any, num_proj: int, activation: Any = None, input_size: Any = None, reuse: Any = None
    ) -> None:
        super().__init__(cell, reuse)
        self._num_proj, self._activation = num_proj, activation or tf.identity

    def call(self, inputs: tf.Tensor, state: Any) -> Any:
        return self._cell(self._activation(rnn_base._linear(inputs, self._num_proj, True)), state)


class OutputProjectionWrapper(rnn_base.CellWrapper):
    def __init__(self, cell: Any, output_size: int, activation: Any = None, reuse: Any = None) -> None:
        super().__init__(cell, reuse)
        self._output_size, self._activation = output_size, activation or tf.identity

    @property
    def output_size(self) -> int:
        return self._output_size

    def call(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        output, state = self._cell(inputs, state)
        return self._activation(rnn_base._linear(output, self._output_size, True)), state


class HighwayWrapper(rnn_base.CellWrapper):
    """Mixes the input into the output. Its variables are in the caller's scope."""

    def __init__(
        self, cell: Any, couple_carry_transform_gates: bool = True, carry_bias_init: float = 1.0
    ) -> None:
        super().__init__(cell)
        self._is_coupled, self._carry_bias_init = couple_carry_transform_gates, carry_bias_init

    def __call__(self, inputs: Any, state: Any, scope: Any = None) -> tuple[Any, Any]:
        outputs, state = self._cell(inputs, state, scope=scope)
        return tf.nest.map_structure(self._mix, inputs, outputs), state

    def _mix(self, given: tf.Tensor, output: tf.Tensor) -> tf.Tensor:
        def gate(name: str, start: float) -> tf.Tensor:
            size, initializer = rnn_base.width(given.shape), tf.constant_initializer(start)
            kernel = tf.compat.v1.get_variable(f"{name}_w", [size, size])
            bias = tf.compat.v1.get_variable(f"{name}_b", [size], initializer=initializer)
            return tf.sigmoid(tf.matmul(given, kernel) + bias)

        carry = gate("carry", self._carry_bias_init)
        transform = 1 - carry if self._is_coupled else gate("transform", -self._carry_bias_init)
        return carry * given + transform * output


class AttentionCellWrapper(rnn_base.RNNCell):
    """Attends to its own last `attn_length` outputs. The state: the cell's, a context, those outputs."""

    def __init__(
        self,
        cell: Any,
        attn_length: int,
        attn_size: int | None = None,
        attn_vec_size: int | None = None,
        input_size: int | None = None,
        state_is_tuple: bool = True,
        reuse: Any = None,
    ) -> None:
        super().__init__(_reuse=reuse)
        if not state_is_tuple and tf.nest.is_nested(cell.state_size):
            raise ValueError("the cell's state is a tuple, so state_is_tuple must be True")
        self._cell, self._attn_length, self._input_size = cell, attn_length, input_size
        self._attn_size = attn_size or cell.output_size
        self._attn_vec_size = attn_vec_size or self._attn_size
        self._state_is_tuple = state_is_tuple
        self._sizes = cell.state_size, self._attn_size, self._attn_size * attn_length

    @property
    def state_size(self) -> Any:
        return self._sizes if self._state_is_tuple else sum(self._sizes)

    @property
    def output_size(self) -> Any:
        return self._attn_size

    def call(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        inner, context, window = state if self._state_is_tuple else tf.split(state, self._sizes, 1)
        mixed = rnn_base._linear([inputs, context], self._input_size or rnn_base.width(inputs.shape), True)
        output, inner = self._cell(mixed, inner)
        with tf.compat.v1.variable_scope("attention"):
            context = self._attend(inner, tf.reshape(window, [-1, self._attn_length, self._attn_size]))
        with tf.compat.v1.variable_scope("attn_output_projection"):
            output = rnn_base._linear([output, context], self._attn_size, True)
        state = inner, context, tf.concat([window[:, self._attn_size :], output], 1)
        return output, state if self._state_is_tuple else tf.concat(state, 1)

    def _attend(self, query: Any, window: tf.Tensor) -> tf.Tensor:
        kernel = tf.compat.v1.get_variable("attn_w", [1, 1, self._attn_size, self._attn_vec_size])
        vector = tf.compat.v1.get_variable("attn_v", [self._attn_vec_size])
        projected = rnn_base._linear(query, self._attn_vec_size, True)
        scores = tf.reduce_sum(vector * tf.tanh(tf.matmul(window, kernel[0, 0]) + projected[:, None]), 2)
        return tf.reduce_sum(tf.nn.softmax(scores)[:, :, None] * window, 1)
