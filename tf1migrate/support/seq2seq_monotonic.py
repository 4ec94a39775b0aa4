"""Attention that only moves forward through the memory (Raffel et al., 2017), as in `tf.contrib.seq2seq`."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from . import seq2seq_attention

__all__ = [
    "BahdanauMonotonicAttention",
    "LuongMonotonicAttention",
    "_BaseMonotonicAttentionMechanism",
    "_monotonic_probability_fn",
    "monotonic_attention",
    "safe_cumprod",
]


class _BaseMonotonicAttentionMechanism(seq2seq_attention._BaseAttentionMechanism):
    def initial_alignments(self, batch_size: Any, dtype: Any) -> tf.Tensor:
        return tf.one_hot(tf.zeros([batch_size], tf.int32), self._alignments_size, dtype=dtype)


class BahdanauMonotonicAttention(_BaseMonotonicAttentionMechanism):
    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "BahdanauMonotonicAttention",
    ) -> None:
        super().__init__(
            seq2seq_attention.projection("query_layer", num_units, dtype),
            memory,
            lambda score, last: _monotonic_probability_fn(
                score, last, sigmoid_noise, mode, sigmoid_noise_seed
            ),
            memory_sequence_length,
            seq2seq_attention.projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._normalize, self._score_bias_init = num_units, normalize, score_bias_init

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.compat.v1.variable_scope(None, "bahdanau_monotonic_attention"):
            query = self.query_layer(query) if self.query_layer else query
            score = seq2seq_attention._bahdanau_score(query, self._keys, bool(self._normalize))
            alignments = self._probability_fn(_biased(score, self._score_bias_init), state)
        return alignments, alignments


class LuongMonotonicAttention(_BaseMonotonicAttentionMechanism):
    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        score_mask_value: Any = None,
        sigmoid_noise: float = 0.0,
        sigmoid_noise_seed: int | None = None,
        score_bias_init: Any = 0.0,
        mode: str = "parallel",
        dtype: Any = None,
        name: str = "LuongMonotonicAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            lambda score, last: _monotonic_probability_fn(
                score, last, sigmoid_noise, mode, sigmoid_noise_seed
            ),
            memory_sequence_length,
            seq2seq_attention.projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            name=name,
        )
        self._num_units, self._scale, self._score_bias_init = num_units, scale, score_bias_init

    def __call__(self, query: tf.Tensor, state: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.compat.v1.variable_scope(None, "luong_monotonic_attention"):
            score = seq2seq_attention._luong_score(query, self._keys, bool(self._scale))
            alignments = self._probability_fn(_biased(score, self._score_bias_init), state)
        return alignments, alignments


def monotonic_attention(p_choose_i: Any, previous_attention: Any, mode: str) -> tf.Tensor:
    """The chance of stopping at each place: that of getting there from the last stop, times `p_choose_i`."""
    stops, starts = tf.convert_to_tensor(p_choose_i), tf.convert_to_tensor(previous_attention)
    if mode == "parallel":
        passed = safe_cumprod(1 - stops, axis=1, exclusive=True)
        return stops * passed * tf.cumsum(starts / tf.clip_by_value(passed, 1e-10, 1.0), 1)
    if mode == "recursive":
        passes = tf.pad(1 - stops[:, :-1], [[0, 0], [1, 0]])
        reached = tf.scan(
            lambda before, place: tf.ensure_shape(before * place[0] + place[1], before.shape),
            (tf.transpose(passes), tf.transpose(starts)),
            tf.zeros_like(stops[:, 0]),
        )
        return stops * tf.transpose(reached)
    if mode == "hard":
        stops *= tf.cumsum(starts, 1)
        return stops * tf.math.cumprod(1 - stops, 1, exclusive=True)
    raise ValueError(f"mode is {mode!r}, not one of 'parallel', 'recursive' and 'hard'")


def safe_cumprod(x: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
    """A running product of probabilities, taken over their logarithms."""
    x = tf.convert_to_tensor(x)
    logs = tf.math.log(tf.clip_by_value(x, np.finfo(x.dtype.as_numpy_dtype).tiny, 1))
    return tf.exp(tf.cumsum(logs, *args, **kwargs))


def _monotonic_probability_fn(
    score: tf.Tensor, previous_alignments: tf.Tensor, sigmoid_noise: float, mode: str, seed: int | None = None
) -> tf.Tensor:
    if sigmoid_noise > 0:
        score += tf.random.normal(tf.shape(score), stddev=sigmoid_noise, dtype=score.dtype, seed=seed)
    stops = tf.cast(score > 0, score.dtype) if mode == "hard" else tf.sigmoid(score)
    return monotonic_attention(stops, previous_alignments, mode)


def _biased(score: tf.Tensor, start: Any) -> tf.Tensor:
    return score + tf.compat.v1.get_variable("attention_score_bias", dtype=score.dtype, initializer=start)
