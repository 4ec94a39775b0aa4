# Written by tf1migrate. Once edited, this file is never overwritten. Digest: c4801a931642
"""A linear-chain conditional random field, as in `tf.contrib.crf`.

Scores have the shape [batch, time, tags], and `transition_params[i, j]` scores tag i followed by tag j.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

__all__ = [
    "crf_binary_score",
    "crf_decode",
    "crf_log_likelihood",
    "crf_log_norm",
    "crf_multitag_sequence_score",
    "crf_sequence_score",
    "crf_unary_score",
    "viterbi_decode",
]


def crf_log_likelihood(
    inputs: tf.Tensor,
    tag_indices: tf.Tensor,
    sequence_lengths: tf.Tensor,
    transition_params: tf.Tensor = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the log-likelihood of each sequence, and the transition scores."""
    if transition_params is None:
        tags = int(inputs.shape[2])
        transition_params = tf.compat.v1.get_variable("transitions", [tags, tags])
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_sequence_score(
    inputs: tf.Tensor, tag_indices: tf.Tensor, sequence_lengths: tf.Tensor, transition_params: tf.Tensor
) -> tf.Tensor:
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def crf_multitag_sequence_score(
    inputs: tf.Tensor, tag_bitmap: tf.Tensor, sequence_lengths: tf.Tensor, transition_params: tf.Tensor
) -> tf.Tensor:
    allowed = tf.where(tag_bitmap, inputs, -np.inf)
    # With a single step, TF1 scored even an empty sequence.
    lengths = tf.where(tf.equal(tf.shape(inputs)[1], 1), 1, tf.cast(sequence_lengths, tf.int32))
    return crf_log_norm(allowed, lengths, transition_params)


def crf_unary_score(tag_indices: tf.Tensor, sequence_lengths: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
    return _sum_within(tf.gather(inputs, tag_indices, batch_dims=2), sequence_lengths)


def crf_binary_score(
    tag_indices: tf.Tensor, sequence_lengths: tf.Tensor, transition_params: tf.Tensor
) -> tf.Tensor:
    tags = tf.convert_to_tensor(tag_indices)
    pairs = tags[:, :-1] * tf.shape(transition_params, out_type=tags.dtype)[0] + tags[:, 1:]
    scores = tf.gather(tf.reshape(transition_params, [-1]), pairs)
    return _sum_within(scores, tf.convert_to_tensor(sequence_lengths) - 1)


def crf_log_norm(inputs: tf.Tensor, sequence_lengths: tf.Tensor, transition_params: tf.Tensor) -> tf.Tensor:
    """The log of the summed scores of all tag sequences; 0 for an empty sequence."""
    steps, lengths = tf.transpose(inputs, [1, 0, 2]), tf.cast(sequence_lengths, tf.int32)

    def advance(totals: tf.Tensor, step: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        time, scores = step
        extended = scores + tf.reduce_logsumexp(totals[:, :, None] + transition_params, 1)
        counts = tf.logical_and(time > 0, time < lengths)[:, None]
        return tf.ensure_shape(tf.where(counts, extended, totals), steps.shape[1:])

    totals = tf.scan(advance, (tf.range(tf.shape(steps)[0]), steps), steps[0])[-1]
    return tf.where(lengths > 0, tf.reduce_logsumexp(totals, 1), 0.0)


def crf_decode(
    potentials: tf.Tensor, transition_params: tf.Tensor, sequence_length: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the best tags, with zeros past each length, and their score."""
    steps, lengths = tf.transpose(potentials, [1, 0, 2]), tf.cast(sequence_length, tf.int32)
    times = tf.range(tf.shape(steps)[0])
    same_tag = tf.zeros_like(steps[0], tf.int32) + tf.range(tf.shape(steps)[2])

    def forward(state: tuple[tf.Tensor, tf.Tensor], time: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        paths = state[0][:, :, None] + transition_params
        counts = tf.logical_and(time > 0, time < lengths)[:, None]
        best = tf.where(counts, tf.gather(steps, time) + tf.reduce_max(paths, 1), state[0])
        earlier = tf.where(counts, tf.argmax(paths, 1, output_type=tf.int32), same_tag)
        return tf.ensure_shape(best, steps.shape[1:]), tf.ensure_shape(earlier, same_tag.shape)

    scores, pointers = tf.scan(forward, times, (steps[0], same_tag))
    last = tf.argmax(scores[-1], 1, output_type=tf.int32)
    before = tf.scan(
        lambda tags, back: tf.ensure_shape(tf.gather(back, tags, batch_dims=1), last.shape),
        pointers,
        last,
        reverse=True,
    )
    tags = tf.transpose(tf.concat([before[1:], last[None]], 0))
    tags *= tf.sequence_mask(tf.maximum(lengths, 1), tf.size(times), tf.int32)
    return tf.ensure_shape(tags, steps.shape[1::-1]), tf.reduce_max(scores[-1], 1)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """The best tags of one sequence and their score, in NumPy."""
    best, pointers = score[0], []
    for step in score[1:]:
        paths = best[:, None] + transition_params
        best = (step + paths.max(0)).astype(score.dtype)
        pointers.append(paths.argmax(0))
    tags = [int(best.argmax())]
    for back in reversed(pointers):
        tags.append(int(back[tags[-1]]))
    return tags[::-1], best.max()


def _sum_within(scores: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(scores * tf.sequence_mask(lengths, tf.shape(scores)[1], scores.dtype), 1)
