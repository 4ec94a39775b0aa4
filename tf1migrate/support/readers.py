"""TF1's file readers as objects that make datasets, for a program that chooses or passes on its reader."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import tensorflow as tf

from . import pipelines

__all__ = [
    "FixedLengthRecordReader",
    "Provider",
    "TFRecordReader",
    "TextLineReader",
    "WholeFileReader",
    "like",
]

_FRAME_BYTES = 16  # around each record of a TFRecord file: its length, and two checksums


class _Reader:
    def records(self, filename: tf.Tensor) -> tf.data.Dataset:
        """Those of one file."""
        raise NotImplementedError

    def keyed_records(self, filename: tf.Tensor) -> tf.data.Dataset:
        """Pairs of a key, which says where a record is, and the record."""
        return _numbered(filename, self.records(filename), 0)

    def read(self, filenames: tf.data.Dataset, keys: bool = False) -> tf.data.Dataset:
        return filenames.flat_map(self.keyed_records if keys else self.records)

    def read_up_to(self, filenames: tf.data.Dataset, num_records: Any, keys: bool = False) -> tf.data.Dataset:
        """A group never reaches past the end of a file."""
        records = self.keyed_records if keys else self.records
        return filenames.flat_map(lambda filename: records(filename).batch(tf.cast(num_records, tf.int64)))


class TFRecordReader(_Reader):
    def __init__(self, name: str | None = None, options: Any = None) -> None:
        self._compression = tf.io.TFRecordOptions.get_compression_type_string(options)

    def records(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.TFRecordDataset(filename, self._compression)

    def keyed_records(self, filename: tf.Tensor) -> tf.data.Dataset:
        def keyed(offset: tf.Tensor, record: tf.Tensor) -> tuple[tf.Tensor, tuple[tf.Tensor, tf.Tensor]]:
            following = offset + _FRAME_BYTES + tf.cast(tf.strings.length(record), tf.int64)
            return following, (_key(filename, offset), record)

        return self.records(filename).scan(tf.constant(0, tf.int64), keyed)


class TextLineReader(_Reader):
    def __init__(self, skip_header_lines: int | None = None, name: str | None = None) -> None:
        self._skipped = int(skip_header_lines or 0)

    def records(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.TextLineDataset(filename).skip(self._skipped)

    def keyed_records(self, filename: tf.Tensor) -> tf.data.Dataset:
        return _numbered(filename, self.records(filename), self._skipped + 1)


class FixedLengthRecordReader(_Reader):
    def __init__(
        self,
        record_bytes: int,
        header_bytes: int = 0,
        footer_bytes: int = 0,
        hop_bytes: int | None = None,
        name: str | None = None,
        encoding: str | None = None,
    ) -> None:
        if hop_bytes:
            raise ValueError("records that overlap or have gaps (hop_bytes) are not supported")
        self._layout = record_bytes, header_bytes, footer_bytes, encoding

    def records(self, filename: tf.Tensor) -> tf.data.Dataset:
        return pipelines.fixed_length_records(filename, *self._layout)


class WholeFileReader(_Reader):
    def __init__(self, name: str | None = None) -> None:
        pass

    def records(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensors(tf.io.read_file(filename))

    def keyed_records(self, filename: tf.Tensor) -> tf.data.Dataset:
        return tf.data.Dataset.from_tensors((filename, tf.io.read_file(filename)))


class _Dequeuing(_Reader):
    """Around a reader of the program's own that makes one record of each item of its queue."""

    def __init__(self, reader: Any) -> None:
        self._reader = reader

    def records(self, filename: tf.Tensor) -> tf.data.Dataset:
        _, record = self._reader.read(SimpleNamespace(dequeue=lambda: filename))
        return tf.data.Dataset.from_tensors(record)


def like(reader_class: Any, reader_kwargs: dict[str, Any] | None = None) -> _Reader:
    """The reader that stands for one of TF1's classes, or for one of the program's own."""
    for own in (FixedLengthRecordReader, TFRecordReader, TextLineReader, WholeFileReader):
        if own.__name__ == reader_class.__name__:
            return own(**(reader_kwargs or {}))
    if reader_class.__module__.startswith("tensorflow."):
        raise ValueError(f"{reader_class.__name__} is not one of TensorFlow's four file readers")
    return _Dequeuing(reader_class(**(reader_kwargs or {})))


class Provider:
    """The items of one record, as slim's `DatasetDataProvider` gave them."""

    def __init__(self, description: Any, record: tf.Tensor) -> None:
        self._description = description
        self._record = record
        self._items: dict[str, Any] = {}

    def get(self, items: Sequence[str]) -> list[Any]:
        """A decoder may count on being asked once, for all its items. Those that go unused cost nothing."""
        if not self._items:
            names = list(self._description.decoder.list_items())
            self._items = dict(zip(names, self._description.decoder.decode(self._record, list(names))))
        return [self._items[item] for item in items]

    def num_samples(self) -> int:
        return int(self._description.num_samples)


def _numbered(filename: tf.Tensor, records: tf.data.Dataset, first: int) -> tf.data.Dataset:
    return records.enumerate(first).map(lambda number, record: (_key(filename, number), record))


def _key(filename: tf.Tensor, position: tf.Tensor) -> tf.Tensor:
    return tf.strings.join([filename, tf.strings.as_string(position)], ":")
