"""Watch what is random in a run, and pin it so that two runs can be compared element by element.

Random numbers cannot be carried from TF1 to TF2. When pinned, a shuffle keeps its order, parallel work keeps
its order, and a draw gives a fixed pattern of quantiles of its distribution.
"""

from __future__ import annotations

import glob
import inspect
import os
import random
import re
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.data.experimental.ops import shuffle_ops
from tensorflow.python.data.ops import dataset_ops, readers
from tensorflow.python.framework import random_seed
from tensorflow.python.lib.io import file_io
from tensorflow.python.ops import (
    gen_data_flow_ops,
    gen_dataset_ops,
    gen_experimental_dataset_ops,
    gen_image_ops,
    gen_random_ops,
    io_ops,
    stateless_random_ops,
)

from .draining import upstream
from .patching import intercept

_GOLDEN_RATIO = 0.6180339887498949
_IN_ORDER = {"sloppy": False, "deterministic": "true", "num_parallel_calls": 1}
# These have no quantile to pin. They get one seed, from which both releases draw the same numbers.
_SEEDED_DRAWS = [
    (gen_random_ops, "multinomial"),
    (gen_random_ops, "random_gamma"),
    (gen_random_ops, "random_poisson_v2"),
    (gen_image_ops, "sample_distorted_bounding_box_v2"),
    (gen_experimental_dataset_ops, "random_dataset"),
    (gen_experimental_dataset_ops, "random_dataset_v2"),
]
# The order of a folder's files differs from one copy of it to the next.
_LISTINGS = [
    (glob, "glob"),
    (os, "listdir"),
    (file_io, "get_matching_files_v2"),
    (file_io, "list_directory_v2"),
]
_READERS = [
    readers._TFRecordDataset,
    readers._TextLineDataset,
    readers._FixedLengthRecordDataset,
    io_ops.TFRecordReader,
    io_ops.TextLineReader,
    io_ops.FixedLengthRecordReader,
]


