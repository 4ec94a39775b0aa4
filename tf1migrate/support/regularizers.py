"""The regularizers of slim and `tf.contrib.layers`. The L2 penalty is half of what Keras gives."""

from __future__ import annotations

from typing import Any, Callable, Optional

import tensorflow as tf

from . import variables
from .variables import GraphKeys

__all__ = [
    "apply_regularization",
    "l1_l2_regularizer",
    "l1_regularizer",
    "l2_regularizer",
    "no_regularizer",
    "sum_regularizer",
]

Regularizer = Callable[[tf.Tensor], Optional[tf.Tensor]]


def no_regularizer(_: tf.Tensor) -> None:
    return None


def l1_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _scaled(scale, lambda weights: tf.reduce_sum(tf.abs(weights)), scope or "l1_regularizer")


def l2_regularizer(scale: Any, scope: str | None = None) -> Regularizer:
    return _scaled(scale, tf.nn.l2_loss, scope or "l2_regularizer")


def l1_l2_regularizer(scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None) -> Any:
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)], scope or "l1_l2_regularizer")


def sum_regularizer(regularizer_list: list[Any], scope: str | None = None) -> Regularizer | None:
    given = [regularizer for regularizer in regularizer_list if regularizer is not None]

    def penalty(weights: tf.Tensor) -> tf.Tensor | None:
        parts = [part for regularizer in given if (part := regularizer(weights)) is not None]
        return tf.add_n(parts, name=scope or "sum_regularizer") if parts else None

    return penalty if given else None


def apply_regularization(regularizer: Regularizer, weights_list: Any = None) -> tf.Tensor:
    """The sum of the penalties, which also joins the regularization losses."""
    penalties = map(regularizer, weights_list or variables.get_collection(GraphKeys.WEIGHTS))
    parts = [tf.constant(0.0) if penalty is None else penalty for penalty in penalties]
    total = tf.add_n(parts, name="get_regularization_penalty")
    variables.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, total)
    return total


def _scaled(scale: Any, size: Callable[[tf.Tensor], tf.Tensor], name: str) -> Regularizer:
    if not tf.is_tensor(scale) and scale == 0:
        return no_regularizer
    return lambda weights: tf.multiply(size(weights), scale, name=name)
