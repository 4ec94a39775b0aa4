"""Input functions over arrays and data frames, as in `tf.estimator.inputs`. Each gives a dataset.

No queue is used, so `queue_capacity` limits nothing: a shuffle mixes the whole of each epoch.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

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
    """`x` and `y` are arrays, or dictionaries of them. As in TF1, each thread gives `num_epochs` epochs."""
    if not isinstance(shuffle, bool):
        raise ValueError("shuffle must be given, as True or False")

    def input_fn() -> Any:
        data = tf.nest.map_structure(np.asarray, x if y is None else (x, y))
        lengths = {len(array) for array in tf.nest.flatten(data)}
        if len(lengths) != 1:
            raise ValueError(f"the arrays must have one length, and have {sorted(lengths)}")
        length = lengths.pop()
        rows = tf.data.Dataset.range(length)
        rows = rows.shuffle(length) if shuffle else rows
        rows = rows.repeat(num_epochs and num_epochs * num_threads)
        batches = rows.batch(batch_size, drop_remainder=num_epochs is None)
        return batches.map(lambda batch: tf.nest.map_structure(lambda array: _take(array, batch), data))

    return input_fn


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
    """`x` is a data frame, and `y` a series or a data frame with the same index."""
    if y is not None and target_column in x:
        raise ValueError(f"x already has a column {target_column!r}; pass another target_column")
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError("x and y must have the same index")
    labels = None if y is None else _copied(y)
    return numpy_input_fn(_copied(x), labels, batch_size, num_epochs, shuffle, queue_capacity, num_threads)


def _copied(table: Any) -> Any:
    return {name: np.array(table[name]) for name in table.columns} if table.ndim == 2 else np.array(table)


def _take(array: Any, rows: tf.Tensor) -> tf.Tensor:
    """The array stays out of the graph, which is limited to 2 GB and is saved with each checkpoint."""
    taken = tf.numpy_function(array.__getitem__, [rows], tf.as_dtype(array.dtype))
    taken.set_shape(rows.shape.concatenate(array.shape[1:]))
    return taken
