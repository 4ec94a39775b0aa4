"""`CudnnLSTM` and `CudnnGRU` in plain operations, on any device.

TF1 held the weights in one opaque buffer and saved them as those of `CudnnCompatible*Cell`. Here the
variables have those saved names and shapes.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["CudnnGRU", "CudnnLSTM"]

_Layer: Any = tf.compat.v1.layers.Layer
State = tuple[tf.Tensor, ...]


def _glorot(seed: int | None) -> Any:
    def draw(shape: list[int], dtype: Any) -> tf.Tensor:
        limit = (6 / sum(shape)) ** 0.5
        if seed is None:
            return tf.random.uniform(shape, -limit, limit, dtype)
        return tf.random.stateless_uniform(shape, [seed % 2**31, 0], -limit, limit, dtype)

    return draw


def _affine(values: tf.Tensor, kernel: Any, bias: Any) -> tf.Tensor:
    return tf.nn.bias_add(tf.matmul(values, kernel), bias)


class _CudnnRNN(_Layer):
    _CELL: str
    _STATES: int
    built: bool

    def __init__(
        self,
        num_layers: int,
        num_units: int,
        input_mode: str = "linear_input",
        direction: str = "unidirectional",
        dropout: float = 0.0,
        seed: int | None = None,
        dtype: Any = tf.float32,
        kernel_initializer: Any = None,
        bias_initializer: Any = None,
        name: Any = None,
    ) -> None:
        if input_mode != "linear_input" or direction not in ("unidirectional", "bidirectional"):
            raise ValueError(f"cannot run input_mode={input_mode!r} with direction={direction!r}")
        super().__init__(dtype=dtype, name=name)
        self.num_layers, self.num_units, self.direction = num_layers, num_units, direction
        self.num_dirs = 1 + (direction == "bidirectional")
        self._dropout, self._seed = dropout, seed
        self._kernel_initializer = kernel_initializer or _glorot(seed)
        self._bias_initializer = bias_initializer or tf.zeros

    def state_shape(self, batch_size: Any) -> tuple[list[Any], ...]:
        return ([self.num_layers * self.num_dirs, batch_size, self.num_units],) * self._STATES

    def build(self, input_shape: Any) -> None:
        if self.built:
            return
        self.input_size = depth = tf.TensorShape(input_shape).as_list()[-1]
        self._cells = []
        for layer in range(self.num_layers):
            scopes = [f"stack_bidirectional_rnn/cell_{layer}/bidirectional_rnn/{way}" for way in ("fw", "bw")]
            for scope in scopes if self.num_dirs == 2 else [f"rnn/multi_rnn_cell/cell_{layer}"]:
                self._cells.append(self._add_cell(f"{scope}/{self._CELL}", depth))
            depth = self.num_units * self.num_dirs
        self.built = True

    def call(
        self,
        inputs: tf.Tensor,
        initial_state: Any = None,
        sequence_lengths: Any = None,
        *,
        training: Any = True,
    ) -> tuple[tf.Tensor, State]:
        """`inputs` has the shape [time, batch, depth]."""
        steps, batch_size = tf.shape(inputs)[0], tf.shape(inputs)[1]
        lengths = tf.fill([batch_size], steps) if sequence_lengths is None else sequence_lengths
        if initial_state is None:
            initial_state = [tf.zeros(shape, self.dtype) for shape in self.state_shape(batch_size)]
        starts = [tf.convert_to_tensor(part, self.dtype) for part in initial_state]
        ends = []
        for layer in range(self.num_layers):
            if layer and training and self._dropout:
                inputs = tf.nn.dropout(inputs, self._dropout, seed=self._seed)
            outputs = []
            for way in range(self.num_dirs):
                at = layer * self.num_dirs + way
                ordered = tf.reverse_sequence(inputs, lengths, 0, 1) if way else inputs
                output, end = self._run(self._cells[at], ordered, tuple(part[at] for part in starts), lengths)
                outputs.append(tf.reverse_sequence(output, lengths, 0, 1) if way else output)
                ends.append(end)
            inputs = tf.concat(outputs, 2)
        return inputs, tuple(map(tf.stack, zip(*ends)))

    def _run(self, weights: Any, inputs: tf.Tensor, start: State, lengths: Any) -> tuple[tf.Tensor, State]:
        """Past the end of a sequence its state stays, and its output is zero."""

        def step(state: State, item: State) -> State:
            values, is_live = item
            return tuple(tf.where(is_live, *pair) for pair in zip(self._step(weights, values, state), state))

        live = tf.transpose(tf.sequence_mask(lengths, tf.shape(inputs)[0]))[..., None]
        states = tf.scan(step, (inputs, live), start)
        output = states[0] * tf.cast(live, self.dtype)
        output.set_shape(inputs.shape[:2].concatenate([self.num_units]))
        return output, tuple(part[-1] for part in states)

    def _add_dense(self, scope: str, depths: list[int], gates: int) -> tuple[Any, Any]:
        """cuDNN initializes a matrix and a bias for each gate and each of its inputs."""
        units = self.num_units

        def kernel(shape: Any, dtype: Any, partition_info: Any = None) -> tf.Tensor:
            rows = [[self._kernel_initializer([units, n], dtype=dtype) for _ in range(gates)] for n in depths]
            return tf.transpose(tf.concat([tf.concat(row, 0) for row in rows], 1))

        def bias(shape: Any, dtype: Any, partition_info: Any = None) -> tf.Tensor:
            parts = [[self._bias_initializer([units], dtype=dtype) for _ in depths] for _ in range(gates)]
            return tf.concat(list(map(tf.add_n, parts)), 0)

        return (
            self.add_weight(f"{scope}/kernel", [sum(depths), gates * units], initializer=kernel),
            self.add_weight(f"{scope}/bias", [gates * units], initializer=bias),
        )


class CudnnLSTM(_CudnnRNN):
    """The state is `(h, c)`."""

    _CELL, _STATES = "cudnn_compatible_lstm_cell", 2

    def _add_cell(self, scope: str, depth: int) -> Any:
        return self._add_dense(scope, [depth, self.num_units], 4)

    def _step(self, weights: Any, values: tf.Tensor, state: State) -> State:
        hidden, memory = state
        admit, new, keep, show = tf.split(_affine(tf.concat([values, hidden], 1), *weights), 4, 1)
        memory = tf.sigmoid(keep) * memory + tf.sigmoid(admit) * tf.tanh(new)
        return tf.sigmoid(show) * tf.tanh(memory), memory


class CudnnGRU(_CudnnRNN):
    """The state is `(h,)`."""

    _CELL, _STATES = "cudnn_compatible_gru_cell", 1

    def _add_cell(self, scope: str, depth: int) -> Any:
        return (
            self._add_dense(f"{scope}/gates", [depth, self.num_units], 2),
            self._add_dense(f"{scope}/candidate/input_projection", [depth], 1),
            self._add_dense(f"{scope}/candidate/hidden_projection", [self.num_units], 1),
        )

    def _step(self, weights: Any, values: tf.Tensor, state: State) -> State:
        (hidden,), (gates, of_input, of_hidden) = state, weights
        reset, keep = tf.split(tf.sigmoid(_affine(tf.concat([values, hidden], 1), *gates)), 2, 1)
        new = tf.tanh(_affine(values, *of_input) + reset * _affine(hidden, *of_hidden))
        return (keep * hidden + (1 - keep) * new,)
