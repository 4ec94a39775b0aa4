"""The base classes of the RNN cells, and the dense layer that TF1's cells were built from."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["LayerRNNCell", "_Linear", "_linear", "_linear_0_12", "_linear_1_0"]

RNNCell: Any = tf.compat.v1.nn.rnn_cell.RNNCell
LSTMStateTuple: Any = tf.compat.v1.nn.rnn_cell.LSTMStateTuple
# The base of the cells that make their variables in `build`. It has no public name.
LayerRNNCell: Any = tf.compat.v1.nn.rnn_cell.BasicRNNCell.__base__


class CellWrapper(RNNCell):
    """A cell with the state and the output size of another."""

    def __init__(self, cell: Any, reuse: Any = None) -> None:
        super().__init__(_reuse=reuse)
        self._cell = cell

    @property
    def state_size(self) -> Any:
        return self._cell.state_size

    @property
    def output_size(self) -> Any:
        return self._cell.output_size

    def zero_state(self, batch_size: Any, dtype: Any) -> Any:
        return self._cell.zero_state(batch_size, dtype)


class _Linear:
    """A dense layer over one matrix or several side by side. Its variables are in the current scope."""

    def __init__(
        self,
        args: Any,
        output_size: Any,
        build_bias: bool,
        bias_initializer: Any = None,
        kernel_initializer: Any = None,
        names: tuple[str, str] = ("kernel", "bias"),
    ) -> None:
        parts = tf.nest.flatten(args)
        dtype, rows = parts[0].dtype.base_dtype, sum(width(part.shape.with_rank(2)) for part in parts)
        self._weights = tf.compat.v1.get_variable(names[0], [rows, output_size], dtype, kernel_initializer)
        self._biases = None
        if build_bias:
            initializer = tf.zeros_initializer() if bias_initializer is None else bias_initializer
            with tf.compat.v1.variable_scope(tf.compat.v1.get_variable_scope()) as scope:
                if getattr(scope, "partitioner", None):
                    scope.set_partitioner(None)
                self._biases = tf.compat.v1.get_variable(names[1], [output_size], dtype, initializer)

    def __call__(self, args: Any) -> tf.Tensor:
        product = tf.matmul(tf.concat(tf.nest.flatten(args), 1), self._weights)
        return product if self._biases is None else tf.nn.bias_add(product, self._biases)


def _linear(
    args: Any, output_size: Any, bias: bool, bias_initializer: Any = None, kernel_initializer: Any = None
) -> tf.Tensor:
    return _Linear(args, output_size, bias, bias_initializer, kernel_initializer)(args)


def _linear_1_0(
    args: Any, output_size: Any, bias: bool, bias_start: float = 0.0, scope: Any = None
) -> tf.Tensor:
    """With the variable names of TensorFlow 1.0 and 1.1, in which `scope` had no effect."""
    start = tf.constant_initializer(bias_start)
    return _Linear(args, output_size, bias, start, names=("weights", "biases"))(args)


def _linear_0_12(
    args: Any, output_size: Any, bias: bool, bias_start: float = 0.0, scope: Any = None
) -> tf.Tensor:
    """With the variable names of the releases before TensorFlow 1.0."""
    start = tf.constant_initializer(bias_start)
    with tf.compat.v1.variable_scope(scope or "Linear"):
        return _Linear(args, output_size, bias, start, names=("Matrix", "Bias"))(args)


def width(shape: Any) -> int:
    """The size of the last axis, which the shape of a variable depends on."""
    size = tf.compat.dimension_value(shape[-1])
    if size is None:
        raise ValueError(f"the last dimension must be known, but the shape is {shape}")
    return int(size)
