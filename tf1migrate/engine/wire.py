"""Pickle messages between processes, so that each path arrives as the object that is already there.

Paths key nearly every table, and a fresh one is slow to build, to hash and to compare.
"""

from __future__ import annotations

import io
import pickle
from pathlib import Path

PATHS: dict[str, Path] = {}


def dumps(message: object) -> bytes:
    pickler = pickle.Pickler(buffer := io.BytesIO())
    pickler.dispatch_table = {type(Path()): lambda path: (_path, (str(path),))}
    pickler.dump(message)
    return buffer.getvalue()


def _path(name: str) -> Path:
    return PATHS.get(name) or PATHS.setdefault(name, Path(name))
