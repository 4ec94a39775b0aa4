"""The decoding loop of `tf.contrib.seq2seq`, and its basic decoder."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import tensorflow as tf

from . import rnn

__all__ = ["BasicDecoder", "BasicDecoderOutput", "Decoder", "dynamic_decode"]


class Decoder:
    """What `dynamic_decode` runs. `output_size` and `output_dtype` have the structure of a step's outputs."""

    @property
    def batch_size(self) -> Any:
        raise NotImplementedError

    @property
    def output_size(self) -> Any:
        raise NotImplementedError

    @property
    def output_dtype(self) -> Any:
        raise NotImplementedError

    @property
    def tracks_own_finished(self) -> bool:
        """Whether a row that has finished may go on, as when beams change places."""
        return False

    def initialize(self, name: str | None = None) -> Any:
        """Returns which rows are finished, the first inputs and the first state."""
        raise NotImplementedError

    def step(self, time: tf.Tensor, inputs: Any, state: Any, name: str | None = None) -> Any:
        """Returns the outputs, the next state, the next inputs and which rows are finished."""
        raise NotImplementedError

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: tf.Tensor) -> Any:
        """Optional. Returns the outputs and the state to hand back."""
        raise NotImplementedError


class CellDecoder(Decoder):
    """A decoder that passes the outputs of a cell through a layer, if it has one."""

    _cell: Any
    _output_layer: Any

    def _rnn_output_size(self) -> Any:
        sizes = self._cell.output_size
        if self._output_layer is None:
            return sizes
        batched = tf.nest.map_structure(tf.TensorShape([None]).concatenate, sizes)
        return tf.nest.map_structure(lambda s: s[1:], self._output_layer.compute_output_shape(batched))


class BasicDecoderOutput(NamedTuple):
    rnn_output: Any
    sample_id: Any


class BasicDecoder(CellDecoder):
    def __init__(self, cell: Any, helper: Any, initial_state: Any, output_layer: Any = None) -> None:
        self._cell, self._helper = cell, helper
        self._initial_state, self._output_layer = initial_state, output_layer

    @property
    def batch_size(self) -> Any:
        return self._helper.batch_size

    @property
    def output_size(self) -> Any:
        return BasicDecoderOutput(self._rnn_output_size(), self._helper.sample_ids_shape)

    @property
    def output_dtype(self) -> Any:
        dtype = tf.nest.flatten(self._initial_state)[0].dtype
        dtypes = tf.nest.map_structure(lambda _: dtype, self._rnn_output_size())
        return BasicDecoderOutput(dtypes, self._helper.sample_ids_dtype)

    def initialize(self, name: str | None = None) -> Any:
        return *self._helper.initialize(), self._initial_state

    def step(self, time: tf.Tensor, inputs: Any, state: Any, name: str | None = None) -> Any:
        outputs, state = self._cell(inputs, state)
        if self._output_layer is not None:
            outputs = self._output_layer(outputs)
        ids = self._helper.sample(time=time, outputs=outputs, state=state)
        finished, inputs, state = self._helper.next_inputs(
            time=time, outputs=outputs, state=state, sample_ids=ids
        )
        return BasicDecoderOutput(outputs, ids), state, inputs, finished


class _Progress(NamedTuple):
    time: tf.Tensor
    outputs: Any
    state: Any
    inputs: Any
    finished: tf.Tensor
    lengths: tf.Tensor


def dynamic_decode(
    decoder: Decoder,
    output_time_major: bool = False,
    impute_finished: bool = False,
    maximum_iterations: Any = None,
    parallel_iterations: int = 32,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, tf.Tensor]:
    """Steps until every row is finished. Returns the outputs, the last state and the lengths.

    With `impute_finished`, a finished row keeps its state and puts out zeros.
    """
    with tf.compat.v1.variable_scope(scope, "decoder"):
        finished, inputs, state = decoder.initialize()
        arrays = tf.nest.map_structure(
            lambda size, dtype: _output_array(decoder.batch_size, size, dtype),
            decoder.output_size,
            decoder.output_dtype,
        )
        start = _Progress(tf.constant(0), arrays, state, inputs, finished, tf.zeros_like(finished, tf.int32))
        last = tf.while_loop(
            lambda *now: tf.logical_not(tf.reduce_all(_Progress(*now).finished)),
            lambda *now: _advance(decoder, _Progress(*now), impute_finished),
            start,
            parallel_iterations=parallel_iterations,
            swap_memory=swap_memory,
            maximum_iterations=None if maximum_iterations is None else tf.cast(maximum_iterations, tf.int32),
        )
        outputs, state = tf.nest.map_structure(lambda array: array.stack(), last.outputs), last.state
        with suppress(NotImplementedError):
            outputs, state = decoder.finalize(outputs, state, last.lengths)
        if not output_time_major:
            outputs = tf.nest.map_structure(rnn.transpose_batch_time, outputs)
    return outputs, state, last.lengths


def _advance(decoder: Decoder, now: _Progress, impute_finished: bool) -> _Progress:
    def zeroed(output: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.Select(condition=now.finished, x=tf.zeros_like(output), y=output)

    def held(old: Any, new: Any) -> Any:
        if isinstance(old, tf.TensorArray) or old.shape.rank == 0:
            return new
        return tf.raw_ops.Select(condition=now.finished, x=old, y=new)

    outputs, state, inputs, finished = decoder.step(now.time, now.inputs, now.state)
    if impute_finished:
        outputs = tf.nest.map_structure(zeroed, outputs)
        state = tf.nest.map_structure(held, now.state, state)
    if not decoder.tracks_own_finished:
        finished = tf.logical_or(now.finished, finished)
    arrays = tf.nest.map_structure(lambda array, value: array.write(now.time, value), now.outputs, outputs)
    lengths = tf.where(now.finished, now.lengths, now.time + 1)
    return _Progress(now.time + 1, arrays, state, inputs, finished, lengths)


def _output_array(batch_size: Any, size: Any, dtype: tf.DType) -> tf.TensorArray:
    shape = None
    if isinstance(size, tf.TensorShape) and size.rank != 0:
        shape = tf.TensorShape([tf.get_static_value(tf.convert_to_tensor(batch_size))]).concatenate(size)
    return tf.TensorArray(dtype, size=0, dynamic_size=True, element_shape=shape)
