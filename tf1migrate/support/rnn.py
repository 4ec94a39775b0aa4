"""Stacks of bidirectional RNNs, as in `tf.contrib.rnn`, and what the other sequence modules share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

__all__ = [
    "best_effort_input_batch_size",
    "stack_bidirectional_dynamic_rnn",
    "stack_bidirectional_rnn",
    "transpose_batch_time",
]


def stack_bidirectional_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: Sequence[tf.Tensor],
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
    """Each layer reads both directions of the layer below. `inputs` has one tensor for each step."""
    states = []
    with tf.compat.v1.variable_scope(scope or "stack_bidirectional_rnn"):
        for name, cells, starts in _layers(cells_fw, cells_bw, initial_states_fw, initial_states_bw):
            with tf.compat.v1.variable_scope(name) as layer_scope:
                inputs, *ends = tf.compat.v1.nn.static_bidirectional_rnn(
                    *cells, inputs, *starts, dtype, sequence_length, layer_scope
                )
            states.append(ends)
    forward, backward = zip(*states)
    return inputs, forward, backward


def stack_bidirectional_dynamic_rnn(
    cells_fw: Sequence[Any],
    cells_bw: Sequence[Any],
    inputs: tf.Tensor,
    initial_states_fw: Any = None,
    initial_states_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    parallel_iterations: int | None = None,
    time_major: bool = False,
    scope: Any = None,
    swap_memory: bool = False,
) -> tuple[tf.Tensor, tuple[Any, ...], tuple[Any, ...]]:
    """Each layer reads both directions of the layer below."""
    states = []
    with tf.compat.v1.variable_scope(scope or "stack_bidirectional_rnn"):
        for name, cells, starts in _layers(cells_fw, cells_bw, initial_states_fw, initial_states_bw):
            with tf.compat.v1.variable_scope(name):
                both, ends = tf.compat.v1.nn.bidirectional_dynamic_rnn(
                    *cells,
                    inputs,
                    sequence_length,
                    *starts,
                    dtype=dtype,
                    parallel_iterations=parallel_iterations,
                    swap_memory=swap_memory,
                    time_major=time_major,
                )
                inputs = tf.concat(both, 2)
            states.append(ends)
    forward, backward = zip(*states)
    return inputs, forward, backward


def transpose_batch_time(x: tf.Tensor) -> tf.Tensor:
    """Swaps the first two axes, if there are two."""
    rank = x.shape.rank
    if rank is None:
        return tf.transpose(x, tf.concat([[1, 0], tf.range(2, tf.rank(x))], 0))
    return tf.transpose(x, [1, 0, *range(2, rank)]) if rank >= 2 else x


def best_effort_input_batch_size(flat_input: Sequence[tf.Tensor]) -> Any:
    """The batch size of time-major inputs, as a number if any of them has it in its shape."""
    sizes = [dimension(tensor, 1) for tensor in flat_input]
    return next((size for size in sizes if isinstance(size, int)), sizes[0])


def dimension(tensor: tf.Tensor, axis: int) -> Any:
    """A number where the shape has one, or else a tensor."""
    size = tf.compat.dimension_value(tensor.shape[axis])
    return tf.shape(tensor)[axis] if size is None else size


def _layers(
    cells_fw: Sequence[Any], cells_bw: Sequence[Any], starts_fw: Any, starts_bw: Any
) -> Iterator[tuple[str, tuple[Any, Any], tuple[Any, Any]]]:
    count = len(cells_fw)
    starts_fw, starts_bw = ([None] * count if given is None else given for given in (starts_fw, starts_bw))
    if not 0 < count == len(cells_bw) == len(starts_fw) == len(starts_bw):
        raise ValueError("both directions need one cell for each layer, and one initial state if any")
    for i in range(count):
        yield f"cell_{i}", (cells_fw[i], cells_bw[i]), (starts_fw[i], starts_bw[i])