class Randomness:
    def __init__(self, quantile: float | None, seed_shift: int = 0) -> None:
        """With no quantile, nothing is pinned; the shift is then added to every seed that the code sets."""
        self.quantile = quantile
        self.seed_shift = seed_shift
        self.forget()

    def forget(self) -> None:
        self.draws = False
        self._reads = False
        self._shuffles: list[tuple[str, int | None]] = []

    @property
    def shuffles(self) -> dict[str, int | None]:
        """What is shuffled (files, records, batches or values), and the largest buffer, if known."""
        found: dict[str, int | None] = {}
        for kind, size in self._shuffles:
            kind = "records" if kind == "files" and not self._reads else kind
            if size != 1 or kind == "files":
                known = found.get(kind, 0)
                found[kind] = None if size is None or known is None else max(size, known)
        return found

    def install(self) -> None:
        random.seed(0)
        np.random.seed(0)
        intercept(random_seed, "get_seed", self._seed)
        intercept(dataset_ops.DatasetV2, "shuffle", self._shuffle_dataset)
        intercept(shuffle_ops._ShuffleAndRepeatDataset, "__init__", self._shuffle_dataset)
        intercept(gen_random_ops, "random_shuffle", self._shuffle_tensor)
        intercept(gen_data_flow_ops, "random_shuffle_queue_v2", self._shuffle_queue)
        for reader in _READERS:
            intercept(reader, "__init__", self._reader)
        for module, name in _LISTINGS:
            intercept(module, name, lambda call, proceed: sorted(proceed()))
        self._intercept_draws()
        if self.quantile is not None:
            _keep_parallel_work_in_order()

    def _intercept_draws(self) -> None:
        stateless = getattr(stateless_random_ops, "gen_stateless_random_ops_v2", None)
        for name, stateless_name, handler in [
            ("random_uniform", "stateless_random_uniform_v2", self._draw(0.0, 1.0)),
            ("random_standard_normal", "stateless_random_normal_v2", self._draw(-2.0, 2.0)),
            ("truncated_normal", "stateless_truncated_normal_v2", self._draw(-1.5, 1.5)),
            ("random_uniform_int", "stateless_random_uniform_int_v2", self._draw_integers),
        ]:
            intercept(gen_random_ops, name, handler)
            intercept(stateless, stateless_name, handler)
        for module, name in _SEEDED_DRAWS:
            intercept(module, name, self._seeded_draw)

    def _seeded_draw(self, call: dict[str, Any], proceed: Any) -> Any:
        self.draws = True
        if self.quantile is not None:
            call.update(seed=1, seed2=int(self.quantile * 1000))
        return proceed()

    def _reader(self, call: dict[str, Any], proceed: Any) -> Any:
        self._reads = True
        return proceed()

    def _seed(self, call: dict[str, Any], proceed: Any) -> Any:
        if self.quantile is not None:
            return 1, int(self.quantile * 1000)
        first, second = proceed()
        return (first, second) if first is None else (first + self.seed_shift, second)

    def _shuffle_dataset(self, call: dict[str, Any], proceed: Any) -> Any:
        size = (
            tf.get_static_value(call["buffer_size"])
            if tf.is_tensor(call["buffer_size"])
            else call["buffer_size"]
        )
        if size is not None and size < 1:  # An error that must stay one, or TF2's "the whole dataset".
            if size != getattr(tf.data, "UNKNOWN_CARDINALITY", None):
                return proceed()
            size = None
        kind = _element_kind(call.get("input_dataset", call["self"]))
        self._shuffles.append((kind, size and int(size)))
        if self.quantile is not None:
            call["buffer_size"] = 1
        return proceed()

    def _shuffle_tensor(self, call: dict[str, Any], proceed: Any) -> Any:
        value = tf.convert_to_tensor(call["value"])
        size = tf.compat.dimension_value(value.shape[0]) if value.shape.ndims else None
        self._shuffles.append(("values" if _is_per_record(value) else "files", size))
        return proceed() if self.quantile is None else tf.identity(value)

    def _shuffle_queue(self, call: dict[str, Any], proceed: Any) -> Any:
        self._shuffles.append(("records", max(call["min_after_dequeue"], 2)))
        if self.quantile is None:
            return proceed()
        return gen_data_flow_ops.fifo_queue_v2(
            **{name: call[name] for name in ("component_types", "shapes", "capacity", "shared_name", "name")}
        )

    def _draw(self, low: float, high: float) -> Any:
        def handler(call: dict[str, Any], proceed: Any) -> Any:
            self.draws = True
            if self.quantile is None:
                return proceed()
            return tf.cast(low + (high - low) * self._pattern(call["shape"]), call["dtype"])

        return handler

    def _draw_integers(self, call: dict[str, Any], proceed: Any) -> Any:
        self.draws = True
        if self.quantile is None:
            return proceed()
        low = tf.convert_to_tensor(call["minval"])
        span = tf.cast(call["maxval"], tf.float64) - tf.cast(low, tf.float64)
        return low + tf.cast(span * self._pattern(call["shape"]), low.dtype)

    def _pattern(self, shape: Any) -> Any:
        """Numbers that start at the quantile and spread evenly over [0, 1)."""
        shape = tf.cast(shape, tf.int32) if tf.is_tensor(shape) else tf.convert_to_tensor(shape, tf.int32)
        steps = tf.cast(tf.range(tf.reduce_prod(shape)), tf.float64)
        return tf.reshape(tf.math.floormod(steps * _GOLDEN_RATIO + self.quantile, 1.0), shape)


def _element_kind(dataset: Any) -> str:
    """Batches, records, or else files: whatever has not been through a reader."""
    unbatched = False
    while True:
        dataset = getattr(dataset, "_dataset", dataset)  # TF1 wraps each step in an adapter.
        name = type(dataset).__name__
        if re.search("Record|TextLine|Csv|FlatMap|Interleave", name):
            return "records"
        if re.search("Batch|GroupByWindow", name) and not unbatched:
            return "batches"
        if not dataset._inputs():
            return "files"
        dataset, unbatched = dataset._inputs()[0], unbatched or "Unbatch" in name


def _is_per_record(tensor: Any) -> bool:
    if tf.executing_eagerly():
        return False
    return tensor.graph.building_function or any(
        "Dequeue" in op.type or "ReaderRead" in op.type for op in upstream([tensor.op])
    )


def _keep_parallel_work_in_order() -> None:
    def in_order(call: dict[str, Any], proceed: Any) -> Any:
        call.update({name: value for name, value in _IN_ORDER.items() if name in call})
        return proceed()

    def ordered_options(call: dict[str, Any], proceed: Any) -> Any:
        if call["options"].experimental_deterministic is False:
            call["options"].experimental_deterministic = True
        return proceed()

    intercept(dataset_ops.DatasetV2, "with_options", ordered_options)
    for module in (gen_dataset_ops, gen_experimental_dataset_ops):
        for name, function in list(vars(module).items()):
            is_op = "_dataset" in name and "fallback" not in name and inspect.isfunction(function)
            if is_op and _IN_ORDER.keys() & inspect.signature(function).parameters.keys():
                intercept(module, name, in_order)
