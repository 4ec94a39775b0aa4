"""What contrib had to measure devices, and to spread variables over them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["BytesInUse", "GreedyLoadBalancingStrategy", "MaxBytesInUse", "byte_size_load_fn"]


def BytesInUse() -> tf.Tensor:
    return _memory("current")


def MaxBytesInUse() -> tf.Tensor:
    return _memory("peak")


def _memory(figure: str) -> tf.Tensor:
    """Of the GPU that the surrounding `tf.device` names, or of the first. 0 if there is none."""
    index = tf.DeviceSpec.from_string(tf.identity(0.0).device).device_index or 0

    def measure() -> Any:
        is_there = index < len(tf.config.get_visible_devices("GPU"))
        return np.int64(tf.config.experimental.get_memory_info(f"GPU:{index}")[figure] if is_there else 0)

    with tf.device("/cpu:0"):
        return tf.ensure_shape(tf.numpy_function(measure, [], tf.int64), [])


class GreedyLoadBalancingStrategy:
    """A `ps_strategy` that gives each variable to the task that holds least so far."""

    def __init__(self, num_tasks: int, load_fn: Callable[[tf.Operation], float]) -> None:
        self._loads = [0.0] * num_tasks
        self._load_fn = load_fn

    def __call__(self, op: tf.Operation) -> int:
        lightest = self._loads.index(min(self._loads))
        self._loads[lightest] += self._load_fn(op)
        return lightest


def byte_size_load_fn(op: tf.Operation) -> int:
    """Of the operation that makes a variable."""
    return int(tf.TensorShape(op.get_attr("shape")).num_elements() * op.get_attr("dtype").size)
