"""The operations on beams of `tf.contrib.seq2seq`. Ids have the shape [time, batch, beam]."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["gather_tree", "gather_tree_from_array", "tile_batch"]


def tile_batch(t: Any, multiplier: Any, name: str | None = None) -> Any:
    """Repeats each row of each tensor in a structure: a, b becomes a, a, b, b."""

    def repeated(rows: Any) -> tf.Tensor:
        rows = tf.convert_to_tensor(rows)
        tiled = tf.tile(rows[:, None], [1, multiplier] + [1] * (rows.shape.rank - 1))
        shape = tf.concat([[tf.shape(rows)[0] * multiplier], tf.shape(rows)[1:]], 0)
        static = tf.TensorShape([tiled.shape[:2].num_elements()]).concatenate(rows.shape[1:])
        return tf.ensure_shape(tf.reshape(tiled, shape), static)

    with tf.name_scope(name or "tile_batch"):
        return tf.nest.map_structure(repeated, t)


def gather_tree(
    step_ids: Any, parent_ids: Any, max_sequence_lengths: Any, end_token: Any, name: str | None = None
) -> tf.Tensor:
    """The ids along each beam's path. All is `end_token` after the first one, and past each length."""
    step_ids = tf.convert_to_tensor(step_ids)
    ids = tf.gather(step_ids, _paths(parent_ids, max_sequence_lengths), batch_dims=2)
    has_ended = tf.cumsum(tf.cast(tf.equal(ids, end_token), tf.int32), exclusive=True) > 0
    goes_on = _is_within(ids, max_sequence_lengths)[:, :, None] & ~has_ended
    return tf.ensure_shape(tf.where(goes_on, ids, end_token), step_ids.shape, name)


def gather_tree_from_array(t: tf.Tensor, parent_ids: tf.Tensor, sequence_length: tf.Tensor) -> tf.Tensor:
    """Orders values that were kept at each step, such as alignments, by the final beams."""
    paths = _paths(parent_ids, tf.reduce_max(sequence_length, 1))
    paths = tf.where(_is_within(paths, sequence_length), paths, tf.range(tf.shape(paths)[2]))
    by_beam = tf.reshape(t, tf.concat([tf.shape(paths), [-1]], 0))
    return tf.reshape(tf.gather(by_beam, paths, batch_dims=2), tf.shape(t))


def _paths(parent_ids: Any, lengths: Any) -> tf.Tensor:
    """For each step, which beam each final beam was then."""
    parents = tf.ensure_shape(tf.convert_to_tensor(parent_ids, tf.int32), [None] * 3)
    unmoved = tf.zeros_like(parents[0]) + tf.range(tf.shape(parents)[2])
    parents = tf.where(_is_within(parents, lengths)[:, :, None], parents, unmoved)
    before = tf.scan(
        lambda beams, step: tf.ensure_shape(tf.gather(step, beams, batch_dims=1), unmoved.shape),
        parents,
        unmoved,
        reverse=True,
    )
    return tf.concat([before[1:], unmoved[None]], 0)


def _is_within(steps: tf.Tensor, lengths: Any) -> tf.Tensor:
    """A mask with time as its first axis, and then the axes of `lengths`."""
    lengths = tf.cast(lengths, tf.int32)
    times = tf.range(tf.shape(steps)[0])
    return tf.reshape(times, [-1] + [1] * (lengths.shape.rank or 1)) < lengths
