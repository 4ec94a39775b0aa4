"""Beam search, as in `tf.contrib.seq2seq`, with the length and coverage penalties of Wu et al. (2016).

The cell sees [batch * beam, ...] tensors; between steps they are kept as [batch, beam, ...].
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from . import rnn, seq2seq, seq2seq_beams, seq2seq_helpers

__all__ = [
    "BeamSearchDecoder",
    "BeamSearchDecoderOutput",
    "BeamSearchDecoderState",
    "FinalBeamSearchDecoderOutput",
]


class BeamSearchDecoderState(NamedTuple):
    cell_state: Any
    log_probs: Any
    finished: Any
    lengths: Any
    accumulated_attention_probs: Any = ()


class BeamSearchDecoderOutput(NamedTuple):
    scores: Any
    predicted_ids: Any
    parent_ids: Any


class FinalBeamSearchDecoderOutput(NamedTuple):
    predicted_ids: Any
    beam_search_decoder_output: Any


class BeamSearchDecoder(seq2seq.CellDecoder):
    """`initial_state`, and any memory that the cell attends to, must have been through `tile_batch`."""

    def __init__(
        self,
        cell: Any,
        embedding: Any,
        start_tokens: Any,
        end_token: Any,
        initial_state: Any,
        beam_width: int,
        output_layer: Any = None,
        length_penalty_weight: Any = 0.0,
        coverage_penalty_weight: Any = 0.0,
        reorder_tensor_arrays: bool = True,
    ) -> None:
        self._cell, self._output_layer, self._beam_width = cell, output_layer, beam_width
        self._length_penalty_weight = length_penalty_weight
        self._coverage_penalty_weight = coverage_penalty_weight
        self._reorder_tensor_arrays = reorder_tensor_arrays
        self._embedding_fn = seq2seq_helpers.embedding_function(embedding)
        starts = tf.convert_to_tensor(start_tokens, tf.int32)
        self._batch_size = tf.size(starts)
        self._start_tokens = tf.tile(starts[:, None], [1, beam_width])
        self._start_inputs = self._embedding_fn(self._start_tokens)
        self._end_token = tf.convert_to_tensor(end_token, tf.int32)
        self._initial_cell_state = tf.nest.map_structure(self._maybe_split_batch_beams, initial_state)
        # The beams all start alike, so only the first is alive.
        self._finished = tf.tile([tf.range(beam_width) > 0], [self._batch_size, 1])

    @property
    def batch_size(self) -> tf.Tensor:
        return self._batch_size

    @property
    def output_size(self) -> Any:
        return BeamSearchDecoderOutput(*[tf.TensorShape([self._beam_width])] * 3)

    @property
    def output_dtype(self) -> Any:
        return BeamSearchDecoderOutput(tf.nest.flatten(self._initial_cell_state)[0].dtype, tf.int32, tf.int32)

    @property
    def tracks_own_finished(self) -> bool:
        return True

    def initialize(self, name: str | None = None) -> Any:
        inner, finished = self._initial_cell_state, self._finished
        log_probs = tf.cast(tf.where(finished, -np.inf, 0.0), self.output_dtype.scores)
        covered = () if _is_zero(self._coverage_penalty_weight) else _mean_alignments(inner)
        state = BeamSearchDecoderState(inner, log_probs, finished, tf.zeros_like(finished, tf.int64), covered)
        return finished, self._start_inputs, state

    def step(self, time: tf.Tensor, inputs: Any, state: Any, name: str | None = None) -> Any:
        merged = tf.nest.map_structure(self._maybe_merge_batch_beams, (inputs, state.cell_state))
        logits, inner = tf.nest.map_structure(self._maybe_split_batch_beams, self._cell(*merged))
        if self._output_layer is not None:
            logits = self._output_layer(logits)
        outputs, extended = self._extend(state._replace(cell_state=inner), logits)
        extended = tf.nest.map_structure(_shaped_like, state, extended)
        inputs = tf.cond(
            tf.reduce_all(extended.finished),
            lambda: self._start_inputs,
            lambda: self._embedding_fn(_shaped_like(self._start_tokens, outputs.predicted_ids)),
        )
        return outputs, extended, inputs, extended.finished

    def finalize(self, outputs: Any, final_state: Any, sequence_lengths: tf.Tensor) -> Any:
        def ordered(kept: Any) -> Any:
            if not self._is_reordered(kept):
                return kept
            return seq2seq_beams.gather_tree_from_array(kept.stack(), outputs.parent_ids, final_state.lengths)

        longest = tf.reduce_max(final_state.lengths, 1)
        ids = seq2seq_beams.gather_tree(outputs.predicted_ids, outputs.parent_ids, longest, self._end_token)
        inner = tf.nest.map_structure(ordered, final_state.cell_state)
        return FinalBeamSearchDecoderOutput(ids, outputs), final_state._replace(cell_state=inner)

    def _extend(self, beams: BeamSearchDecoderState, logits: tf.Tensor) -> Any:
        """Tries every token after every beam, and keeps the best."""
        tokens, dtype = rnn.dimension(logits, 2), logits.dtype
        is_end, finished = tf.equal(tf.range(tokens), self._end_token), beams.finished[:, :, None]
        # A finished beam can only go on with the end token, which costs it nothing.
        padding = tf.where(is_end, tf.zeros([], dtype), dtype.min)
        totals = beams.log_probs[:, :, None] + tf.where(finished, padding, tf.nn.log_softmax(logits))

        scores, covered = totals, beams.accumulated_attention_probs
        if not _is_zero(self._length_penalty_weight):
            lengths = tf.cast(beams.lengths[:, :, None], dtype) + tf.cast(~finished & ~is_end, dtype)
            scores /= ((5 + lengths) / 6) ** tf.cast(self._length_penalty_weight, dtype)
        if not _is_zero(self._coverage_penalty_weight):
            covered += _mean_alignments(beams.cell_state) * tf.cast(~finished, dtype)
            # Padding is never attended to, and does not count as missed.
            shares = tf.where(tf.equal(covered, 0), tf.ones([], dtype), tf.minimum(covered, 1))
            penalty = tf.reduce_sum(tf.math.log(shares), 2, keepdims=True) * tf.cast(finished, dtype)
            scores += self._coverage_penalty_weight * penalty

        flat = [self._batch_size, self._beam_width * tokens]
        best, places = tf.math.top_k(tf.reshape(scores, flat), self._beam_width)
        parents, ids = places // tokens, places % tokens
        kept = tf.nest.map_structure(
            lambda values: tf.gather(values, parents, batch_dims=1) if _has_rank(values, 2) else values,
            beams._replace(accumulated_attention_probs=covered),
        )
        return BeamSearchDecoderOutput(best, ids, parents), kept._replace(
            log_probs=tf.gather(tf.reshape(totals, flat), places, batch_dims=1),
            finished=kept.finished | tf.equal(ids, self._end_token),
            lengths=kept.lengths + tf.cast(~kept.finished, tf.int64),
        )

    def _maybe_split_batch_beams(self, t: Any, s: Any = None) -> Any:
        return _with_leading_axes(t, 1, [self._batch_size, self._beam_width], s)

    def _maybe_merge_batch_beams(self, t: Any, s: Any = None) -> Any:
        return _with_leading_axes(t, 2, [self._batch_size * self._beam_width], s)

    _split_batch_beams, _merge_batch_beams = _maybe_split_batch_beams, _maybe_merge_batch_beams

    def _is_reordered(self, kept: Any) -> bool:
        """TF1 left an array unstacked if its shape was fully static, and callers rely on which they get."""
        if not (self._reorder_tensor_arrays and isinstance(kept, tf.TensorArray) and kept.element_shape.rank):
            return False
        batch = tf.get_static_value(self._batch_size)
        rows, columns = [*kept.element_shape.as_list(), None][:2]
        if batch is None or rows is None:
            return True
        return rows == batch * self._beam_width and (columns is None or columns == self._beam_width == 1)


def _with_leading_axes(values: Any, count: int, sizes: list[Any], inner_shape: Any) -> Any:
    """Reshapes the first `count` axes. What has fewer, such as a counter, is the same for all beams."""
    if not _has_rank(values, count):
        return values
    static = tf.TensorShape([tf.get_static_value(size) for size in sizes])
    inner = values.shape[count:]
    if inner_shape is not None and not tf.is_tensor(inner_shape):
        inner = inner.merge_with(inner_shape)
    reshaped = tf.reshape(values, tf.concat([sizes, tf.shape(values)[count:]], 0))
    return tf.ensure_shape(reshaped, static.concatenate(inner))


def _mean_alignments(state: Any) -> tf.Tensor:
    layers = [state] if hasattr(state, "alignments") else state if isinstance(state, tuple) else []
    found = [tf.nest.flatten(layer.alignments) for layer in layers if hasattr(layer, "alignments")]
    if not found:
        raise ValueError("a coverage penalty needs a cell with attention")
    return tf.reduce_mean([tf.reduce_mean(alignments, 0) for alignments in found], 0)


def _shaped_like(old: Any, new: Any) -> Any:
    return new if isinstance(old, tf.TensorArray) else tf.ensure_shape(new, old.shape)


def _has_rank(values: Any, least: int) -> bool:
    return not isinstance(values, tf.TensorArray) and len(values.shape) >= least


def _is_zero(weight: Any) -> bool:
    return not tf.is_tensor(weight) and weight == 0
