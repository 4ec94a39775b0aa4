"""How values travel between the processes of a crew."""

from __future__ import annotations

import fcntl
import io
import os
import pickle
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from tf1migrate.core.findings import Finding, Location

BROKEN = (OSError, EOFError, pickle.UnpicklingError)  # what a line raises once its other end has gone


class Codec:
    """Paths key nearly every table, so each travels as a number, to arrive as the same object."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths = list(paths)
        self.numbers = {path: number for number, path in enumerate(self.paths)}

    def dumps(self, message: object) -> bytes:
        pickler = pickle.Pickler(buffer := io.BytesIO())
        pickler.dispatch_table = {type(Path()): self._reduced, Finding: _as_tuple, Location: _as_tuple}
        pickler.dump(message)
        return buffer.getvalue()

    def loads(self, data: bytes) -> Any:
        unpickler = _Unpickler(io.BytesIO(data))
        unpickler.paths = self.paths
        return unpickler.load()

    def _reduced(self, path: Path) -> tuple[type, tuple[int | str]]:
        number = self.numbers.get(path)
        return (Path, (str(path),)) if number is None else (_NumberedPath, (number,))


class Line(NamedTuple):
    """One end of a connection."""

    source: BinaryIO
    sink: BinaryIO

    def send(self, topic: str, data: bytes = b"") -> None:
        pickle.dump((topic, data), self.sink)
        self.sink.flush()

    def receive(self) -> tuple[str, bytes]:
        topic, data = pickle.load(self.source)
        return topic, data

    def close(self) -> None:
        self.source.close()
        with suppress(BrokenPipeError):  # of a last flush to a dead process
            self.sink.close()


def connection(stack: ExitStack, capacity: int) -> tuple[Line, Line]:
    """Both ends. They close with the stack."""
    (first_source, second_sink), (second_source, first_sink) = _pipe(stack, capacity), _pipe(stack, capacity)
    return Line(first_source, first_sink), Line(second_source, second_sink)


def _pipe(stack: ExitStack, capacity: int) -> tuple[BinaryIO, BinaryIO]:
    source, sink = os.pipe()
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(sink, fcntl.F_SETPIPE_SZ, capacity)
    return stack.enter_context(open(source, "rb")), stack.enter_context(open(sink, "wb"))


def _as_tuple(value: tuple[Any, ...]) -> tuple[Any, ...]:
    """These come by the ten thousand, and this takes half as long as a named tuple's own way."""
    return tuple.__new__, (type(value), (*value,))


class _NumberedPath:
    """Its name in a pickle stands for a look-up in the codec's paths."""


class _Unpickler(pickle.Unpickler):
    paths: list[Path]

    def find_class(self, module: str, name: str) -> Any:
        return self.paths.__getitem__ if name == _NumberedPath.__name__ else super().find_class(module, name)
