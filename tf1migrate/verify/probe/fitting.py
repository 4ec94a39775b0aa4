"""Find data that the original pipeline reads without an error."""

from __future__ import annotations

import glob
import os
import re
from typing import Any

import tensorflow as tf
from tensorflow.python.lib.io import file_io
from tensorflow.python.ops import gen_io_ops

from .draining import drain
from .patching import intercept
from .samples import SOURCES, STYLES, WORDS, Samples
from .watching import Watcher

# In the first file, and in all. Primes, so that the last batch is short whatever the batch size.
RECORD_COUNTS = ((13, 23), (101, 211), (1009, 2003), (5003, 10007))
ENOUGH_BATCHES = 3
_MAX_REPAIRS = 12
_MISSING_FILE = re.compile(r"([^\s:][^\n:]*?); No such file or directory")
_RESHAPE = re.compile(r"tensor with (\d+) values, but the requested shape (has|requires a multiple of) (\d+)")


class DataFiles:
    """The files to fill: those that the code was given, and missing ones that it looks for on its own."""

    def __init__(self, places: dict[str, Any]) -> None:
        self.paths: list[str] = []
        self.sought: list[str] = []
        self._places = places
        for path in places["{files}"]:
            self.add(path)
        with open(places["{vocabulary}"], "w", encoding="utf-8") as file:
            file.writelines(f"{word}\n" for word in WORDS)

    def install(self) -> None:
        intercept(glob, "glob", self._match)
        intercept(file_io, "get_matching_files_v2", self._match)
        intercept(gen_io_ops, "matching_files", self._match)
        intercept(file_io, "file_exists_v2", self._exists)

    def add(self, path: str) -> bool:
        """Only inside the scratch folder, and never over a file of the project."""
        path = os.path.relpath(path)
        if path.startswith(os.pardir) or os.path.exists(path):
            return False
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        open(path, "wb").close()
        (self.paths if path in self._places["{files}"] else self.sought).append(path)
        return True

    def _match(self, call: dict[str, Any], proceed: Any) -> Any:
        patterns: Any = call.get("pattern", call.get("pathname"))
        patterns = tf.get_static_value(patterns) if tf.is_tensor(patterns) else patterns
        for pattern in tf.nest.flatten(patterns.tolist() if hasattr(patterns, "tolist") else patterns):
            text = None if pattern is None else os.fsdecode(pattern)
            if text and "[" not in text and not list(glob.iglob(text)):
                for digit in "01":
                    self.add(re.sub(r"\*+|\?", digit, text))
        return proceed()

    def _exists(self, call: dict[str, Any], proceed: Any) -> Any:
        path = os.fsdecode(call["path"])
        if path.startswith(self._places["{folder}"] + os.sep):
            self.add(path)
        return proceed()


def fit(streams: Any, watcher: Watcher, files: DataFiles) -> str:
    """Fill the files, and describe them. Raises the original's error if no data suits it."""
    watcher.study()
    if not watcher.fields and not watcher.operations(*SOURCES):
        return ""
    errors = []
    for style in STYLES:
        counts = list(RECORD_COUNTS)
        for found in watcher.fields.values():
            found.size = None
        for _ in range(_MAX_REPAIRS):
            samples = Samples(watcher, style)
            samples.write(files.paths, *counts[0])
            samples.write(files.sought, *counts[0])
            trial = drain(streams, 2 * counts[0][1], budget=True)
            if trial["error"] is not None:
                if _repair(str(trial["error"]), samples, files):
                    continue
                errors.append(trial["error"])
                break
            if len(trial["batches"]) >= ENOUGH_BATCHES or len(counts) == 1 or _too_large(files):
                files.sought += samples.named_files
                return samples.description
            counts.pop(0)
    raise errors[-1] if errors else ValueError("no size of its features suits the shapes that it asks for")


def _too_large(files: DataFiles) -> bool:
    return sum(map(os.path.getsize, files.paths)) > 8 << 20


def _repair(message: str, samples: Samples, files: DataFiles) -> bool:
    missing = _MISSING_FILE.search(message)
    if missing:
        return files.add(missing.group(1).split("} ")[-1])
    reshape = _RESHAPE.search(message)
    found = reshape and samples.written_sizes.get(int(reshape.group(1)))
    if not reshape or not found or found.size == int(reshape.group(3)):
        return False
    found.size = int(reshape.group(3))
    return True
