"""The learning-rate decays of `tf.train`, as tensors of the step."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

__all__ = [
    "cosine_decay",
    "cosine_decay_restarts",
    "exponential_decay",
    "inverse_time_decay",
    "natural_exp_decay",
    "piecewise_constant",
    "polynomial_decay",
]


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


def natural_exp_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    _, factor = _floats(learning_rate, decay_rate)
    return exponential_decay(learning_rate, global_step, decay_steps, tf.exp(-factor), staircase, name)


def inverse_time_decay(
    learning_rate: Any,
    global_step: Any,
    decay_steps: Any,
    decay_rate: Any,
    staircase: bool = False,
    name: str | None = None,
) -> tf.Tensor:
    rate, step, steps, factor = _floats(learning_rate, global_step, decay_steps, decay_rate)
    return tf.divide(rate, 1 + factor * (tf.floor(step / steps) if staircase else step / steps), name=name)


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


def cosine_decay_restarts(
    learning_rate: Any,
    global_step: Any,
    first_decay_steps: Any,
    t_mul: Any = 2.0,
    m_mul: Any = 1.0,
    alpha: Any = 0.0,
    name: str | None = None,
) -> tf.Tensor:
    """Each period is `t_mul` times as long as the one before, and starts `m_mul` times as high."""
    rate, step, steps, longer, lower, alpha = _floats(
        learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
    )
    done, is_even = step / steps, tf.equal(longer, 1)
    restarts = tf.floor(tf.where(is_even, done, tf.math.log(1 - done * (1 - longer)) / tf.math.log(longer)))
    start = tf.where(is_even, restarts, (1 - longer**restarts) / (1 - longer))
    left = lower**restarts * (1 + tf.cos(math.pi * (done - start) / longer**restarts)) / 2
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
