"""The metrics of `tf.metrics`, with their totals in the store. Each gives its value and its update."""

from __future__ import annotations

from functools import partial
from typing import Any, Callable

import tensorflow as tf

from . import store, variables

__all__ = [
    "accuracy",
    "false_negatives",
    "false_positives",
    "mean",
    "mean_absolute_error",
    "mean_squared_error",
    "mean_tensor",
    "precision",
    "recall",
    "root_mean_squared_error",
    "true_negatives",
    "true_positives",
]

Metric = tuple[tf.Tensor, tf.Tensor]


def mean(values: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "mean"):
        values = tf.cast(values, tf.float32)
        weights = weights_of(values, weights)
        return totalled(
            tf.math.divide_no_nan, total=tf.reduce_sum(values * weights), count=tf.reduce_sum(weights)
        )


def mean_tensor(values: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "mean"):
        values = tf.cast(values, tf.float32)
        weights = weights_of(values, weights)
        return totalled(tf.math.divide_no_nan, total_tensor=values * weights, count_tensor=weights)


def accuracy(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    labels, predictions = aligned(labels, predictions)
    return mean(tf.equal(tf.cast(predictions, labels.dtype), labels), weights, name=name or "accuracy")


def mean_absolute_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    labels, predictions = aligned(labels, predictions)
    return mean(tf.abs(predictions - labels), weights, name=name or "mean_absolute_error")


def mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    labels, predictions = aligned(labels, predictions)
    return mean(tf.math.squared_difference(labels, predictions), weights, name=name or "mean_squared_error")


def root_mean_squared_error(
    labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None
) -> Metric:
    value, update = mean_squared_error(labels, predictions, weights, name=name or "root_mean_squared_error")
    return tf.sqrt(value), tf.sqrt(update)


def true_positives(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    return _count(labels, predictions, weights, (True, True), name, "true_positives")


def false_positives(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    return _count(labels, predictions, weights, (False, True), name, "false_positives")


def true_negatives(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    return _count(labels, predictions, weights, (False, False), name, "true_negatives")


def false_negatives(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    return _count(labels, predictions, weights, (True, False), name, "false_negatives")


def precision(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "precision"):
        return _share(
            true_positives(labels, predictions, weights), false_positives(labels, predictions, weights)
        )


def recall(labels: Any, predictions: Any, weights: Any = None, *, name: str | None = None) -> Metric:
    with variables.variable_scope(name, "recall"):
        return _share(
            true_positives(labels, predictions, weights), false_negatives(labels, predictions, weights)
        )


def _count(
    labels: Any, predictions: Any, weights: Any, case: tuple[bool, bool], name: str | None, default: str
) -> Metric:
    with variables.variable_scope(name, default):
        labels, predictions = (tf.cast(values, tf.bool) for values in aligned(labels, predictions))
        fits = tf.cast(tf.equal(labels, case[0]) & tf.equal(predictions, case[1]), tf.float32)
        return totalled(tf.identity, count=tf.reduce_sum(fits * weights_of(fits, weights)))


def _share(hits: Metric, misses: Metric) -> Metric:
    value, update = (tf.math.divide_no_nan(hit, hit + miss) for hit, miss in zip(hits, misses))
    return value, update


def totalled(result: Callable[..., tf.Tensor], **amounts: tf.Tensor) -> Metric:
    """`result` of the totals as they stand, and of the totals once these amounts are added."""
    keys = [variables.GraphKeys.LOCAL_VARIABLES, variables.GraphKeys.METRIC_VARIABLES]
    totals = [
        variables.Variable(partial(tf.zeros, amount.shape, amount.dtype), False, keys, name=name)
        for name, amount in amounts.items()
    ]
    value = tf.identity(result(*map(tf.identity, totals)), name="value")
    with tf.control_dependencies(
        [tf.group(*store.operations(amounts))]
    ):  # a count may not depend on the data
        updated = [total.assign_add(amount) for total, amount in zip(totals, amounts.values())]
    return value, tf.identity(result(*updated), name="update_op")


def aligned(one: Any, other: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Both in one shape. Either may have had a last axis of size 1 that the other lacks."""
    one, other = tf.convert_to_tensor(one), tf.convert_to_tensor(other)
    if None in (one.shape.rank, other.shape.rank):
        return one, tf.reshape(other, tf.shape(one))
    if one.shape.rank == other.shape.rank + 1:
        one = tf.squeeze(one, -1)
    elif other.shape.rank == one.shape.rank + 1:
        other = tf.squeeze(other, -1)
    return one, other


def weights_of(values: tf.Tensor, weights: Any) -> tf.Tensor:
    """A weight for each value. The ranks may differ by a last axis of size 1."""
    weights = tf.cast(1.0 if weights is None else weights, tf.float32)
    shape = tf.concat([tf.shape(weights), tf.ones([tf.rank(values)], tf.int32)], 0)[: tf.rank(values)]
    return tf.ensure_shape(tf.broadcast_to(tf.reshape(weights, shape), tf.shape(values)), values.shape)
