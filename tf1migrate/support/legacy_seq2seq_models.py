"""The encoder-decoder models of `tf.contrib.legacy_seq2seq`. Each returns a list of outputs and a state.

With `feed_previous`, a decoder reads only its first input, and then the likeliest symbol of its last output.
An `output_projection` is the kernel and the bias that turn such an output into the scores of the symbols.
"""

from __future__ import annotations

import copy
import weakref
from typing import Any

import tensorflow as tf

from . import legacy_seq2seq, rnn, rnn_base, rnn_wrappers

__all__ = [
    "_extract_argmax_and_embed",
    "attention_decoder",
    "basic_rnn_seq2seq",
    "embedding_attention_decoder",
    "embedding_attention_seq2seq",
    "embedding_rnn_decoder",
    "embedding_rnn_seq2seq",
    "embedding_tied_rnn_seq2seq",
    "one2many_rnn_seq2seq",
    "tied_rnn_seq2seq",
]

_ENCODER_CELLS: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def basic_rnn_seq2seq(
    encoder_inputs: Any, decoder_inputs: Any, cell: Any, dtype: Any = tf.float32, scope: Any = None
) -> Any:
    with tf.compat.v1.variable_scope(scope or "basic_rnn_seq2seq"):
        _, state = tf.compat.v1.nn.static_rnn(_encoder_cell(cell), encoder_inputs, dtype=dtype)
        return legacy_seq2seq.rnn_decoder(decoder_inputs, state, cell)


def tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    loop_function: Any = None,
    dtype: Any = tf.float32,
    scope: Any = None,
) -> Any:
    inner = scope or "tied_rnn_seq2seq"
    with tf.compat.v1.variable_scope("combined_tied_rnn_seq2seq") as outer:
        _, state = tf.compat.v1.nn.static_rnn(cell, encoder_inputs, dtype=dtype, scope=inner)
        outer.reuse_variables()
        return legacy_seq2seq.rnn_decoder(decoder_inputs, state, cell, loop_function, inner)


def embedding_rnn_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    scope: Any = None,
) -> Any:
    with tf.compat.v1.variable_scope(scope or "embedding_rnn_decoder"):
        table = tf.compat.v1.get_variable("embedding", [num_symbols, embedding_size])
        feed = _extract_argmax_and_embed(table, output_projection, update_embedding_for_previous)
        inputs = _embedded(table, decoder_inputs)
        return legacy_seq2seq.rnn_decoder(inputs, initial_state, cell, feed if feed_previous else None)


def embedding_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    with tf.compat.v1.variable_scope(scope or "embedding_rnn_seq2seq", dtype=dtype):
        _, state = _encode(_encoder_cell(cell), encoder_inputs, num_encoder_symbols, embedding_size)
        cell = _scoring(cell, num_decoder_symbols, output_projection)

        def decode(feeds: bool, trains: bool) -> Any:
            sizes = num_decoder_symbols, embedding_size
            return embedding_rnn_decoder(
                decoder_inputs, state, cell, *sizes, output_projection, feeds, trains
            )

        return _fed_or_not(feed_previous, decode)


def embedding_tied_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_decoder_symbols: int | None = None,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> Any:
    with tf.compat.v1.variable_scope(scope or "embedding_tied_rnn_seq2seq", dtype=dtype) as opened:
        table = tf.compat.v1.get_variable("embedding", [num_symbols, embedding_size])
        inputs = _embedded(table, encoder_inputs), _embedded(table, decoder_inputs)
        cell = _scoring(cell, num_decoder_symbols or num_symbols, output_projection)

        def decode(feeds: bool, trains: bool) -> Any:
            feed = _extract_argmax_and_embed(table, output_projection, trains) if feeds else None
            return tied_rnn_seq2seq(*inputs, cell, feed, opened.dtype)

        return _fed_or_not(feed_previous, decode)


