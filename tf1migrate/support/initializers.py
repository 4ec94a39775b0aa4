"""Initializers that draw afresh for each variable, with TF1's defaults."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = [
    "constant_initializer",
    "glorot_normal_initializer",
    "glorot_uniform_initializer",
    "he_normal",
    "he_uniform",
    "lecun_normal",
    "lecun_uniform",
    "ones_initializer",
    "orthogonal_initializer",
    "random_normal_initializer",
    "random_uniform_initializer",
    "truncated_normal_initializer",
    "uniform_unit_scaling_initializer",
    "variance_scaling_initializer",
    "zeros_initializer",
]

_TRUNCATED_STDDEV = 0.87962566103423978  # of a unit normal that is cut at two deviations


class Initializer:
    """A class, so that `get_variable` takes one that is given without its brackets."""

    def __init__(self, dtype: tf.DType = tf.float32) -> None:
        self.dtype = dtype

    def __call__(self, shape: Any, dtype: tf.DType = None, partition_info: None = None) -> tf.Tensor:
        return self.values(shape, tf.as_dtype(dtype or self.dtype))

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        raise NotImplementedError


class zeros_initializer(Initializer):
    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        return tf.zeros(shape, dtype)


class ones_initializer(Initializer):
    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        return tf.ones(shape, dtype)


class constant_initializer(Initializer):
    """If there are too few values, the last is repeated."""

    def __init__(self, value: Any = 0, dtype: tf.DType = tf.float32) -> None:
        super().__init__(dtype)
        self.value = value.copy() if isinstance(value, np.ndarray) else value  # it may be read again later

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        given = np.ravel(self.value) if np.size(self.value) else np.zeros(1)
        padded = np.pad(given, (0, tf.TensorShape(shape).num_elements() - given.size), "edge")
        return tf.constant(padded.astype(dtype.as_numpy_dtype), dtype, shape)


class random_uniform_initializer(Initializer):
    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: tf.DType = tf.float32
    ) -> None:
        super().__init__(dtype)
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        return _draw("uniform", shape, self.seed, minval=self.minval, maxval=self.maxval, dtype=dtype)


class random_normal_initializer(Initializer):
    kind = "normal"

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: tf.DType = tf.float32
    ) -> None:
        super().__init__(dtype)
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        return _draw(self.kind, shape, self.seed, mean=self.mean, stddev=self.stddev, dtype=dtype)


class truncated_normal_initializer(random_normal_initializer):
    kind = "truncated_normal"


class variance_scaling_initializer(Initializer):
    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: tf.DType = tf.float32,
    ) -> None:
        super().__init__(dtype)
        self.scale, self.mode, self.distribution, self.seed = scale, mode, distribution.lower(), seed

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        sizes = list(shape) if len(shape) > 1 else 2 * (list(shape) or [1])
        fan_in, fan_out = (size * math.prod(sizes[:-2]) for size in sizes[-2:])
        fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[self.mode]
        stddev = math.sqrt(self.scale / max(1, fan))
        if self.distribution == "uniform":
            limit = math.sqrt(3) * stddev
            return _draw("uniform", shape, self.seed, minval=-limit, maxval=limit, dtype=dtype)
        if self.distribution == "untruncated_normal":
            return _draw("normal", shape, self.seed, stddev=stddev, dtype=dtype)
        return _draw("truncated_normal", shape, self.seed, stddev=stddev / _TRUNCATED_STDDEV, dtype=dtype)


class glorot_uniform_initializer(variance_scaling_initializer):
    def __init__(self, seed: int | None = None, dtype: tf.DType = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal_initializer(variance_scaling_initializer):
    def __init__(self, seed: int | None = None, dtype: tf.DType = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


class uniform_unit_scaling_initializer(Initializer):
    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: tf.DType = tf.float32) -> None:
        super().__init__(dtype)
        self.factor, self.seed = factor, seed

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        limit = self.factor * math.sqrt(3 / max(1, math.prod(shape[:-1])))
        return _draw("uniform", shape, self.seed, minval=-limit, maxval=limit, dtype=dtype)


class orthogonal_initializer(Initializer):
    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: tf.DType = tf.float32) -> None:
        super().__init__(dtype)
        self.gain, self.seed = gain, seed

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        rows, columns = math.prod(shape[:-1]), shape[-1]
        q, r = tf.linalg.qr(_draw("normal", [max(rows, columns), min(rows, columns)], self.seed, dtype=dtype))
        q *= tf.sign(tf.linalg.diag_part(r))
        return self.gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)


class identity(Initializer):
    def __init__(self, gain: float = 1.0, dtype: tf.DType = tf.float32) -> None:
        super().__init__(dtype)
        self.gain = gain

    def values(self, shape: Any, dtype: tf.DType) -> tf.Tensor:
        rows, columns = shape
        return self.gain * tf.eye(rows, columns, dtype=dtype)


def he_normal(seed: int | None = None) -> Initializer:
    return variance_scaling_initializer(2.0, seed=seed)


def he_uniform(seed: int | None = None) -> Initializer:
    return variance_scaling_initializer(2.0, distribution="uniform", seed=seed)


def lecun_normal(seed: int | None = None) -> Initializer:
    return variance_scaling_initializer(seed=seed)


def lecun_uniform(seed: int | None = None) -> Initializer:
    return variance_scaling_initializer(distribution="uniform", seed=seed)


def contrib_variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: tf.DType = tf.float32,
) -> Initializer:
    """Contrib made up for the truncation with a rough 1.3."""
    scale = factor if uniform else factor * 1.3 * _TRUNCATED_STDDEV**2
    return variance_scaling_initializer(scale, mode.lower(), "uniform" if uniform else "normal", seed, dtype)


def xavier_initializer(uniform: bool = True, seed: int | None = None, dtype: tf.DType = tf.float32) -> Any:
    return contrib_variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


def named(name: str) -> Initializer:
    """The one that a layer takes this string for. They are Keras's names, with its narrower defaults."""
    normal, uniform = random_normal_initializer(0, 0.05), random_uniform_initializer(-0.05, 0.05)
    return {
        "zeros": zeros_initializer(),
        "ones": ones_initializer(),
        "constant": constant_initializer(),
        "normal": normal,
        "randomnormal": normal,
        "uniform": uniform,
        "randomuniform": uniform,
        "truncatednormal": truncated_normal_initializer(0, 0.05),
        "variancescaling": variance_scaling_initializer(),
        "orthogonal": orthogonal_initializer(),
        "glorotnormal": glorot_normal_initializer(),
        "glorotuniform": glorot_uniform_initializer(),
        "henormal": he_normal(),
        "heuniform": he_uniform(),
        "lecunnormal": lecun_normal(),
        "lecununiform": lecun_uniform(),
    }[{"zero": "zeros", "one": "ones"}.get(name, name).lower().replace("_", "")]


def _draw(kind: str, shape: Any, seed: int | None, **settings: Any) -> tf.Tensor:
    """As in TF1, all variables of one shape and one seed start alike."""
    if seed is None:
        return getattr(tf.random, kind)(shape, **settings)
    return getattr(tf.random, f"stateless_{kind}")(shape, [int(seed) % 2**31, 0], **settings)
