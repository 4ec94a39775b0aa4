"""Writes summaries that a step returned, or that were made from numbers, for TensorBoard."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from google.protobuf import descriptor_pool, message_factory

__all__ = ["FileWriter", "Summary", "events_in"]

Summary = message_factory.GetMessageClass(
    descriptor_pool.Default().FindMessageTypeByName("tensorflow.Summary")
)
Event = message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName("tensorflow.Event"))


def events_in(path: Any) -> Iterator[Any]:
    for record in tf.data.TFRecordDataset(os.fspath(path)).as_numpy_iterator():
        yield Event.FromString(record)


class FileWriter:
    def __init__(
        self, logdir: Any, *, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str | None = None
    ) -> None:
        self._logdir = os.fspath(logdir)
        self._settings = max_queue, int(flush_secs * 1000), filename_suffix
        self._writer: Any = None
        self.reopen()

    def __enter__(self) -> FileWriter:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_logdir(self) -> str:
        return self._logdir

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """A closed writer drops it."""
        data = summary if isinstance(summary, bytes) else summary.SerializeToString()
        if self._writer is not None:
            with self._writer.as_default():
                tf.summary.experimental.write_raw_pb(data, int(0 if global_step is None else global_step))

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """For a `profiles.Profile`, which TensorBoard lists by its tag alone."""
        run_metadata.write(self._logdir, tag)

    def flush(self) -> None:
        if self._writer is not None:
            self._writer.flush()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
        self._writer = None

    def reopen(self) -> None:
        if self._writer is None:
            self._writer = tf.summary.create_file_writer(self._logdir, *self._settings)
