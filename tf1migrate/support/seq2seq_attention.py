"""Luong's and Bahdanau's attention, as in `tf.contrib.seq2seq`.

Subclasses written for TF1 use the names with leading underscores, so those are kept. The functions among
them changed their arguments late in TF1, and take both forms here.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from . import rnn

__all__ = [
    "AttentionMechanism",
    "BahdanauAttention",
    "LuongAttention",
    "_BaseAttentionMechanism",
    "_bahdanau_score",
    "_luong_score",
    "_maybe_mask_score",
    "_prepare_memory",
    "hardmax",
]


class AttentionMechanism:
    """Called with a query and its state, it returns the alignments and its next state."""

    @property
    def alignments_size(self) -> Any:
        raise NotImplementedError

    @property
    def state_size(self) -> Any:
        raise NotImplementedError


class _BaseAttentionMechanism(AttentionMechanism):
    """Holds a memory of the shape [batch, time, depth], with zeros past each length, and its keys."""

    def __init__(
        self,
        query_layer: Any,
        memory: Any,
        probability_fn: Any,
        memory_sequence_length: Any = None,
        memory_layer: Any = None,
        check_inner_dims_defined: bool = True,
        score_mask_value: Any = None,
        custom_key_value_fn: Any = None,
        name: str | None = None,
    ) -> None:
        def probabilities(score: tf.Tensor, previous: Any) -> tf.Tensor:
            masked = _maybe_mask_score(score, memory_sequence_length, score_mask_value=score_mask_value)
            return probability_fn(masked, previous)

        self._query_layer, self._memory_layer, self._name = query_layer, memory_layer, name
        self._probability_fn = probabilities
        self._values = _prepare_memory(memory, memory_sequence_length, None, check_inner_dims_defined)
        self._keys = self._values if memory_layer is None else memory_layer(self._values)
        self.dtype = self._keys.dtype.name
        if custom_key_value_fn is not None:
            self._keys, self._values = custom_key_value_fn(self._keys, self._values)
        self._batch_size, self._alignments_size = rnn.dimension(self._keys, 0), rnn.dimension(self._keys, 1)

    @property
    def memory_layer(self) -> Any:
        return self._memory_layer

    @property
    def query_layer(self) -> Any:
        return self._query_layer

    @property
    def values(self) -> Any:
        return self._values

    @property
    def keys(self) -> Any:
        return self._keys

    @property
    def batch_size(self) -> Any:
        return self._batch_size

    @property
    def alignments_size(self) -> Any:
        return self._alignments_size

    @property
    def state_size(self) -> Any:
        return self._alignments_size

    def initial_alignments(self, batch_size: Any, dtype: Any) -> tf.Tensor:
        return tf.zeros([batch_size, self._alignments_size], dtype)

    def initial_state(self, batch_size: Any, dtype: Any) -> Any:
        return self.initial_alignments(batch_size, dtype)


class LuongAttention(_BaseAttentionMechanism):
    """Scores each key by its product with the query."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        scale: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "LuongAttention",
    ) -> None:
        super().__init__(
            None,
            memory,
            lambda score, _: (probability_fn or tf.nn.softmax)(score),
            memory_sequence_length,
            projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._scale = num_units, scale

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.compat.v1.variable_scope(None, "luong_attention"):
            score = _luong_score(query, self._keys, bool(self._scale))
        alignments = self._probability_fn(score, state)
        return alignments, alignments


class BahdanauAttention(_BaseAttentionMechanism):
    """Scores each key by a small network over its sum with the query."""

    def __init__(
        self,
        num_units: int,
        memory: Any,
        memory_sequence_length: Any = None,
        normalize: bool = False,
        probability_fn: Any = None,
        score_mask_value: Any = None,
        dtype: Any = None,
        custom_key_value_fn: Any = None,
        name: str = "BahdanauAttention",
    ) -> None:
        super().__init__(
            projection("query_layer", num_units, dtype),
            memory,
            lambda score, _: (probability_fn or tf.nn.softmax)(score),
            memory_sequence_length,
            projection("memory_layer", num_units, dtype),
            score_mask_value=score_mask_value,
            custom_key_value_fn=custom_key_value_fn,
            name=name,
        )
        self._num_units, self._normalize = num_units, normalize

    def __call__(self, query: tf.Tensor, state: Any) -> tuple[tf.Tensor, tf.Tensor]:
        with tf.compat.v1.variable_scope(None, "bahdanau_attention"):
            query = self.query_layer(query) if self.query_layer else query
            score = _bahdanau_score(query, self._keys, bool(self._normalize))
        alignments = self._probability_fn(score, state)
        return alignments, alignments


def hardmax(logits: Any, name: str | None = None) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    return tf.one_hot(tf.argmax(logits, -1), rnn.dimension(logits, -1), dtype=logits.dtype, name=name)


def projection(name: str, units: int, dtype: Any) -> Any:
    return tf.compat.v1.layers.Dense(units, use_bias=False, name=name, dtype=dtype or tf.float32)


def _luong_score(query: tf.Tensor, keys: tf.Tensor, scale: Any) -> tf.Tensor:
    """`scale` is a factor, or True to make a variable for one."""
    score = tf.linalg.matvec(keys, query)
    if scale is True:
        scale = tf.compat.v1.get_variable("attention_g", [], query.dtype, tf.ones_initializer())
    return score if scale is None or scale is False else scale * score


def _bahdanau_score(
    processed_query: tf.Tensor,
    keys: tf.Tensor,
    attention_v: Any,
    attention_g: Any = None,
    attention_b: Any = None,
) -> tf.Tensor:
    """With a bool for `attention_v`, it makes the variables; True asks for weight normalization."""
    if isinstance(attention_v, bool):
        normalize, units, dtype = attention_v, int(keys.shape[2]), processed_query.dtype
        attention_v = tf.compat.v1.get_variable("attention_v", [units], dtype)
        if normalize:
            gain = tf.constant_initializer(units**-0.5)
            attention_g = tf.compat.v1.get_variable("attention_g", [], dtype, gain)
            attention_b = tf.compat.v1.get_variable("attention_b", [units], dtype, tf.zeros_initializer())
    sums = keys + processed_query[:, None]
    if attention_g is not None and attention_b is not None:
        sums, attention_v = sums + attention_b, attention_g * attention_v / tf.norm(attention_v)
    return tf.reduce_sum(attention_v * tf.tanh(sums), 2)


def _prepare_memory(
    memory: Any,
    memory_sequence_length: Any = None,
    memory_mask: Any = None,
    check_inner_dims_defined: bool = True,
) -> Any:
    if isinstance(memory_mask, bool):
        memory_mask, check_inner_dims_defined = None, memory_mask

    def masked(values: Any) -> tf.Tensor:
        values, mask = tf.convert_to_tensor(values), memory_mask
        if check_inner_dims_defined and not values.shape[2:].is_fully_defined():
            raise ValueError(f"the depth of the memory must be known, but its shape is {values.shape}")
        if memory_sequence_length is not None:
            mask = tf.sequence_mask(memory_sequence_length, tf.shape(values)[1])
        if mask is None:
            return values
        return values * tf.cast(mask, values.dtype)[(..., *[None] * (values.shape.rank - 2))]

    return tf.nest.map_structure(masked, memory)


def _maybe_mask_score(
    score: tf.Tensor,
    memory_sequence_length: Any = None,
    memory_mask: Any = None,
    score_mask_value: Any = None,
) -> tf.Tensor:
    if score_mask_value is None:
        memory_mask, score_mask_value = None, -np.inf if memory_mask is None else memory_mask
    if memory_sequence_length is not None:
        check = tf.debugging.assert_positive(memory_sequence_length, "there is nothing to attend to in a row")
        with tf.control_dependencies([check]):
            memory_mask = tf.sequence_mask(memory_sequence_length, tf.shape(score)[1])
    if memory_mask is None:
        return score
    return tf.raw_ops.Select(condition=memory_mask, x=score, y=score_mask_value * tf.ones_like(score))
