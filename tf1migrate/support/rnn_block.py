"""The block, fused and cuDNN-compatible cells of `tf.contrib.rnn` and `tf.contrib.cudnn_rnn`."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import rnn_base

__all__ = [
    "CudnnCompatibleGRUCell",
    "CudnnCompatibleLSTMCell",
    "FusedRNNCell",
    "FusedRNNCellAdaptor",
    "GRUBlockCell",
    "GRUBlockCellV2",
    "LSTMBlockCell",
    "LSTMBlockFusedCell",
    "TimeReversedFusedRNN",
]

_Layer: Any = tf.compat.v1.layers.Layer
_GRUCell: Any = tf.compat.v1.nn.rnn_cell.GRUCell


class LSTMBlockCell(rnn_base.LayerRNNCell):
    """On plain operations, since TF2 has no gradient for the kernel of this name."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        dtype: Any = None,
        reuse: Any = None,
        name: str = "lstm_cell",
    ) -> None:
        super().__init__(_reuse=reuse, dtype=dtype, name=name)
        self._num_units, self._forget_bias = num_units, forget_bias
        self._cell_clip, self._use_peephole = cell_clip or -1, use_peephole

    @property
    def state_size(self) -> Any:
        return rnn_base.LSTMStateTuple(self._num_units, self._num_units)

    @property
    def output_size(self) -> int:
        return self._num_units

    def build(self, inputs_shape: Any) -> None:
        self._kernel, self._bias, self._peepholes = _lstm_weights(self, inputs_shape)

    def call(self, inputs: tf.Tensor, state: Any) -> tuple[tf.Tensor, Any]:
        memory, output = state
        gates = tf.nn.bias_add(tf.matmul(tf.concat([inputs, output], 1), self._kernel), self._bias)
        write, candidate, keep, read = tf.split(gates, 4, 1)
        if self._use_peephole:
            write += memory * self._peepholes[0]
            keep += memory * self._peepholes[1]
        memory = tf.sigmoid(keep + self._forget_bias) * memory + tf.sigmoid(write) * tf.tanh(candidate)
        if self._cell_clip > 0:
            # The kernel's gradient took no notice of the clipping.
            memory += tf.stop_gradient(tf.clip_by_value(memory, -self._cell_clip, self._cell_clip) - memory)
        if self._use_peephole:
            read += memory * self._peepholes[2]
        output = tf.sigmoid(read) * tf.tanh(memory)
        return output, rnn_base.LSTMStateTuple(memory, output)


class CudnnCompatibleLSTMCell(LSTMBlockCell):
    def __init__(self, num_units: int, reuse: Any = None) -> None:
        super().__init__(num_units, forget_bias=0.0, reuse=reuse, name="cudnn_compatible_lstm_cell")


class GRUBlockCellV2(_GRUCell):
    def __init__(
        self,
        num_units: int | None = None,
        cell_size: int | None = None,
        reuse: Any = None,
        name: str = "gru_cell",
    ) -> None:
        if (num_units is None) == (cell_size is None):
            raise ValueError("give either num_units or cell_size")
        super().__init__(num_units or cell_size, reuse=reuse, name=name)


