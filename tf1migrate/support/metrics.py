"""The metrics of `tf.metrics`, with their totals in the store. Each gives its value and its update."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import variables

__all__ = [
    "accuracy",
    "mean",
    "mean_absolute_error",
    "mean_squared_error",
    "precision",
    "recall",
    "root_mean_squared_error",
]

Metric = tuple[tf.Tensor, tf.Tensor]


def mean(values: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "mean"):
        values = tf.cast(values, tf.float32)
        weights = _like(values, weights)
        return _ratio(values * weights, weights)


def accuracy(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    labels, predictions = _aligned(labels, predictions)
    return mean(tf.equal(tf.cast(predictions, labels.dtype), labels), weights, name=name or "accuracy")


def mean_absolute_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    labels, predictions = _aligned(labels, predictions)
    return mean(tf.abs(predictions - labels), weights, name=name or "mean_absolute_error")


def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    labels, predictions = _aligned(labels, predictions)
    return mean(tf.math.squared_difference(labels, predictions), weights, name=name or "mean_squared_error")


def root_mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    value, update = mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return tf.sqrt(value), tf.sqrt(update)


def precision(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "precision"):
        labels, predictions = map(_positives, _aligned(labels, predictions))
        counted = predictions * _like(predictions, weights)
        return _ratio(labels * counted, counted)


def recall(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "recall"):
        labels, predictions = map(_positives, _aligned(labels, predictions))
        counted = labels * _like(labels, weights)
        return _ratio(predictions * counted, counted)


def _ratio(above: tf.Tensor, below: tf.Tensor) -> Metric:
    keys = [variables.GraphKeys.LOCAL_VARIABLES, variables.GraphKeys.METRIC_VARIABLES]
    total, count = (variables.Variable(0.0, False, keys, name=name) for name in ("total", "count"))
    value = tf.math.divide_no_nan(total, count, name="value")
    sums = total.assign_add(tf.reduce_sum(above)), count.assign_add(tf.reduce_sum(below))
    return value, tf.math.divide_no_nan(*sums, name="update_op")


def _positives(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.cast(values, tf.bool), tf.float32)


def _aligned(one: Any, other: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Both in one shape. Either may have had a last axis of size 1 that the other lacks."""
    one, other = tf.convert_to_tensor(one), tf.convert_to_tensor(other)
    if None in (one.shape.rank, other.shape.rank):
        return one, tf.reshape(other, tf.shape(one))
    if one.shape.rank == other.shape.rank + 1:
        one = tf.squeeze(one, -1)
    elif other.shape.rank == one.shape.rank + 1:
        other = tf.squeeze(other, -1)
    return one, other


def _like(values: tf.Tensor, weights: Any) -> tf.Tensor:
    """A weight for each value. The ranks may differ by a last axis of size 1."""
    weights = tf.cast(1.0 if weights is None else weights, tf.float32)
    shape = tf.concat([tf.shape(weights), tf.ones([tf.rank(values)], tf.int32)], 0)[: tf.rank(values)]
    return tf.broadcast_to(tf.reshape(weights, shape), tf.shape(values))
