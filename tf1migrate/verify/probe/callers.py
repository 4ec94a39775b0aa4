"""Whose code a frame of the stack runs."""

from __future__ import annotations

import os
from types import FrameType


def is_users(frame: FrameType | None, root: str) -> bool:
    """`tf1_support` stands in for TensorFlow, so it does not count as the user's."""
    if frame is None:
        return False
    # AutoGraph moves a function to a temporary file, but leaves it its globals.
    file = frame.f_globals.get("__file__")
    if not isinstance(file, str):
        return False
    path = os.path.abspath(file)
    return path.startswith(root + os.sep) and "tf1_support" not in path[len(root) :].split(os.sep)


def module_of(frame: FrameType) -> list[str]:
    """The parts of its module's dotted name."""
    return str(frame.f_globals.get("__name__")).split(".")


def append(path: str, text: str) -> None:
    """Unbuffered, so that it also arrives from a forked process that ends abruptly."""
    descriptor = _open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.write(descriptor, text.encode(errors="backslashreplace"))
    os.close(descriptor)


_open = os.open  # before anything watches it
