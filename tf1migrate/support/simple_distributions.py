"""The common distributions of `tf.distributions` and of contrib, which TF2 leaves to another package."""

from __future__ import annotations

import math
from typing import Any

import tensorflow as tf

__all__ = [
    "Bernoulli",
    "Categorical",
    "MultivariateNormalDiag",
    "Normal",
    "OneHotCategorical",
    "kl_divergence",
]

_LOG_ROOT_TAU = 0.5 * math.log(math.tau)


def kl_divergence(distribution_a: Any, distribution_b: Any, *, name: str | None = None) -> tf.Tensor:
    return distribution_a.kl_divergence(distribution_b, name)


class _Distribution:
    """`_template` has the shape of its batch."""

    event_shape = tf.TensorShape([])
    _template: tf.Tensor

    @property
    def batch_shape(self) -> tf.TensorShape:
        return self._template.shape

    def batch_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._template)

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str | None = None) -> tf.Tensor:
        counts = tf.reshape(tf.cast(sample_shape, tf.int32), [-1])
        drawn = self._draw(tf.reduce_prod(counts), seed)
        drawn = tf.reshape(drawn, tf.concat([counts, self.batch_shape_tensor()], 0), name=name)
        known = tf.get_static_value(counts)
        drawn.set_shape(None if known is None else tf.TensorShape(known).concatenate(self.batch_shape))
        return drawn

    def prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.exp(self.log_prob(value), name=name)

    def cross_entropy(self, other: Any, name: str | None = None) -> tf.Tensor:
        return tf.add(self.entropy(), self.kl_divergence(other), name=name)

    def _draw(self, count: tf.Tensor, seed: int | None) -> tf.Tensor:
        raise NotImplementedError

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def entropy(self, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def kl_divergence(self, other: Any, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError


class Normal(_Distribution):
    def __init__(self, loc: Any, scale: Any, *, allow_nan_stats: bool = True, name: str = "Normal") -> None:
        """None of its statistics can be undefined, so `allow_nan_stats` changes nothing."""
        self.loc, self.scale = tf.convert_to_tensor(loc), tf.convert_to_tensor(scale)
        self.dtype, self.name, self.allow_nan_stats = self.scale.dtype, name, allow_nan_stats
        self._template = tf.ones_like(self.loc + self.scale)

    def _draw(self, count: tf.Tensor, seed: int | None) -> tf.Tensor:
        shape = tf.concat([[count], self.batch_shape_tensor()], 0)
        return tf.random.normal(shape, dtype=self.dtype, seed=seed) * self.scale + self.loc

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        height = _LOG_ROOT_TAU + tf.math.log(self.scale)
        return tf.subtract(-0.5 * tf.square(self._standard(value)), height, name=name)

    def cdf(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.multiply(tf.math.erfc(-self._standard(value) / math.sqrt(2)), 0.5, name=name)

    def survival_function(self, value: Any, name: str | None = None) -> tf.Tensor:
        return self.cdf(2 * self.loc - value, name)

    def quantile(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.add(self.loc, self.scale * tf.math.ndtri(tf.cast(value, self.dtype)), name=name)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return tf.add(tf.math.log(self.stddev()), 0.5 + _LOG_ROOT_TAU, name=name)

    def mean(self, name: str | None = None) -> tf.Tensor:
        return tf.multiply(self.loc, self._template, name=name)

    mode = mean

    def stddev(self, name: str | None = None) -> tf.Tensor:
        return tf.multiply(self.scale, self._template, name=name)

    def variance(self, name: str | None = None) -> tf.Tensor:
        return tf.square(self.stddev(), name=name)

    def kl_divergence(self, other: Normal, name: str | None = None) -> tf.Tensor:
        ratio = tf.square(self.scale / other.scale)
        return tf.multiply(
            tf.square(other._standard(self.loc)) + ratio - 1 - tf.math.log(ratio), 0.5, name=name
        )

    def _standard(self, value: Any) -> tf.Tensor:
        return (value - self.loc) / self.scale


class Categorical(_Distribution):
    def __init__(
        self, logits: Any = None, probs: Any = None, dtype: tf.DType = tf.int32, *, name: str = "Categorical"
    ) -> None:
        self.logits = tf.math.log(probs) if logits is None else tf.convert_to_tensor(logits)
        self.probs = tf.nn.softmax(self.logits) if probs is None else tf.convert_to_tensor(probs)
        self.dtype, self.name, self.event_size = dtype, name, tf.shape(self.logits)[-1]
        self._template = self.logits[..., 0]

    def _draw(self, count: tf.Tensor, seed: int | None) -> tf.Tensor:
        rows = tf.reshape(self.logits, [-1, self.event_size])
        return tf.cast(tf.transpose(tf.random.categorical(rows, count, seed=seed)), self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        classes = tf.cast(value, tf.int32) * tf.ones_like(self._template, tf.int32)
        logits = self.logits * tf.ones_like(classes, self.logits.dtype)[..., None]
        return tf.negative(tf.nn.sparse_softmax_cross_entropy_with_logits(classes, logits), name=name)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(-tf.nn.log_softmax(self.logits) * self.probs, -1, name=name)

    def mode(self, name: str | None = None) -> tf.Tensor:
        return tf.cast(tf.argmax(self.logits, -1), self.dtype, name=name)

    def kl_divergence(self, other: Categorical, name: str | None = None) -> tf.Tensor:
        gap = tf.nn.log_softmax(self.logits) - tf.nn.log_softmax(other.logits)
        return tf.reduce_sum(tf.nn.softmax(self.logits) * gap, -1, name=name)


class Bernoulli(_Distribution):
    def __init__(
        self, logits: Any = None, probs: Any = None, dtype: tf.DType = tf.int32, *, name: str = "Bernoulli"
    ) -> None:
        self.probs = tf.sigmoid(logits) if probs is None else tf.convert_to_tensor(probs)
        odds = tf.math.log(self.probs) - tf.math.log1p(-self.probs) if logits is None else logits
        self.logits = self._template = tf.convert_to_tensor(odds)
        self.dtype, self.name = dtype, name

    def _draw(self, count: tf.Tensor, seed: int | None) -> tf.Tensor:
        shape = tf.concat([[count], self.batch_shape_tensor()], 0)
        return tf.cast(tf.random.uniform(shape, dtype=self.probs.dtype, seed=seed) < self.probs, self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        events = tf.cast(value, self.logits.dtype) * tf.ones_like(self.logits)
        misses = tf.nn.sigmoid_cross_entropy_with_logits(events, self.logits * tf.ones_like(events))
        return tf.negative(misses, name=name)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return tf.add(self.logits * tf.sigmoid(-self.logits), tf.nn.softplus(-self.logits), name=name)

    def mean(self, name: str | None = None) -> tf.Tensor:
        return tf.identity(self.probs, name=name)

    def variance(self, name: str | None = None) -> tf.Tensor:
        return tf.multiply(self.probs, 1 - self.probs, name=name)

    def stddev(self, name: str | None = None) -> tf.Tensor:
        return tf.sqrt(self.variance(), name=name)

    def mode(self, name: str | None = None) -> tf.Tensor:
        return tf.cast(self.probs > 0.5, self.dtype, name=name)

    def kl_divergence(self, other: Bernoulli, name: str | None = None) -> tf.Tensor:
        sides = ((self.logits, other.logits), (-self.logits, -other.logits))
        gaps = [tf.sigmoid(own) * (tf.nn.softplus(-theirs) - tf.nn.softplus(-own)) for own, theirs in sides]
        return tf.add(*gaps, name=name)


class MultivariateNormalDiag(_Distribution):
    """Independent normals along the last axis."""

    def __init__(self, loc: Any, scale_diag: Any = None, *, name: str = "MultivariateNormalDiag") -> None:
        self.loc = tf.convert_to_tensor(loc)
        scale = (
            tf.ones_like(self.loc) if scale_diag is None else tf.convert_to_tensor(scale_diag, self.loc.dtype)
        )
        self._each, self.scale = Normal(self.loc, tf.abs(scale)), tf.linalg.LinearOperatorDiag(scale)
        self._template, self.event_shape = self._each._template[..., 0], self._each.batch_shape[-1:]
        self.dtype, self.name = self.loc.dtype, name

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str | None = None) -> tf.Tensor:
        return self._each.sample(sample_shape, seed, name)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._each.log_prob(value), -1, name=name)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._each.entropy(), -1, name=name)

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self._each.mean(name)

    mode = mean

    def stddev(self, name: str | None = None) -> tf.Tensor:
        return self._each.stddev(name)

    def variance(self, name: str | None = None) -> tf.Tensor:
        return self._each.variance(name)

    def covariance(self, name: str | None = None) -> tf.Tensor:
        return tf.linalg.diag(self.variance(), name=name or "covariance")

    def kl_divergence(self, other: MultivariateNormalDiag, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._each.kl_divergence(other._each), -1, name=name)


class OneHotCategorical(Categorical):
    """A choice among classes, as a vector with a single 1."""

    @property
    def event_shape(self) -> tf.TensorShape:
        return self.logits.shape[-1:]

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str | None = None) -> tf.Tensor:
        return self._one_hot(super().sample(sample_shape, seed), name)

    def mode(self, name: str | None = None) -> tf.Tensor:
        return self._one_hot(super().mode(), name)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        weights = tf.stop_gradient(tf.cast(value, self.logits.dtype))
        return tf.reduce_sum(tf.math.multiply_no_nan(tf.nn.log_softmax(self.logits), weights), -1, name=name)

    def _one_hot(self, classes: tf.Tensor, name: str | None) -> tf.Tensor:
        depth = tf.compat.dimension_value(self.event_shape[0]) or self.event_size
        return tf.one_hot(tf.cast(classes, tf.int32), depth, dtype=self.dtype, name=name)
