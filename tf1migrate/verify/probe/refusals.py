"""Notice the writes that the confinement refused, so that the result can name them.

This only reports. It is the system that refuses.
"""

from __future__ import annotations

import errno
import functools
import os
import re
import shutil
import sys
from typing import Any

from tensorflow.python.framework import errors_impl

_ERRNOS = (errno.EACCES, errno.EROFS, errno.EPERM, errno.EXDEV)
_IN_MESSAGE = re.compile(
    r"([^\s:'\"][^\n:'\"]*?); (?:Permission denied|Read-only file system|Operation not permitted)"
)
_OFTEN_EXCUSED = ("remove", "unlink", "rmdir", "mkdir", "makedirs", "rename", "replace")


class Refusals:
    def __init__(self, root: str, writable: str) -> None:
        self.first: str | None = None
        self._root = root
        self._writable = writable

    def install(self) -> None:
        """Watch the calls whose failure programs tend to pass over."""
        for name in _OFTEN_EXCUSED:
            setattr(os, name, self._watched(getattr(os, name)))
        shutil.rmtree = self._watched(shutil.rmtree, removes_tree=True)
        make_error = errors_impl.OpError.__init__

        def watch_error(error: Any, *args: Any, **kwargs: Any) -> None:
            make_error(error, *args, **kwargs)
            self.note(error)

        errors_impl.OpError.__init__ = watch_error

    def note(self, error: BaseException) -> None:
        if isinstance(error, errors_impl.OpError):
            found = _IN_MESSAGE.search(str(error.message))
            self._note_paths(found and found.group(1).split("} ")[-1])
        elif isinstance(error, OSError) and error.errno in _ERRNOS:
            frames = error.__traceback__
            while frames and frames.tb_next:
                frames = frames.tb_next
            makes_lock = frames and frames.tb_frame.f_globals.get("__name__") == "multiprocessing.synchronize"
            self._note_paths(error.filename, error.filename2, "/dev/shm" if makes_lock else None)

    def _note_paths(self, *paths: object) -> None:
        for path in paths:
            if self.first is None and isinstance(path, (str, bytes, os.PathLike)):
                real = os.path.realpath(os.fsdecode(path))
                is_unreadable = os.path.exists(real) and not os.access(real, os.R_OK)
                if not is_unreadable and not (real + os.sep).startswith(self._writable + os.sep):
                    self.first = real

    def _watched(self, function: Any, removes_tree: bool = False) -> Any:
        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            # A library that cannot fill its cache does no harm to the comparison.
            if not os.path.abspath(sys._getframe(1).f_code.co_filename).startswith(self._root + os.sep):
                return function(*args, **kwargs)
            try:
                return function(*args, **kwargs)
            except OSError as error:
                if not removes_tree:
                    self.note(error)
                raise
            finally:
                tree = args[0] if args else kwargs.get("path")
                if removes_tree and tree and os.path.isdir(tree):  # `ignore_errors` leaves no other sign
                    self._note_paths(tree)

        return functools.partial(watched)  # Like a built-in function, it does not bind as a method.
