"""Keep what the user's own code logs, apart from what TensorFlow and other libraries say."""

from __future__ import annotations

import argparse
import contextlib
import logging
import sys
from types import FrameType
from typing import Any

from .callers import append, is_users, module_of

_LOGGING = {"logging", "tf_logging", __name__.partition(".")[0]}
_KERAS = {"keras", "tf_keras"}


def capture(root: str, path: str) -> None:
    """Messages go to the file and nowhere else, since a handler adds times, line numbers and notices."""
    make_record = logging.getLogRecordFactory()

    def keep_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if is_users(_logger_of(sys._getframe(1), root), root):
            with contextlib.suppress(TypeError, ValueError, KeyError):  # Logging passes over a bad format.
                append(path, record.getMessage() + "\n")
        return record

    logging.setLogRecordFactory(keep_record)
    logging.StreamHandler.emit = lambda self, record: None  # type: ignore[method-assign]
    write_error, write_output = sys.stderr.write, sys.stdout.write

    def keep_error(text: str) -> int:
        written = write_error(text)
        if is_users(sys._getframe(1), root):
            append(path, text)
        return written

    def drop_progress(text: str) -> int:
        caller = sys._getframe(1)
        is_keras = not _KERAS.isdisjoint(module_of(caller)) and not is_users(caller, root)
        return len(text) if is_keras else write_output(text)

    vars(sys.stderr)["write"], vars(sys.stdout)["write"] = keep_error, drop_progress


def sort_printed_arguments() -> None:
    """`print(args)` sorted them up to Python 3.8, and so does on the baseline."""
    namespace: Any = argparse.Namespace
    namespace._get_kwargs = lambda self: sorted(vars(self).items())


def _logger_of(frame: FrameType | None, root: str) -> FrameType | None:
    """A record's own `pathname` will not do: TensorFlow counts frames, and may name its caller's caller."""
    while frame and not is_users(frame, root) and not _LOGGING.isdisjoint(module_of(frame)):
        frame = frame.f_back
    return frame
