"""The common distributions of `tf.contrib.distributions` that `tf.compat.v1.distributions` lacks."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["MultivariateNormalDiag", "OneHotCategorical"]

_v1 = tf.compat.v1.distributions


class _OverVectors(_v1.Distribution):  # type: ignore[name-defined]
    """Its events are the last axis of `like`, and its batch is the other axes."""

    def __init__(self, like: tf.Tensor, base: Any, name: str) -> None:
        self._like, self._base = like, base
        super().__init__(
            base.dtype, base.reparameterization_type, base.validate_args, base.allow_nan_stats, name=name
        )

    def _batch_shape(self) -> tf.TensorShape:
        return self._like.shape[:-1]

    def _batch_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._like)[:-1]

    def _event_shape(self) -> tf.TensorShape:
        return self._like.shape[-1:]

    def _event_shape_tensor(self) -> tf.Tensor:
        return tf.shape(self._like)[-1:]


class MultivariateNormalDiag(_OverVectors):
    """Independent normals, whose deviations are `scale_diag` plus the multiplier; 1 if neither is given."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        loc = tf.zeros_like(scale_diag) if loc is None else tf.convert_to_tensor(loc)
        scales = [] if scale_diag is None else [tf.convert_to_tensor(scale_diag, loc.dtype)]
        if scale_identity_multiplier is not None:
            scales.append(tf.convert_to_tensor(scale_identity_multiplier, loc.dtype)[..., None])
        ones = tf.ones([tf.compat.dimension_value(loc.shape[-1]) or tf.shape(loc)[-1]], loc.dtype)
        scale = ones * sum(scales) if scales else ones
        self.loc, self.scale = loc, tf.linalg.LinearOperatorDiag(scale)
        super().__init__(loc + scale, _v1.Normal(loc, tf.abs(scale), validate_args, allow_nan_stats), name)

    def _sample_n(self, n: int, seed: int | None = None) -> tf.Tensor:
        return self._base.sample(n, seed)

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(self._base.log_prob(value), -1)

    def _entropy(self) -> tf.Tensor:
        return tf.reduce_sum(self._base.entropy(), -1)

    def _mean(self) -> tf.Tensor:
        return self._base.mean()

    _mode = _mean

    def _stddev(self) -> tf.Tensor:
        return self._base.scale

    def _covariance(self) -> tf.Tensor:
        return tf.linalg.diag(tf.square(self._base.scale))


class OneHotCategorical(_OverVectors):
    """A choice among classes, as a vector with a single 1."""

    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: tf.DType = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "OneHotCategorical",
    ) -> None:
        base = _v1.Categorical(logits, probs, dtype, validate_args, allow_nan_stats)
        self.logits, self.probs, self.event_size = base.logits, base.probs, base.event_size
        super().__init__(base.logits, base, name)

    def _one_hot(self, classes: tf.Tensor) -> tf.Tensor:
        return tf.one_hot(tf.cast(classes, tf.int32), self.event_size, dtype=self.dtype)

    def _sample_n(self, n: int, seed: int | None = None) -> tf.Tensor:
        return self._one_hot(self._base.sample(n, seed))

    def _log_prob(self, value: tf.Tensor) -> tf.Tensor:
        weights = tf.stop_gradient(tf.cast(value, self.logits.dtype))
        return tf.reduce_sum(tf.math.multiply_no_nan(tf.nn.log_softmax(self.logits), weights), -1)

    def _entropy(self) -> tf.Tensor:
        return self._base.entropy()

    def _mode(self) -> tf.Tensor:
        return self._one_hot(tf.argmax(self.logits, -1))


@_v1.RegisterKL(MultivariateNormalDiag, MultivariateNormalDiag)
def _between_normals(a: Any, b: Any, name: str | None = None) -> tf.Tensor:
    return tf.reduce_sum(_v1.kl_divergence(a._base, b._base), -1, name=name)


@_v1.RegisterKL(OneHotCategorical, OneHotCategorical)
def _between_choices(a: Any, b: Any, name: str | None = None) -> tf.Tensor:
    return _v1.kl_divergence(a._base, b._base, name=name)
