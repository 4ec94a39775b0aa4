"""Notice the writes that the confinement refused, so that the result can name them.

This only reports. It is the system that refuses.
"""

from __future__ import annotations

import builtins
import errno
import functools
import io
import os
import pathlib
import re
import shutil
import subprocess
import sys
from types import FrameType
from typing import Any

from tensorflow.python.framework import errors_impl

from .callers import append, is_users, module_of

_ERRNOS = (errno.EACCES, errno.EROFS, errno.EPERM, errno.EXDEV)
_REASON = "(?:Permission denied|Read-only file system|Operation not permitted)"
_IN_MESSAGE = re.compile(rf"([^\s:'\"][^\n:'\"]*?); {_REASON}")
# As Python words it, and as the shell, its tools and TensorFlow do.
_IN_OUTPUT = re.compile(rf"{_REASON}: '(/[^'\n]*)'|(?<![^\s'\"‘])(/[^\n:;'\"’]*)['\"’]?[:;] {_REASON}")
_WRITERS = ("open", "remove", "unlink", "rmdir", "mkdir", "rename", "replace", "symlink", "link", "truncate")
_SYSTEM = ("/dev/", "/proc/", "/sys/", sys.prefix + os.sep, os.path.expanduser("~/."))


class Refusals:
    def __init__(self, root: str, writable: str, report: str) -> None:
        """The paths are added to the file `report`, where those of forked processes arrive too."""
        self._root = root
        self._writable = writable
        self._report = report

    def install(self) -> None:
        """Watch the calls whose failure a program may catch and pass over."""
        accessor = getattr(pathlib, "_NormalAccessor", None)  # Up to Python 3.10 it holds its own copies.
        for name in _WRITERS:
            setattr(os, name, self._watched(getattr(os, name)))
            if hasattr(accessor, name):
                setattr(accessor, name, staticmethod(getattr(os, name)))
        builtins.open = io.open = self._watched(io.open)
        shutil.rmtree = self._watched(shutil.rmtree, removes_tree=True)
        make_error, communicate = errors_impl.OpError.__init__, subprocess.Popen.communicate

        def watch_error(error: Any, *args: Any, **kwargs: Any) -> None:
            make_error(error, *args, **kwargs)
            self.note(error)

        def watch_child(*args: Any, **kwargs: Any) -> Any:
            outputs = communicate(*args, **kwargs)
            for output in filter(None, outputs):
                self.read_output(output)
            return outputs

        errors_impl.OpError.__init__ = watch_error
        subprocess.Popen.communicate = watch_child  # type: ignore[method-assign]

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

    def read_output(self, output: str | bytes) -> None:
        """Another program's complaint is the only sign that it was refused."""
        text = output if isinstance(output, str) else output.decode(errors="replace")
        for line in text.splitlines():
            found = re.search(_REASON, line) and _IN_OUTPUT.search(line)
            if found and not _is_cache(found[1] or found[2]):
                self._note_paths(found[1] or found[2])

    def _note_paths(self, *paths: object) -> None:
        for path in paths:
            if isinstance(path, (str, bytes, os.PathLike)):
                real = os.path.realpath(os.fsdecode(path))
                is_unreadable = os.path.exists(real) and not os.access(real, os.R_OK)
                if not is_unreadable and not (real + os.sep).startswith(self._writable + os.sep):
                    append(self._report, real + "\n")

    def _watched(self, function: Any, removes_tree: bool = False) -> Any:
        @functools.wraps(function)
        def watched(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except OSError as error:
                is_relative_to_descriptor = kwargs.get("dir_fd") is not None
                is_refusal = error.errno in _ERRNOS and not removes_tree and not is_relative_to_descriptor
                if is_refusal and self._is_for_user(sys._getframe(1), error.filename2 or error.filename):
                    self.note(error)
                raise
            finally:
                tree = removes_tree and (args[0] if args else kwargs.get("path"))
                # `ignore_errors` leaves no other sign.
                if tree and os.path.isdir(tree) and self._is_for_user(sys._getframe(1), tree):
                    self._note_paths(tree)

        # Like a built-in function, it does not bind as a method.
        return functools.update_wrapper(functools.partial(watched), function)

    def _is_for_user(self, caller: FrameType, path: Any) -> bool:
        """A library that cannot fill its cache, or write as it is imported, does the comparison no harm."""
        frame: FrameType | None = caller
        while frame and module_of(frame)[0] in ("os", "pathlib", "shutil", __name__.partition(".")[0]):
            frame = frame.f_back
        if is_users(frame, self._root):
            return True
        while frame and not is_users(frame, self._root):
            if frame.f_code.co_name == "<module>":
                return False
            frame = frame.f_back
        return frame is not None and isinstance(path, (str, bytes, os.PathLike)) and not _is_cache(path)


def _is_cache(path: Any) -> bool:
    path = os.path.abspath(os.fsdecode(path))
    return path.startswith(_SYSTEM) or not {"__pycache__", "site-packages"}.isdisjoint(path.split(os.sep))
