"""The functions of `tf.nn` that run a cell over a sequence, with its variables in the store.

Past the length of a row, its outputs are zero and its state stays as it is.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from . import rnn_cell, variables

__all__ = ["bidirectional_dynamic_rnn", "dynamic_rnn", "static_bidirectional_rnn", "static_rnn"]


def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """`inputs` is [batch, time, ...], unless `time_major`. Returns the outputs and the last state."""

    def step(time: tf.Tensor, written: list[tf.TensorArray], state: Any) -> Any:
        rnn_cell.draw_apart()
        given = tf.nest.pack_sequence_as(inputs, [array.read(time) for array in unstacked])
        output, next_state = cell(given, state)
        if lengths is not None:
            output, next_state = _within(time < lengths, output, next_state, state)
        written = [array.write(time, leaf) for array, leaf in zip(written, tf.nest.flatten(output))]
        return time + 1, written, next_state

    with variables.variable_scope(scope or "rnn"):
        leaves = [tf.convert_to_tensor(leaf) for leaf in tf.nest.flatten(inputs)]
        leaves = leaves if time_major else [_swapped(leaf) for leaf in leaves]
        steps, known = tf.shape(leaves[0])[0], leaves[0].shape[:2]
        start = _first_state(cell, initial_state, known[1] or tf.shape(leaves[0])[1], dtype)
        lengths = None if sequence_length is None else tf.cast(sequence_length, tf.int32)
        # Even if all rows are empty, one step runs, to give the outputs a shape.
        end = steps if lengths is None else tf.minimum(steps, tf.maximum(tf.reduce_max(lengths), 1))
        unstacked = [tf.TensorArray(x.dtype, steps, element_shape=x.shape[1:]).unstack(x) for x in leaves]
        shapes = [known.concatenate(_static_shape(size)) for size in tf.nest.flatten(cell.output_size)]
        dtype = dtype or tf.nest.flatten(start)[0].dtype
        _, arrays, last = tf.while_loop(
            lambda time, *_: time < end,
            step,
            (0, [tf.TensorArray(dtype, steps, element_shape=shape[1:]) for shape in shapes], start),
            parallel_iterations=parallel_iterations or 32,
            swap_memory=swap_memory,
            maximum_iterations=steps,
        )
        outputs = [tf.ensure_shape(array.stack(), shape) for array, shape in zip(arrays, shapes)]
        outputs = outputs if time_major else [_swapped(output) for output in outputs]
    return tf.nest.pack_sequence_as(cell.output_size, outputs), last


def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: Any = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """Returns the outputs and the last states, each as a pair of forward and backward."""

    def run(name: str, cell: Any, given: Any, start: Any) -> tuple[Any, Any]:
        with variables.variable_scope(name) as opened:
            options = dtype, parallel_iterations, swap_memory, time_major, opened
            return dynamic_rnn(cell, given, sequence_length, start, *options)

    def backwards(sequences: Any) -> Any:
        return tf.nest.map_structure(lambda x: _reversed(x, sequence_length, time_major), sequences)

    with variables.variable_scope(scope or "bidirectional_rnn"):
        forward, last_fw = run("fw", cell_fw, inputs, initial_state_fw)
        backward, last_bw = run("bw", cell_bw, backwards(inputs), initial_state_bw)
    return (forward, backwards(backward)), (last_fw, last_bw)


def static_rnn(
    cell: Any,
    inputs: Sequence[Any],
    initial_state: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any]:
    """`inputs` and the outputs have one item for each step."""
    if not tf.nest.is_nested(inputs) or not inputs:
        raise ValueError("inputs must be a list with one item for each step")
    outputs = []
    with variables.variable_scope(scope or "rnn") as opened:
        first = tf.nest.flatten(inputs)[0]
        state = _first_state(cell, initial_state, first.shape[0] or tf.shape(first)[0], dtype)
        lengths = None if sequence_length is None else tf.cast(sequence_length, tf.int32)
        for time, given in enumerate(inputs):
            if time:
                opened.reuse_variables()
            output, next_state = cell(given, state)
            if lengths is not None:
                output, next_state = _within(time < lengths, output, next_state, state, may_be_over=True)
            outputs.append(output)
            state = next_state
    return outputs, state


def static_bidirectional_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Sequence[Any],
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    sequence_length: Any = None,
    scope: Any = None,
) -> tuple[list[Any], Any, Any]:
    """Returns the outputs of both directions side by side, and the last state of each."""

    def run(name: str, cell: Any, given: Sequence[Any], start: Any) -> tuple[list[Any], Any]:
        with variables.variable_scope(name) as opened:
            return static_rnn(cell, given, start, dtype, sequence_length, opened)

    def backwards(steps: Sequence[Any]) -> list[Any]:
        if sequence_length is None:
            return list(steps)[::-1]
        sequences = zip(*map(tf.nest.flatten, steps))
        turned = [tf.unstack(_reversed(tf.stack(leaves), sequence_length, True)) for leaves in sequences]
        return [tf.nest.pack_sequence_as(steps[0], leaves) for leaves in zip(*turned)]

    with variables.variable_scope(scope or "bidirectional_rnn"):
        forward, last_fw = run("fw", cell_fw, inputs, initial_state_fw)
        backward, last_bw = run("bw", cell_bw, backwards(inputs), initial_state_bw)
    outputs = tf.nest.map_structure(lambda *both: tf.concat(both, 1), forward, backwards(backward))
    return outputs, last_fw, last_bw


def embedding_lookup(params: Any, ids: tf.Tensor) -> tf.Tensor:
    """As in TF1, the ids of a list of shards are dealt out in turn."""
    if isinstance(params, (list, tuple)):
        rows = [tf.range(tf.shape(shard)[0]) * len(params) + number for number, shard in enumerate(params)]
        params = tf.dynamic_stitch(rows, params)
    return tf.nn.embedding_lookup(params, ids)


def _first_state(cell: Any, given: Any, batch_size: Any, dtype: Any) -> Any:
    if given is not None:
        return given
    if dtype is None:
        raise ValueError("without an initial_state, give a dtype")
    if hasattr(cell, "get_initial_state"):
        return cell.get_initial_state(inputs=None, batch_size=batch_size, dtype=dtype)
    return cell.zero_state(batch_size, dtype)


def _within(goes_on: tf.Tensor, output: Any, state: Any, earlier: Any, may_be_over: bool = False) -> Any:
    """The output and the state of a step, given which rows it counts for."""

    def pick(new: Any, old: Any) -> Any:
        if isinstance(new, tf.TensorArray) or new.shape.rank == 0:  # all rows share it
            return tf.cond(tf.reduce_any(goes_on), lambda: new, lambda: old) if may_be_over else new
        picked = tf.raw_ops.Select(condition=goes_on, x=new, y=old)
        picked.set_shape(new.shape)
        return picked

    return (
        tf.nest.map_structure(lambda new: pick(new, tf.zeros_like(new)), output),
        tf.nest.pack_sequence_as(earlier, list(map(pick, tf.nest.flatten(state), tf.nest.flatten(earlier)))),
    )


def _reversed(sequences: tf.Tensor, lengths: Any, time_major: bool) -> tf.Tensor:
    time_axis = 0 if time_major else 1
    if lengths is None:
        return tf.reverse(sequences, [time_axis])
    return tf.reverse_sequence(sequences, lengths, seq_axis=time_axis, batch_axis=1 - time_axis)


def _swapped(tensor: tf.Tensor) -> tf.Tensor:
    return tf.transpose(tensor, [1, 0, *range(2, tensor.shape.rank)])


def _static_shape(size: Any) -> tf.TensorShape:
    return rnn_cell.zeros(1, size, tf.float32).shape[1:] if tf.is_tensor(size) else tf.TensorShape(size)