class GRUBlockCell(GRUBlockCellV2):
    """The same cell, with other names for its variables."""

    _NAMES = {
        "gates/kernel": "w_ru",
        "gates/bias": "b_ru",
        "candidate/kernel": "w_c",
        "candidate/bias": "b_c",
    }

    def add_weight(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return super().add_weight(self._NAMES.get(name, name), *args, **kwargs)


class CudnnCompatibleGRUCell(_GRUCell):
    """A GRU whose reset gate acts after the state is projected."""

    def __init__(self, num_units: int, reuse: Any = None, kernel_initializer: Any = None) -> None:
        super().__init__(num_units, reuse=reuse, kernel_initializer=kernel_initializer)

    def build(self, inputs_shape: Any) -> None:
        depth, units = rnn_base.width(inputs_shape), self._num_units
        ones, zeros, drawn = tf.ones_initializer(), tf.zeros_initializer(), self._kernel_initializer
        weights = {
            "gates/kernel": ([depth + units, 2 * units], drawn),
            "gates/bias": ([2 * units], ones),
            "candidate/input_projection/kernel": ([depth, units], drawn),
            "candidate/hidden_projection/kernel": ([units, units], drawn),
            "candidate/input_projection/bias": ([units], zeros),
            "candidate/hidden_projection/bias": ([units], zeros),
        }
        self._named = {
            name: self.add_weight(name, shape, initializer=first) for name, (shape, first) in weights.items()
        }

    def call(self, inputs: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        def dense(name: str, values: tf.Tensor) -> tf.Tensor:
            return tf.nn.bias_add(
                tf.matmul(values, self._named[f"{name}/kernel"]), self._named[f"{name}/bias"]
            )

        reset, keep = tf.split(tf.sigmoid(dense("gates", tf.concat([inputs, state], 1))), 2, 1)
        recalled = reset * dense("candidate/hidden_projection", state)
        state = keep * state + (1 - keep) * tf.tanh(dense("candidate/input_projection", inputs) + recalled)
        return state, state


class LSTMBlockFusedCell(_Layer):
    """An LSTM over whole sequences of the shape [time, batch, depth], in one operation."""

    def __init__(
        self,
        num_units: int,
        forget_bias: float = 1.0,
        cell_clip: float | None = None,
        use_peephole: bool = False,
        reuse: Any = None,
        dtype: Any = None,
        name: str = "lstm_fused_cell",
    ) -> None:
        super().__init__(_reuse=reuse, dtype=dtype, name=name)
        self._num_units, self._forget_bias = num_units, forget_bias
        self._cell_clip, self._use_peephole = cell_clip or -1, use_peephole

    @property
    def num_units(self) -> int:
        return self._num_units

    def build(self, input_shape: Any) -> None:
        self._kernel, self._bias, self._peepholes = _lstm_weights(self, input_shape)

    def call(
        self, inputs: tf.Tensor, initial_state: Any = None, dtype: Any = None, sequence_length: Any = None
    ) -> tuple[tf.Tensor, Any]:
        dtype, steps = dtype or inputs.dtype, tf.shape(inputs)[0]
        if initial_state is None:
            initial_state = [tf.zeros([tf.shape(inputs)[1], self._num_units], dtype)] * 2
        longest = steps if sequence_length is None else tf.reduce_max(sequence_length)
        peepholes = self._peepholes or [tf.zeros([self._num_units], dtype)] * 3
        result = tf.raw_ops.BlockLSTM(
            seq_len_max=tf.cast(longest, tf.int64),
            x=inputs,
            cs_prev=initial_state[0],
            h_prev=initial_state[1],
            w=self._kernel,
            wci=peepholes[0],
            wcf=peepholes[1],
            wco=peepholes[2],
            b=self._bias,
            forget_bias=self._forget_bias,
            cell_clip=self._cell_clip,
            use_peephole=self._use_peephole,
        )
        if sequence_length is None:
            return result.h, rnn_base.LSTMStateTuple(result.cs[-1], result.h[-1])

        lengths = tf.cast(sequence_length, tf.int32)
        ends = tf.stack([lengths, tf.range(tf.size(lengths))], 1)

        def last(start: tf.Tensor, states: tf.Tensor) -> tf.Tensor:
            found = tf.gather_nd(tf.concat([[start], states], 0), ends)
            return tf.ensure_shape(found, states.shape[1:])

        outputs = result.h * tf.transpose(tf.sequence_mask(lengths, steps, dtype))[:, :, None]
        state = last(initial_state[0], result.cs), last(initial_state[1], result.h)
        return tf.ensure_shape(outputs, result.h.shape), rnn_base.LSTMStateTuple(*state)


class FusedRNNCell:
    """Takes a whole sequence, as a time-major tensor or a list of steps. Returns outputs and a state."""

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        raise NotImplementedError


class FusedRNNCellAdaptor(FusedRNNCell):
    def __init__(self, cell: Any, use_dynamic_rnn: bool = False) -> None:
        self._cell, self._use_dynamic_rnn = cell, use_dynamic_rnn

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        is_list = isinstance(inputs, list)
        if self._use_dynamic_rnn:
            whole = tf.stack(inputs) if is_list else inputs
            outputs, state = tf.compat.v1.nn.dynamic_rnn(
                self._cell, whole, sequence_length, initial_state, dtype, time_major=True, scope=scope
            )
            return tf.unstack(outputs) if is_list else outputs, state
        steps = inputs if is_list else tf.unstack(inputs)
        outputs, state = tf.compat.v1.nn.static_rnn(
            self._cell, steps, initial_state, dtype, sequence_length, scope
        )
        return outputs if is_list else tf.stack(outputs), state


class TimeReversedFusedRNN(FusedRNNCell):
    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __call__(
        self,
        inputs: Any,
        initial_state: Any = None,
        dtype: Any = None,
        sequence_length: Any = None,
        scope: Any = None,
    ) -> tuple[Any, Any]:
        def backwards(steps: Any) -> Any:
            if isinstance(steps, list) or sequence_length is None:
                return steps[::-1]
            return tf.reverse_sequence(steps, sequence_length, seq_axis=0, batch_axis=1)

        outputs, state = self._cell(
            backwards(inputs),
            initial_state=initial_state,
            dtype=dtype,
            sequence_length=sequence_length,
            scope=scope,
        )
        return backwards(outputs), state


def _lstm_weights(layer: Any, inputs_shape: Any) -> tuple[Any, Any, list[Any]]:
    """The kernel, the bias, and the peepholes of the input, forget and output gates if it has them."""
    units = layer._num_units
    kernel = layer.add_weight("kernel", [rnn_base.width(inputs_shape) + units, 4 * units])
    bias = layer.add_weight("bias", [4 * units], initializer=tf.zeros_initializer())
    peepholes = [layer.add_weight(f"w_{gate}_diag", [units]) for gate in "ifo" if layer._use_peephole]
    return kernel, bias, peepholes
