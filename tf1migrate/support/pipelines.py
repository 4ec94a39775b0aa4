"""What TF1's input queues did, and `tf.data` has no one call for."""

from __future__ import annotations

import gzip
import io
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = [
    "dequeued",
    "fixed_length_records",
    "next_batch",
    "padded_batch",
    "padded_buckets",
    "shared",
    "slices",
    "windows",
    "with_shapes",
]


def slices(columns: Sequence[Any]) -> tf.data.Dataset:
    """A tuple for each row. Each column is one tensor, and the first says how many rows there are."""
    first, *others = map(tf.convert_to_tensor, columns)
    count = tf.shape(first)[0]
    return tf.data.Dataset.from_tensor_slices((first, *(column[:count] for column in others)))


def fixed_length_records(
    filenames: Any,
    record_bytes: int,
    header_bytes: int = 0,
    footer_bytes: int = 0,
    compression_type: str | None = None,
) -> tf.data.Dataset:
    """As `FixedLengthRecordDataset`, but a partial record at the end of a file is left out."""
    size, header, footer = int(record_bytes), int(header_bytes or 0), int(footer_bytes or 0)

    def unread_bytes(filename: bytes) -> np.int64:
        return np.int64(footer + (_length(filename, compression_type) - header - footer) % size)

    def records(filename: tf.Tensor) -> tf.data.Dataset:
        unread = tf.ensure_shape(tf.numpy_function(unread_bytes, [filename], tf.int64), [])
        return tf.data.FixedLengthRecordDataset(filename, size, header, unread, None, compression_type)

    if not isinstance(filenames, tf.data.Dataset):
        filenames = tf.data.Dataset.from_tensor_slices(tf.reshape(filenames, [-1]))
    return filenames.flat_map(records)


def _length(filename: bytes, compression_type: str | None) -> int:
    """Of a file's content, once it is unpacked."""
    if not compression_type:
        return int(tf.io.gfile.stat(filename).length)
    with tf.io.gfile.GFile(filename, "rb") as file:
        if compression_type == "GZIP":
            return gzip.GzipFile(fileobj=file).seek(0, io.SEEK_END)
        unpacker = zlib.decompressobj()
        return sum(len(unpacker.decompress(part)) for part in iter(lambda: file.read(1 << 16), b""))


def padded_batch(batch_size: int, drop_remainder: bool = False) -> Callable[[Any], tf.data.Dataset]:
    """For `Dataset.apply`. Dense tensors are padded, and sparse ones stay sparse."""

    def stacked(column: tf.data.Dataset) -> tf.data.Dataset:
        batch = column.batch if isinstance(column.element_spec, tf.SparseTensorSpec) else column.padded_batch
        return batch(batch_size, drop_remainder=drop_remainder)

    def batched(dataset: tf.data.Dataset) -> tf.data.Dataset:
        def together(*windows: Any) -> tf.data.Dataset:
            columns = [stacked(window) for window in tf.nest.flatten(windows)]
            return tf.data.Dataset.zip(tf.nest.pack_sequence_as(dataset.element_spec, columns))

        return dataset.window(batch_size, drop_remainder=drop_remainder).flat_map(together)

    return batched


def padded_buckets(
    boundaries: Sequence[int], batch_size: int | Sequence[int], drop_remainder: bool = False
) -> Callable[[Any], tf.data.Dataset]:
    """For `Dataset.apply`, over pairs of a length and tensors. Sparse tensors stay sparse."""

    def bucket(length: tf.Tensor, _: Any) -> tf.Tensor:
        return tf.math.count_nonzero(length >= tf.constant(list(boundaries), length.dtype))

    def size(number: tf.Tensor) -> Any:
        sizes = tf.constant(batch_size, tf.int64)
        return sizes[number] if sizes.shape.rank else sizes

    def stacked(number: tf.Tensor, window: tf.data.Dataset) -> tf.data.Dataset:
        return window.apply(padded_batch(size(number), drop_remainder))

    return lambda dataset: dataset.group_by_window(bucket, stacked, window_size_func=size)


def shared(iterator: Any) -> tf.data.Dataset:
    """A dataset whose readers take turns at one iterator, so that each element goes to only one of them.

    A turn is slow. Over a dataset's `windows`, a reader takes all the elements of one window in a turn.
    """
    turns = tf.data.Dataset.from_tensors(0).repeat()
    taken = turns.map(lambda _: iterator.get_next_as_optional())
    taken = taken.take_while(lambda element: element.has_value())
    # A reader that ran ahead of what it is asked for would take elements from the others.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    options.experimental_optimization.map_parallelization = False
    if any(isinstance(spec, tf.data.DatasetSpec) for spec in tf.nest.flatten(iterator.element_spec)):
        return taken.flat_map(lambda window: tf.data.Dataset.zip(window.get_value())).with_options(options)
    return taken.map(lambda element: element.get_value()).with_options(options)


def windows(size: int) -> Callable[[Any], tf.data.Dataset]:
    """For `Dataset.apply`, before the iterator that `shared` takes."""
    options = tf.data.Options()
    options.autotune.enabled = False  # it times each element, which costs more than to parse a small one
    return lambda dataset: dataset.window(size).with_options(options)


def next_batch(iterator: Any, size: tf.Tensor) -> Any:
    """A batch whose size may differ at each step, from an iterator that never ends."""
    size = tf.cast(size, tf.int64)
    examples = tf.data.Dataset.range(size).map(lambda _: iterator.get_next())
    return examples.batch(size, drop_remainder=True).get_single_element()


def dequeued(queue: tf.queue.QueueBase) -> tf.data.Dataset:
    """What the program itself puts into a queue, which it must never close."""

    def take(_: tf.Tensor) -> Any:
        element = queue.dequeue()
        return tuple(element) if isinstance(element, list) else element

    return tf.data.Dataset.from_tensors(0).repeat().map(take)


def with_shapes(tensors: Any, shapes: Any, many: bool = False) -> Any:
    """The tensors, with the static shapes that a queue was given. With `many`, each is a stack of such."""
    listed = list(tensors) if isinstance(tensors, (list, tuple)) else [tensors]
    if isinstance(shapes, tf.TensorShape) or all(size is None or np.isscalar(size) for size in shapes):
        shapes = [shapes]
    rows = tf.TensorShape([None] if many else [])
    shaped = [tf.ensure_shape(tensor, rows.concatenate(shape)) for tensor, shape in zip(listed, shapes)]
    return shaped[0] if len(shaped) == 1 else tuple(shaped)
