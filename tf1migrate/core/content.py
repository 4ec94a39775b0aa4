"""A file's bytes. Those of a large file, such as a notebook with its outputs, can wait on disk."""

from __future__ import annotations

import hashlib
import os
import tempfile
import threading
import weakref
from contextlib import suppress
from functools import cached_property
from typing import ClassVar

_LARGE = 1 << 20


class _Spool:
    """One nameless temporary file, which lasts while any content is in it."""

    _open: ClassVar[weakref.WeakValueDictionary[int, _Spool]] = weakref.WeakValueDictionary()

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    @classmethod
    def current(cls) -> _Spool:
        return cls._open.get(os.getpid()) or cls._open.setdefault(os.getpid(), cls())

    def add(self, data: bytes) -> int:
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            if self._file.write(data) != len(data):
                raise OSError("the disk is full")
            return start

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


class Content:
    def __init__(self, data: bytes) -> None:
        self.size = len(data)
        self._held: bytes | tuple[_Spool, int] = data

    def read(self) -> bytes:
        if isinstance(self._held, bytes):
            return self._held
        spool, start = self._held
        return spool.read(start, self.size)

    def set_aside(self) -> Content:
        """Free the memory of a large one, if the temporary folder has room."""
        if isinstance(self._held, bytes) and self.size > _LARGE:
            with suppress(OSError):
                spool = _Spool.current()
                self._held = (spool, spool.add(self._held))
        return self

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.read()).hexdigest()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Content):
            return NotImplemented
        return self is other or (self.size == other.size and self.digest == other.digest)


class AsBytes:
    """A dataclass field that reads as bytes, and is stored as a Content in another attribute."""

    def __init__(self, attribute: str) -> None:
        self._attribute = attribute

    def __get__(self, owner: object, kind: type | None = None) -> bytes:
        content: Content = getattr(owner, self._attribute)  # It fails for the class, so there is no default.
        return content.read()

    def __set__(self, owner: object, value: bytes | Content) -> None:
        setattr(owner, self._attribute, value if isinstance(value, Content) else Content(value).set_aside())
