"""The losses of slim and `tf.contrib.losses`. They take the outputs first, and weights go by leading axes."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import losses
from .losses import Reduction, add_loss, get_losses, get_regularization_losses, get_total_loss

__all__ = [
    "absolute_difference",
    "add_loss",
    "compute_weighted_loss",
    "get_losses",
    "get_regularization_losses",
    "get_total_loss",
    "log_loss",
    "mean_squared_error",
    "sigmoid_cross_entropy",
    "softmax_cross_entropy",
    "sparse_softmax_cross_entropy",
]

_EACH: dict[str, Any] = {"loss_collection": None, "reduction": Reduction.NONE}
_weighted = losses.compute_weighted_loss


def compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: str | None = None) -> tf.Tensor:
    losses, weights = tf.convert_to_tensor(losses), tf.convert_to_tensor(weights)
    if weights.shape.rank > losses.shape.rank:
        weights = tf.squeeze(weights, -1)
    while 0 < weights.shape.rank < losses.shape.rank:
        weights = tf.expand_dims(weights, -1)
    return _weighted(losses, weights, scope)


def absolute_difference(
    predictions: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    with tf.name_scope(scope or "absolute_difference") as name:
        return compute_weighted_loss(losses.absolute_difference(labels, predictions, **_EACH), weights, name)


def mean_squared_error(
    predictions: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    with tf.name_scope(scope or "mean_squared_error") as name:
        return compute_weighted_loss(losses.mean_squared_error(labels, predictions, **_EACH), weights, name)


def log_loss(
    predictions: Any, labels: Any, weights: Any = 1.0, epsilon: float = 1e-7, scope: str | None = None
) -> tf.Tensor:
    with tf.name_scope(scope or "log_loss") as name:
        return compute_weighted_loss(
            losses.log_loss(labels, predictions, 1.0, epsilon, **_EACH), weights, name
        )


def sigmoid_cross_entropy(
    logits: Any,
    multi_class_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> tf.Tensor:
    with tf.name_scope(scope or "sigmoid_cross_entropy_loss") as name:
        each = losses.sigmoid_cross_entropy(multi_class_labels, logits, 1.0, label_smoothing, **_EACH)
        return compute_weighted_loss(each, weights, name)


def softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> tf.Tensor:
    with tf.name_scope(scope or "softmax_cross_entropy_loss") as name:
        each = losses.softmax_cross_entropy(onehot_labels, logits, 1.0, label_smoothing, **_EACH)
        return compute_weighted_loss(each, weights, name)


def sparse_softmax_cross_entropy(
    logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    with tf.name_scope(scope or "sparse_softmax_cross_entropy_loss") as name:
        return compute_weighted_loss(
            losses.sparse_softmax_cross_entropy(labels, logits, **_EACH), weights, name
        )
