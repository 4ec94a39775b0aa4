"""Small functions from several packages of `tf.contrib`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = [
    "alpha_dropout",
    "percentile",
    "reduce_sum_n",
    "sparsemax",
    "with_same_shape",
    "with_shape",
]

_SELU_FLOOR = -1.7580993408473766  # what SELU gives at minus infinity


def alpha_dropout(
    x: tf.Tensor, keep_prob: Any, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> tf.Tensor:
    """Dropout for SELU networks, which keeps a mean of 0 and a variance of 1."""
    with tf.name_scope(name or "alpha_dropout"):
        x = tf.convert_to_tensor(x)
        keep = tf.convert_to_tensor(keep_prob, x.dtype)
        draws = tf.random.uniform(
            tf.shape(x) if noise_shape is None else noise_shape, dtype=x.dtype, seed=seed
        )
        dropped = tf.where(draws >= 1 - keep, x, tf.constant(_SELU_FLOOR, x.dtype))
        mean, variance = _SELU_FLOOR * (1 - keep), keep + keep * (1 - keep) * _SELU_FLOOR**2
        return tf.ensure_shape((dropped - mean) / tf.sqrt(variance), x.shape)


def sparsemax(logits: tf.Tensor, name: str | None = None) -> tf.Tensor:
    """The nearest probability distribution to each row."""
    with tf.name_scope(name or "sparsemax"):
        logits = tf.convert_to_tensor(logits)
        ranked = tf.math.top_k(logits, tf.shape(logits)[1]).values
        thresholds = (tf.cumsum(ranked, 1) - 1) / tf.cumsum(tf.ones_like(ranked), 1)
        support = tf.reduce_sum(tf.cast(ranked > thresholds, tf.int32), 1, keepdims=True)
        return tf.nn.relu(logits - tf.gather(thresholds, tf.maximum(support - 1, 0), batch_dims=1))


def percentile(
    x: tf.Tensor,
    q: Any,
    axis: int | Sequence[int] | None = None,
    interpolation: str | None = None,
    keep_dims: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    """Always one of the values: the "nearest", "lower" or "higher" one."""
    rounding = {"nearest": tf.round, "lower": tf.math.ceil, "higher": tf.floor}[interpolation or "nearest"]
    with tf.name_scope(name or "percentile"):
        x = tf.convert_to_tensor(x)
        if axis is None:
            values = tf.reshape(x, [-1])
        else:
            reduced = [int(a) % x.shape.rank for a in np.ravel(tf.get_static_value(axis))]
            kept = [a for a in range(x.shape.rank) if a not in reduced]
            shape = [*(tf.shape(x)[a] for a in kept), -1]
            values = tf.reshape(tf.transpose(x, kept + reduced), shape)
        count = tf.shape(values)[-1]
        from_top = rounding(tf.cast(count - 1, tf.float64) * (1 - tf.cast(q, tf.float64) / 100))
        index = tf.clip_by_value(tf.cast(from_top, tf.int32), 0, count - 1)
        result = tf.math.top_k(values, count).values[..., index]
        like = tf.reduce_max(x, axis, keep_dims)
        return tf.ensure_shape(tf.reshape(result, tf.shape(like)), like.shape)


def reduce_sum_n(tensors: Sequence[tf.Tensor], name: str | None = None) -> tf.Tensor:
    """The sum of all their elements."""
    return tf.add_n([tf.reduce_sum(tensor) for tensor in tensors], name=name)


def with_shape(expected_shape: Any, tensor: tf.Tensor) -> tf.Tensor:
    """The tensor, checked to have that shape. One element counts as a scalar."""
    if not tf.is_tensor(expected_shape):
        return tf.ensure_shape(tensor, expected_shape) if len(expected_shape) else tf.reshape(tensor, [])
    shape = tf.shape(tensor)
    ranks = tf.debugging.assert_equal(tf.size(shape), tf.size(expected_shape))
    with tf.control_dependencies([ranks, tf.debugging.assert_equal(shape, expected_shape)]):
        return tf.identity(tensor)


def with_same_shape(expected_tensor: tf.Tensor, tensor: tf.Tensor) -> tf.Tensor:
    known = expected_tensor.shape
    return with_shape(known.as_list() if known.is_fully_defined() else tf.shape(expected_tensor), tensor)
