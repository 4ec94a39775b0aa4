"""The cell of `tf.contrib.seq2seq` that adds attention to another.

Subclasses written for TF1 use the names with leading underscores, so those are kept.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import tensorflow as tf

from . import rnn, rnn_base, seq2seq_attention

__all__ = ["AttentionWrapper", "AttentionWrapperState", "_compute_attention"]

_OTHER_BATCH = "the memory has another batch size; for beam search, pass it and the state through tile_batch"


class AttentionWrapperState(NamedTuple):
    cell_state: Any
    attention: Any
    time: Any
    alignments: Any
    alignment_history: Any
    attention_state: Any

    def clone(self, **kwargs: Any) -> AttentionWrapperState:
        """Replaces fields. A new tensor must have the shape of the old one."""

        def shaped(old: Any, new: Any) -> Any:
            return tf.ensure_shape(new, old.shape) if tf.is_tensor(old) and tf.is_tensor(new) else new

        return tf.nest.map_structure(shaped, self, self._replace(**kwargs))


class AttentionWrapper(rnn_base.RNNCell):
    """With a list of mechanisms, the last three fields of the state are tuples with one item for each."""

    def __init__(
        self,
        cell: Any,
        attention_mechanism: Any,
        attention_layer_size: Any = None,
        alignment_history: bool = False,
        cell_input_fn: Any = None,
        output_attention: bool = True,
        initial_cell_state: Any = None,
        name: str | None = None,
        attention_layer: Any = None,
        attention_fn: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(name=name, dtype=dtype)
        self._cell, self._initial_cell_state = cell, initial_cell_state
        self._alignment_history, self._output_attention = alignment_history, output_attention
        self._cell_input_fn = cell_input_fn or (lambda inputs, attention: tf.concat([inputs, attention], -1))
        self._attention_fn = attention_fn or _compute_attention
        self._is_multi = isinstance(attention_mechanism, (list, tuple))
        self._attention_mechanisms = tf.nest.flatten(attention_mechanism)
        self._attention_layers, sizes = self._layers_and_sizes(attention_layer, attention_layer_size)
        self._attention_layer_size = sum(sizes)

    @property
    def output_size(self) -> Any:
        return self._attention_layer_size if self._output_attention else self._cell.output_size

    @property
    def state_size(self) -> AttentionWrapperState:
        places = [mechanism.alignments_size for mechanism in self._attention_mechanisms]
        return AttentionWrapperState(
            self._cell.state_size,
            self._attention_layer_size,
            tf.TensorShape([]),
            self._item_or_tuple(places),
            self._item_or_tuple(size if self._alignment_history else () for size in places),
            self._item_or_tuple(mechanism.state_size for mechanism in self._attention_mechanisms),
        )

    def zero_state(self, batch_size: Any, dtype: Any) -> AttentionWrapperState:
        def history(first: tf.Tensor) -> Any:
            return tf.TensorArray(dtype, size=0, dynamic_size=True, element_shape=first.shape)

        inner, mechanisms = self._initial_cell_state, self._attention_mechanisms
        if inner is None:
            inner = self._cell.get_initial_state(batch_size=batch_size, dtype=dtype)
        with tf.control_dependencies(self._batch_size_checks(batch_size, _OTHER_BATCH)):
            inner = tf.nest.map_structure(tf.identity, inner)
        alignments = [mechanism.initial_alignments(batch_size, dtype) for mechanism in mechanisms]
        return AttentionWrapperState(
            inner,
            tf.zeros([batch_size, self._attention_layer_size], dtype),
            tf.constant(0),
            self._item_or_tuple(alignments),
            self._item_or_tuple(history(first) if self._alignment_history else () for first in alignments),
            self._item_or_tuple(mechanism.initial_state(batch_size, dtype) for mechanism in mechanisms),
        )

    def call(self, inputs: Any, state: AttentionWrapperState) -> tuple[tf.Tensor, AttentionWrapperState]:
        output, inner = self._cell(self._cell_input_fn(inputs, state.attention), state.cell_state)
        with tf.control_dependencies(self._batch_size_checks(rnn.dimension(output, 0), _OTHER_BATCH)):
            output = tf.identity(output)
        states = state.attention_state if self._is_multi else [state.attention_state]
        histories = state.alignment_history if self._is_multi else [state.alignment_history]
        layers = self._attention_layers or [None] * len(states)
        results = [
            self._attention_fn(mechanism, output, previous, layer)
            for mechanism, previous, layer in zip(self._attention_mechanisms, states, layers)
        ]
        attentions, alignments, states = zip(*results)
        if self._alignment_history:
            histories = [history.write(state.time, row) for history, row in zip(histories, alignments)]
        attention = tf.concat(attentions, 1)
        return attention if self._output_attention else output, AttentionWrapperState(
            inner,
            attention,
            state.time + 1,
            self._item_or_tuple(alignments),
            self._item_or_tuple(histories),
            self._item_or_tuple(states),
        )

    def _layers_and_sizes(self, layers: Any, sizes: Any) -> tuple[Any, list[int]]:
        """The layer after each mechanism, if there are any, and the size of what each gives."""
        mechanisms = self._attention_mechanisms
        if layers is None and sizes is None:
            return None, [rnn_base.width(mechanism.values.shape) for mechanism in mechanisms]
        given = tf.nest.flatten(sizes if layers is None else layers)
        if layers is not None and sizes is not None or len(given) != len(mechanisms):
            raise ValueError("give each mechanism either an attention_layer_size or an attention_layer")
        if layers is None:
            pairs = zip(given, mechanisms)
            return [seq2seq_attention.projection("attention_layer", n, m.dtype) for n, m in pairs], given
        shapes = [[None, self._cell.output_size + rnn_base.width(m.values.shape)] for m in mechanisms]
        return given, [rnn_base.width(layer.compute_output_shape(s)) for layer, s in zip(given, shapes)]

    def _batch_size_checks(self, batch_size: Any, error_message: str) -> list[Any]:
        sizes = [mechanism.batch_size for mechanism in self._attention_mechanisms]
        return [tf.debugging.assert_equal(batch_size, size, error_message) for size in sizes]

    def _item_or_tuple(self, seq: Iterable[Any]) -> Any:
        return tuple(seq) if self._is_multi else next(iter(seq))


def _compute_attention(
    attention_mechanism: Any, cell_output: tf.Tensor, attention_state: Any, attention_layer: Any
) -> tuple[tf.Tensor, tf.Tensor, Any]:
    """Returns the attention, the alignments and the mechanism's next state."""
    alignments, attention_state = attention_mechanism(cell_output, state=attention_state)
    attention = tf.linalg.matvec(attention_mechanism.values, alignments, transpose_a=True)
    if attention_layer is not None:
        attention = attention_layer(tf.concat([cell_output, attention], 1))
    return attention, alignments, attention_state
