"""Reads the metrics that evaluations have written, in graph mode and out of it."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import suppress

import tensorflow as tf

from . import summary_files

__all__ = ["read_metrics"]

_HEADER, _CHECKSUM = struct.Struct("<QI"), 4


def read_metrics(pattern: str) -> Iterator[tuple[int, dict[str, float]]]:
    """The step and the scalars of each evaluation in the event files that match."""
    with suppress(tf.errors.NotFoundError):  # nothing has been evaluated yet
        for path in sorted(tf.io.gfile.glob(pattern)):
            for event in map(summary_files.Event.FromString, _records(path)):
                scalars = {v.tag: v.simple_value for v in event.summary.value if v.HasField("simple_value")}
                if scalars:
                    yield event.step, scalars


def _records(path: str) -> Iterator[bytes]:
    """The last may be still being written."""
    with tf.io.gfile.GFile(path, "rb") as file:
        while len(header := file.read(_HEADER.size)) == _HEADER.size:
            length, _ = _HEADER.unpack(header)
            if len(record := file.read(length + _CHECKSUM)) == length + _CHECKSUM:
                yield record[:length]
