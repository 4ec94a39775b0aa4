"""The input functions of `array_inputs`, for graph mode: each gives the tensors of its next batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import array_inputs

__all__ = ["numpy_input_fn", "pandas_input_fn"]


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int | None = 1000,
    num_threads: int = 1,
) -> Callable[[], Any]:
    settings = batch_size, num_epochs, shuffle, queue_capacity, num_threads
    return _next_batch(array_inputs.numpy_input_fn(x, y, *settings))


def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: bool | None = None,
    queue_capacity: int | None = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], Any]:
    settings = batch_size, num_epochs, shuffle, queue_capacity, num_threads
    return _next_batch(array_inputs.pandas_input_fn(x, y, *settings, target_column))


def _next_batch(batches: Callable[[], tf.data.Dataset]) -> Callable[[], Any]:
    return lambda: tf.compat.v1.data.make_one_shot_iterator(batches()).get_next()
