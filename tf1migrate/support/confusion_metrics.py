"""The metrics of `tf.metrics` that count hits and misses by threshold or by class."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from . import variables
from .metrics import Metric, aligned, totalled, weights_of

__all__ = ["auc", "mean_iou", "mean_per_class_accuracy", "precision_at_thresholds", "recall_at_thresholds"]

_MARGIN = 1e-7  # TF1's, round the outer thresholds and under ratios
_CURVE_EPSILON = 1e-6
_HEIGHTS = {"minoring": tf.minimum, "majoring": tf.maximum}


def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    *,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> Metric:
    def area(tp: tf.Tensor, fn: tf.Tensor, tn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
        if (curve, summation_method) == ("PR", "careful_interpolation"):
            return _interpolated_area(tp, fn, fp)
        recall = (tp + _CURVE_EPSILON) / (tp + fn + _CURVE_EPSILON)
        x, y = {
            "ROC": (fp / (fp + tn + _CURVE_EPSILON), recall),
            "PR": (recall, (tp + _CURVE_EPSILON) / (tp + fp + _CURVE_EPSILON)),
        }[curve]
        height = _HEIGHTS.get(summation_method, lambda left, right: (left + right) / 2)
        return tf.reduce_sum((x[:-1] - x[1:]) * height(y[:-1], y[1:]))

    if thresholds is None:
        thresholds = [step / (num_thresholds - 1) for step in range(1, num_thresholds - 1)]
    with variables.variable_scope(name, "auc"):
        return totalled(
            area, **_counts(labels, predictions, [-_MARGIN, *sorted(thresholds), 1 + _MARGIN], weights)
        )


def precision_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    *,
    name: str | None = None,
) -> Metric:
    with variables.variable_scope(name, "precision_at_thresholds"):
        counts = _counts(labels, predictions, thresholds, weights)
        return totalled(_share, **{key: counts[key] for key in ("true_positives", "false_positives")})


def recall_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    *,
    name: str | None = None,
) -> Metric:
    with variables.variable_scope(name, "recall_at_thresholds"):
        counts = _counts(labels, predictions, thresholds, weights)
        return totalled(_share, **{key: counts[key] for key in ("true_positives", "false_negatives")})


def mean_iou(
    labels: Any, predictions: Any, num_classes: int, weights: Any = None, *, name: str | None = None
) -> Metric:
    """The update gives the confusion matrix."""
    with variables.variable_scope(name, "mean_iou"):
        labels, predictions = (tf.reshape(values, [-1]) for values in (labels, predictions))
        weights = weights_of(labels, None if weights is None else tf.reshape(weights, [-1]))
        cells = tf.cast(labels, tf.int64) * num_classes + tf.cast(predictions, tf.int64)
        counts = tf.scatter_nd(cells[:, None], tf.cast(weights, tf.float64), [num_classes**2])
        matrix, update = totalled(tf.identity, total_confusion_matrix=tf.reshape(counts, [num_classes] * 2))
        matrix = tf.cast(matrix, tf.float32)
        common = tf.linalg.diag_part(matrix)
        unions = tf.reduce_sum(matrix, 0) + tf.reduce_sum(matrix, 1) - common
        classes = tf.math.count_nonzero(unions, dtype=tf.float32)
        return tf.math.divide_no_nan(tf.reduce_sum(tf.math.divide_no_nan(common, unions)), classes), update


def mean_per_class_accuracy(
    labels: Any, predictions: Any, num_classes: int, weights: Any = None, *, name: str | None = None
) -> Metric:
    """The update gives the accuracy of each class."""
    with variables.variable_scope(name, "mean_accuracy"):
        labels, predictions = (
            tf.cast(tf.reshape(values, [-1]), tf.int64) for values in (labels, predictions)
        )
        weights = weights_of(labels, None if weights is None else tf.reshape(weights, [-1]))
        hits = weights * tf.cast(tf.equal(labels, predictions), tf.float32)
        seen, right = (tf.scatter_nd(labels[:, None], amounts, [num_classes]) for amounts in (weights, hits))
        each, update = totalled(
            lambda total, count: tf.math.divide_no_nan(count, total), total=seen, count=right
        )
        return tf.reduce_mean(each), update


def _counts(labels: Any, predictions: Any, thresholds: Sequence[float], weights: Any) -> dict[str, tf.Tensor]:
    labels, predictions = aligned(tf.cast(labels, tf.bool), tf.cast(predictions, tf.float32))
    weights = tf.reshape(weights_of(predictions, weights), [-1])
    true = tf.reshape(labels, [-1])
    above = tf.reshape(predictions, [-1]) > tf.constant(thresholds, tf.float32)[:, None]
    cases = {
        "true_positives": true & above,
        "false_negatives": true & ~above,
        "true_negatives": ~true & ~above,
        "false_positives": ~true & above,
    }
    return {name: tf.reduce_sum(tf.cast(fits, tf.float32) * weights, 1) for name, fits in cases.items()}


def _share(hits: tf.Tensor, misses: tf.Tensor) -> tf.Tensor:
    return hits / (_MARGIN + hits + misses)


def _interpolated_area(tp: tf.Tensor, fn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
    """The integral of precision, if hits and false alarms both grow linearly between two thresholds."""
    gained, more, fewer = tp[:-1] - tp[1:], (tp + fp)[:-1], (tp + fp)[1:]
    slope = tf.math.divide_no_nan(gained, more - fewer)
    growth = tf.math.log(tf.where(fewer > 0, tf.math.divide_no_nan(more, fewer), 1))
    pieces = slope * (gained + (tp[1:] - slope * fewer) * growth)
    return tf.reduce_sum(tf.math.divide_no_nan(pieces, (tp + fn)[1:]))
