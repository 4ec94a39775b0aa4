"""The learning-rate decays of `tf.train`, as tensors of the step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

__all__ = ["cosine_decay", "exponential_decay", "piecewise_constant", "polynomial_decay"]


def exponential_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    rate, step, steps, factor = _floats(learning_rate, global_step, decay_steps, decay_rate)
    return tf.multiply(rate, factor ** (tf.floor(step / steps) if staircase else step / steps), name=name)


def polynomial_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    end_learning_rate: Any = 0.0001,
    power: Any = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    rate, step, steps, end, power = _floats(learning_rate, global_step, decay_steps, end_learning_rate, power)
    done = (
        step / (steps * tf.maximum(tf.math.ceil(step / steps), 1))
        if cycle
        else tf.minimum(step, steps) / steps
    )
    return tf.add((rate - end) * (1 - done) ** power, end, name=name)


def cosine_decay(
    learning_rate: Any, global_step: Any, decay_steps: Any, alpha: Any = 0.0, name: str | None = None
) -> tf.Tensor:
    rate, step, steps, alpha = _floats(learning_rate, global_step, decay_steps, alpha)
    left = (1 + tf.cos(math.pi * (tf.minimum(step, steps) / steps))) / 2
    return tf.multiply(rate, (1 - alpha) * left + alpha, name=name)


def piecewise_constant(
    x: Any, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> tf.Tensor:
    x = tf.convert_to_tensor(x)
    passed = tf.math.count_nonzero([x > tf.cast(boundary, x.dtype) for boundary in boundaries])
    return tf.gather(tf.stack(list(values)), passed, name=name)


def _floats(learning_rate: Any, *others: Any) -> list[tf.Tensor]:
    rate = tf.convert_to_tensor(learning_rate)
    return [rate, *(tf.cast(other, rate.dtype) for other in others)]
