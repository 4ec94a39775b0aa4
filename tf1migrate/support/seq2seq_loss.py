"""The weighted cross-entropy of `tf.contrib.seq2seq`."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["sequence_loss"]


def sequence_loss(
    logits: tf.Tensor,
    targets: tf.Tensor,
    weights: tf.Tensor,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """Takes [batch, time] losses. An average is over the weights; a sum is over how many are not zero."""
    averaged = [
        axis for axis, wanted in enumerate([average_across_batch, average_across_timesteps]) if wanted
    ]
    summed = [axis for axis, wanted in enumerate([sum_over_batch, sum_over_timesteps]) if wanted]
    if set(averaged) & set(summed):
        raise ValueError("an axis cannot be both averaged and summed; set its average_across_* to False")
    loss_function = softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits
    with tf.name_scope(name or "sequence_loss"):
        shape = tf.shape(logits)
        losses = loss_function(labels=tf.reshape(targets, [-1]), logits=tf.reshape(logits, [-1, shape[2]]))
        losses = tf.reshape(losses * tf.reshape(weights, [-1]), shape[:2])
        if averaged:
            return tf.math.divide_no_nan(tf.reduce_sum(losses, averaged), tf.reduce_sum(weights, averaged))
        if summed:
            count = tf.math.count_nonzero(weights, summed, dtype=losses.dtype)
            return tf.math.divide_no_nan(tf.reduce_sum(losses, summed), count)
        return losses
