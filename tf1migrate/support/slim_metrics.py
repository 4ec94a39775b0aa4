"""The streaming metrics of slim and `tf.contrib.metrics`. They take the predictions first."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import confusion_metrics, metrics, variables
from .metrics import Metric
from .metrics import mean as streaming_mean
from .metrics import mean_tensor as streaming_mean_tensor

__all__ = [
    "accuracy",
    "aggregate_metric_map",
    "aggregate_metrics",
    "streaming_accuracy",
    "streaming_auc",
    "streaming_mean",
    "streaming_mean_absolute_error",
    "streaming_mean_iou",
    "streaming_mean_squared_error",
    "streaming_mean_tensor",
    "streaming_pearson_correlation",
    "streaming_precision",
    "streaming_recall",
    "streaming_recall_at_k",
    "streaming_root_mean_squared_error",
]


def streaming_accuracy(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.accuracy(labels, predictions, weights, name=name)


def streaming_precision(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.precision(labels, predictions, weights, name=name)


def streaming_recall(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.recall(labels, predictions, weights, name=name)


def streaming_mean_absolute_error(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.mean_absolute_error(labels, predictions, weights, name=name)


def streaming_mean_squared_error(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.mean_squared_error(labels, predictions, weights, name=name)


def streaming_root_mean_squared_error(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.root_mean_squared_error(labels, predictions, weights, name=name)


def streaming_auc(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    *,
    curve: str = "ROC",
    name: str | None = None,
) -> Metric:
    return confusion_metrics.auc(labels, predictions, weights, num_thresholds, curve=curve, name=name)


def streaming_mean_iou(
    predictions: Any, labels: Any, num_classes: int, weights: Any = None, *, name: str | None = None
) -> Metric:
    return confusion_metrics.mean_iou(labels, predictions, num_classes, weights, name=name)


def streaming_recall_at_k(
    predictions: Any, labels: Any, k: int, weights: Any = None, *, name: str | None = None
) -> Metric:
    return metrics.mean(tf.math.in_top_k(labels, predictions, k), weights, name=name or f"recall_at_{k}")


def streaming_pearson_correlation(
    predictions: Any, labels: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    def correlation(sums: tf.Tensor) -> tf.Tensor:
        _, x, y, xx, yy, xy = tf.unstack(sums / sums[0])
        return tf.cast((xy - x * y) / tf.sqrt((xx - x * x) * (yy - y * y)), tf.float32)

    with variables.variable_scope(name, "pearson_r"):
        x, y = (tf.cast(values, tf.float64) for values in metrics.aligned(predictions, labels))
        weights = tf.cast(metrics.weights_of(x, weights), tf.float64)
        sums = [tf.reduce_sum(weights * term) for term in (1, x, y, x * x, y * y, x * y)]
        return metrics.totalled(correlation, sums=tf.stack(sums))


def accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> tf.Tensor:
    """Of one batch."""
    with tf.name_scope(name or "accuracy"):
        hits = tf.cast(tf.equal(predictions, labels), tf.float32)
        weights = tf.ones_like(hits) * (1.0 if weights is None else weights)
        return tf.reduce_sum(hits * weights) / tf.reduce_sum(weights)


def aggregate_metrics(*value_update_tuples: Metric) -> tuple[list[tf.Tensor], list[tf.Tensor]]:
    return [value for value, _ in value_update_tuples], [update for _, update in value_update_tuples]


def aggregate_metric_map(names_to_tuples: dict[str, Metric]) -> tuple[dict[str, Any], dict[str, Any]]:
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values)), dict(zip(names_to_tuples, updates))
