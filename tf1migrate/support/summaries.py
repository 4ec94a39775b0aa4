"""Summaries that model code declares, and that its Estimator writes."""

from __future__ import annotations

import re
from typing import Any, Callable

import tensorflow as tf

from . import variables

__all__ = ["histogram", "image", "scalar"]


def scalar(name: str, tensor: Any) -> tf.Tensor:
    return _collected(name, lambda tag: tf.raw_ops.ScalarSummary(tags=tag, values=tensor))


def histogram(name: str, values: Any) -> tf.Tensor:
    return _collected(name, lambda tag: tf.raw_ops.HistogramSummary(tag=tag, values=values))


def image(name: str, tensor: Any, max_outputs: int = 3) -> tf.Tensor:
    return _collected(
        name, lambda tag: tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)
    )


def _collected(name: str, make: Callable[[str], tf.Tensor]) -> tf.Tensor:
    with tf.name_scope(re.sub(r"[^-/\w.]", "_", name).lstrip("/")) as scope:
        summary = make(scope.rstrip("/"))
    variables.add_to_collection(variables.GraphKeys.SUMMARIES, summary)
    return summary
