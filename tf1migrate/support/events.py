"""The writer of TensorBoard's event files that `pywrap_tensorflow` had."""

from __future__ import annotations

import socket
import time
from typing import Any

import tensorflow as tf

__all__ = ["EventsWriter"]


class EventsWriter:
    def __init__(self, file_prefix: str | bytes) -> None:
        self._prefix = tf.compat.as_str(file_prefix)
        self._writer: Any = None

    def InitWithSuffix(self, suffix: str | bytes) -> None:
        now = time.time()
        name = f"{int(now):010d}.{socket.gethostname()}{tf.compat.as_str(suffix)}"
        self._path = f"{self._prefix}.out.tfevents.{name}"
        self._writer = tf.io.TFRecordWriter(self._path)
        self.WriteEvent(tf.compat.v1.Event(wall_time=now, file_version="brain.Event:2"))
        self.Flush()

    def FileName(self) -> bytes:
        self._opened()
        return self._path.encode()

    def WriteEvent(self, event: Any) -> None:
        self._opened().write(event.SerializeToString())

    def Flush(self) -> None:
        if self._writer is not None:
            self._writer.flush()

    def Close(self) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    def _opened(self) -> Any:
        if self._writer is None:
            self.InitWithSuffix("")
        return self._writer
