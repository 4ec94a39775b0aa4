"""The plain decoder and the losses of `tf.contrib.legacy_seq2seq`. A sequence is a list of steps."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import tensorflow as tf

__all__ = ["model_with_buckets", "rnn_decoder", "sequence_loss", "sequence_loss_by_example"]


def rnn_decoder(
    decoder_inputs: Iterable[tf.Tensor],
    initial_state: Any,
    cell: Any,
    loop_function: Any = None,
    scope: Any = None,
) -> tuple[list[tf.Tensor], Any]:
    """`loop_function(output, step)`, if given, makes each input after the first from the last output."""
    with tf.compat.v1.variable_scope(scope or "rnn_decoder"):
        return unroll(decoder_inputs, initial_state, cell, loop_function)


def unroll(inputs: Iterable[tf.Tensor], state: Any, step: Any, loop_function: Any) -> tuple[list[Any], Any]:
    outputs: list[tf.Tensor] = []
    for time, given in enumerate(inputs):
        if time:
            tf.compat.v1.get_variable_scope().reuse_variables()
        if time and loop_function is not None:
            with tf.compat.v1.variable_scope("loop_function"):
                given = loop_function(outputs[-1], time)
        output, state = step(given, state)
        outputs.append(output)
    return outputs, state


def sequence_loss_by_example(
    logits: Sequence[tf.Tensor],
    targets: Sequence[tf.Tensor],
    weights: Sequence[tf.Tensor],
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The weighted cross-entropy of each row of the batch."""
    if not len(logits) == len(targets) == len(weights):
        raise ValueError(f"{len(logits)} logits, {len(targets)} targets and {len(weights)} weights differ")
    with tf.name_scope(name or "sequence_loss_by_example"):
        steps = zip(logits, targets, weights)
        total = tf.add_n(
            [_loss(softmax_loss_function, scores, ids) * weight for scores, ids, weight in steps]
        )
        return total / (tf.add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits: Sequence[tf.Tensor],
    targets: Sequence[tf.Tensor],
    weights: Sequence[tf.Tensor],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(name or "sequence_loss"):
        losses = sequence_loss_by_example(
            logits, targets, weights, average_across_timesteps, softmax_loss_function
        )
        total = tf.reduce_sum(losses)
        return total / tf.cast(tf.shape(targets[0])[0], total.dtype) if average_across_batch else total


def model_with_buckets(
    encoder_inputs: Sequence[tf.Tensor],
    decoder_inputs: Sequence[tf.Tensor],
    targets: Sequence[tf.Tensor],
    weights: Sequence[tf.Tensor],
    buckets: Sequence[tuple[int, int]],
    seq2seq: Any,
    softmax_loss_function: Any = None,
    per_example_loss: bool = False,
    name: str | None = None,
) -> tuple[list[Any], list[tf.Tensor]]:
    """Builds `seq2seq` for each pair of lengths, over the same variables. Returns outputs and losses."""
    if len(encoder_inputs) < buckets[-1][0] or min(len(targets), len(weights)) < buckets[-1][1]:
        raise ValueError(f"the inputs, targets or weights are too short for the bucket {buckets[-1]}")
    loss: Any = sequence_loss_by_example if per_example_loss else sequence_loss
    outputs: list[Any] = []
    losses = []
    with tf.name_scope(name or "model_with_buckets"):
        for read, written in buckets:
            with tf.compat.v1.variable_scope(tf.compat.v1.get_variable_scope(), reuse=bool(outputs) or None):
                outputs.append(seq2seq(encoder_inputs[:read], decoder_inputs[:written])[0])
                steps = outputs[-1], targets[:written], weights[:written]
                losses.append(loss(*steps, softmax_loss_function=softmax_loss_function))
    return outputs, losses


def _loss(function: Any, logits: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
    if function is None:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, [-1]), logits)
    # Early releases passed the two by position, and changed their order: only `labels` tells which it is.
    names = list(inspect.signature(function).parameters)
    if "logits" not in names and "labels" in names[:2] and not inspect.getfullargspec(function).varkw:
        return function(labels, logits) if names[0] == "labels" else function(logits, labels)
    return function(labels=labels, logits=logits)