def one2many_rnn_seq2seq(
    encoder_inputs: Any,
    decoder_inputs_dict: dict[Any, Any],
    enc_cell: Any,
    dec_cells_dict: dict[Any, Any],
    num_encoder_symbols: int,
    num_decoder_symbols_dict: dict[Any, int],
    embedding_size: int,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """One encoder, and a decoder for each name. The outputs and the states come by name."""

    def decoded(name: Any) -> Any:
        symbols = num_decoder_symbols_dict[name]
        given = decoder_inputs_dict[name], state, _scoring(dec_cells_dict[name], symbols, None)
        with tf.compat.v1.variable_scope(f"one2many_decoder_{name}"):
            return _fed_or_not(
                feed_previous,
                lambda feeds, _: embedding_rnn_decoder(*given, symbols, embedding_size, feed_previous=feeds),
            )

    outputs, states = {}, {}
    with tf.compat.v1.variable_scope(scope or "one2many_rnn_seq2seq", dtype=dtype):
        _, state = _encode(enc_cell, encoder_inputs, num_encoder_symbols, embedding_size)
        for name in decoder_inputs_dict:
            outputs[name], states[name] = decoded(name)
    return outputs, states


def attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: tf.Tensor,
    cell: Any,
    output_size: int | None = None,
    num_heads: int = 1,
    loop_function: Any = None,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    """Attends to `attention_states`, [batch, time, depth], and mixes the result into inputs and outputs."""

    def step(inputs: tf.Tensor, carried: Any) -> Any:
        state, contexts = carried
        mixed = rnn_base._linear([tf.cast(inputs, dtype), *contexts], rnn_base.width(inputs.shape), True)
        output, state = cell(mixed, state)
        contexts = [head(state) for head in heads]
        with tf.compat.v1.variable_scope("AttnOutputProjection"):
            size = output_size or cell.output_size
            return rnn_base._linear([tf.cast(output, dtype), *contexts], size, True), (state, contexts)

    with tf.compat.v1.variable_scope(scope or "attention_decoder", dtype=dtype) as opened:
        dtype = opened.dtype
        heads = [_Head(number, attention_states) for number in range(num_heads)]
        nothing = tf.zeros(
            [rnn.dimension(decoder_inputs[0], 0), rnn_base.width(attention_states.shape)], dtype
        )
        first = [head(initial_state) if initial_state_attention else nothing for head in heads]
        outputs, last = legacy_seq2seq.unroll(decoder_inputs, (initial_state, first), step, loop_function)
    return outputs, last[0]


def embedding_attention_decoder(
    decoder_inputs: Any,
    initial_state: Any,
    attention_states: tf.Tensor,
    cell: Any,
    num_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_size: int | None = None,
    output_projection: Any = None,
    feed_previous: bool = False,
    update_embedding_for_previous: bool = True,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    with tf.compat.v1.variable_scope(scope or "embedding_attention_decoder", dtype=dtype):
        table = tf.compat.v1.get_variable("embedding", [num_symbols, embedding_size])
        feed = _extract_argmax_and_embed(table, output_projection, update_embedding_for_previous)
        return attention_decoder(
            _embedded(table, decoder_inputs),
            initial_state,
            attention_states,
            cell,
            output_size,
            num_heads,
            feed if feed_previous else None,
            initial_state_attention=initial_state_attention,
        )


def embedding_attention_seq2seq(
    encoder_inputs: Any,
    decoder_inputs: Any,
    cell: Any,
    num_encoder_symbols: int,
    num_decoder_symbols: int,
    embedding_size: int,
    num_heads: int = 1,
    output_projection: Any = None,
    feed_previous: Any = False,
    dtype: Any = None,
    scope: Any = None,
    initial_state_attention: bool = False,
) -> Any:
    with tf.compat.v1.variable_scope(scope or "embedding_attention_seq2seq", dtype=dtype):
        encoded, state = _encode(_encoder_cell(cell), encoder_inputs, num_encoder_symbols, embedding_size)
        memory, cell = tf.stack(encoded, 1), _scoring(cell, num_decoder_symbols, output_projection)

        def decode(feeds: bool, trains: bool) -> Any:
            return embedding_attention_decoder(
                decoder_inputs,
                state,
                memory,
                cell,
                num_decoder_symbols,
                embedding_size,
                num_heads,
                output_projection=output_projection,
                feed_previous=feeds,
                update_embedding_for_previous=trains,
                initial_state_attention=initial_state_attention,
            )

        return _fed_or_not(feed_previous, decode)


class _Head:
    """Called with a decoder's state, it returns a weighted mean of the memory."""

    def __init__(self, number: int, memory: tf.Tensor) -> None:
        depth = rnn_base.width(memory.shape)
        kernel = tf.compat.v1.get_variable(f"AttnW_{number}", [1, 1, depth, depth])
        self._memory, self._keys = memory, tf.matmul(memory, kernel[0, 0])
        self._vector = tf.compat.v1.get_variable(f"AttnV_{number}", [depth])
        self._number, self._depth = number, depth
        self._query_layer: Any = None

    def __call__(self, state: Any) -> tf.Tensor:
        if self._query_layer is None:  # made only now, to have TF1's place among the variables
            with tf.compat.v1.variable_scope(f"Attention_{self._number}"):
                self._query_layer = rnn_base._Linear(state, self._depth, True)
        query = tf.cast(self._query_layer(state), self._keys.dtype)
        scores = tf.reduce_sum(self._vector * tf.tanh(self._keys + query[:, None]), 2)
        weights = tf.cast(tf.nn.softmax(tf.cast(scores, tf.float32)), scores.dtype)
        return tf.reduce_sum(weights[:, :, None] * self._memory, 1)


def _extract_argmax_and_embed(
    embedding: Any, output_projection: Any = None, update_embedding: bool = True
) -> Any:
    def feed(output: tf.Tensor, _: int) -> tf.Tensor:
        if output_projection is not None:
            output = tf.matmul(output, output_projection[0]) + output_projection[1]
        embedded = tf.compat.v1.nn.embedding_lookup(embedding, tf.argmax(output, 1))
        return embedded if update_embedding else tf.stop_gradient(embedded)

    return feed


def _fed_or_not(feed_previous: Any, decode: Any) -> Any:
    """`decode` takes whether to feed, and whether what is fed trains the embedding."""
    if not tf.is_tensor(feed_previous):
        return decode(feed_previous, True)

    def branch(feeds: bool) -> Any:
        with tf.compat.v1.variable_scope(tf.compat.v1.get_variable_scope(), reuse=None if feeds else True):
            return decode(feeds, False)

    return tf.cond(feed_previous, lambda: branch(True), lambda: branch(False))


def _encoder_cell(cell: Any) -> Any:
    """A cell that has been used cannot be copied, so each bucket gets the first copy."""
    if cell not in _ENCODER_CELLS:
        _ENCODER_CELLS[cell] = copy.deepcopy(cell)
    return _ENCODER_CELLS[cell]


def _encode(cell: Any, inputs: Any, symbols: int, size: int) -> Any:
    embedding_cell = rnn_wrappers.EmbeddingWrapper(cell, symbols, size)
    return tf.compat.v1.nn.static_rnn(embedding_cell, inputs, dtype=tf.compat.v1.get_variable_scope().dtype)


def _scoring(cell: Any, symbols: int, output_projection: Any) -> Any:
    return rnn_wrappers.OutputProjectionWrapper(cell, symbols) if output_projection is None else cell


def _embedded(table: Any, steps: Any) -> list[tf.Tensor]:
    return [tf.compat.v1.nn.embedding_lookup(table, ids) for ids in steps]
