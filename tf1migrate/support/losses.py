"""The losses of `tf.losses`. Each joins a collection, from which `get_total_loss` adds them up."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import variables
from .variables import GraphKeys

__all__ = [
    "Reduction",
    "absolute_difference",
    "add_loss",
    "compute_weighted_loss",
    "cosine_distance",
    "get_losses",
    "get_regularization_loss",
    "get_regularization_losses",
    "get_total_loss",
    "hinge_loss",
    "huber_loss",
    "log_loss",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]


class Reduction:
    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def add_loss(loss: tf.Tensor, loss_collection: Any = GraphKeys.LOSSES) -> None:
    if loss_collection:
        variables.add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: Any = GraphKeys.LOSSES) -> list[tf.Tensor]:
    return variables.get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[tf.Tensor]:
    return variables.get_collection(GraphKeys.REGULARIZATION_LOSSES, scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> tf.Tensor:
    penalties = get_regularization_losses(scope)
    return tf.add_n(penalties, name=name) if penalties else tf.constant(0.0)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> tf.Tensor:
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return tf.add_n(get_losses(scope) + penalties, name=name)


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "weighted_loss"):
        losses, weights = tf.convert_to_tensor(losses), tf.cast(weights, tf.float32)
        loss = tf.multiply(tf.cast(losses, tf.float32), weights)
        if reduction != Reduction.NONE:
            loss = tf.reduce_sum(loss)
        if reduction not in (Reduction.NONE, Reduction.SUM):
            counted = {
                Reduction.MEAN: weights,
                Reduction.SUM_BY_NONZERO_WEIGHTS: tf.cast(tf.not_equal(weights, 0), tf.float32),
                Reduction.SUM_OVER_BATCH_SIZE: 1.0,
            }[reduction]
            count = tf.reduce_sum(tf.ones_like(losses, tf.float32) * counted)
            loss = tf.math.divide_no_nan(loss, count, name="value")
        loss = tf.cast(loss, losses.dtype)
    add_loss(loss, loss_collection)
    return loss


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "absolute_difference") as name:
        labels, predictions = _alike(labels, predictions)
        losses = tf.abs(predictions - labels)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "mean_squared_error") as name:
        labels, predictions = _alike(labels, predictions)
        losses = tf.math.squared_difference(predictions, labels)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "huber_loss") as name:
        labels, predictions = _alike(labels, predictions)
        error = tf.abs(predictions - labels)
        near = tf.minimum(error, delta)
        losses = 0.5 * near * near + delta * (error - near)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "log_loss") as name:
        labels, predictions = _alike(labels, predictions)
        hits, misses = tf.math.log(predictions + epsilon), tf.math.log(1 - predictions + epsilon)
        losses = -labels * hits - (1 - labels) * misses
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "hinge_loss") as name:
        labels, logits = _alike(labels, logits)
        losses = tf.nn.relu(1 - (2 * labels - 1) * logits)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: int | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope or "cosine_distance_loss") as name:
        labels, predictions = _alike(labels, predictions)
        losses = 1 - tf.reduce_sum(predictions * labels, [dim if axis is None else axis], keepdims=True)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "sigmoid_cross_entropy_loss") as name:
        labels, logits = _alike(multi_class_labels, logits, None)
        labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
        losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "softmax_cross_entropy_loss") as name:
        labels, logits = _alike(onehot_labels, logits, None)
        classes = tf.cast(tf.shape(labels)[-1], labels.dtype)
        labels = tf.stop_gradient(labels * (1 - label_smoothing) + label_smoothing / classes)
        losses = tf.nn.softmax_cross_entropy_with_logits(labels, logits)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: Any = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    with tf.name_scope(scope or "sparse_softmax_cross_entropy_loss") as name:
        labels, logits, weights = map(tf.convert_to_tensor, (labels, logits, weights))
        if labels.shape.rank is not None and logits.shape.rank == labels.shape.rank + 2:
            logits = tf.squeeze(logits, -1)
        rows = tf.shape(logits)[:-1]
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, rows), logits)
        if weights.shape.rank and weights.shape.rank == logits.shape.rank:
            weights = tf.squeeze(weights, -1)
        return compute_weighted_loss(losses, weights, name, loss_collection, reduction)


def _alike(labels: Any, outputs: Any, dtype: tf.DType = tf.float32) -> tuple[tf.Tensor, tf.Tensor]:
    """Both in that dtype, or else in that of the outputs. Their shapes must agree."""
    outputs = tf.convert_to_tensor(outputs) if dtype is None else tf.cast(outputs, dtype)
    labels = tf.cast(labels, outputs.dtype)
    outputs.shape.assert_is_compatible_with(labels.shape)
    return labels, outputs
