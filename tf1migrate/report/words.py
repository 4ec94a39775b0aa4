"""How every report spells paths, places and messages."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from pathlib import Path

from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.result import FileResult

# Terminal controls, overrides of text direction, and bytes that were not text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

WIDTH = 100
COLOURS = {
    Level.MIGRATED: "green",
    Level.REPAIRED: "cyan",
    Level.REVIEW: "magenta",
    Level.COMPAT: "yellow",
    Level.BLOCKED: "red",
}
MEANINGS = {
    Level.MIGRATED: "native TF2, same behaviour",
    Level.REPAIRED: "could not have run before; fixed without a guess",
    Level.REVIEW: "a person must judge it",
    Level.COMPAT: "runs on TF2 through tf.compat.v1 or an extra package",
    Level.BLOCKED: "will not run on TF2",
}


def printable(text: str) -> str:
    """One line of someone else's text, with whatever a terminal would act on spelled out."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@lru_cache(maxsize=1024)
def relative(path: Path, base: Path) -> str:
    try:
        return os.path.relpath(path, base).replace(os.sep, "/")
    except ValueError:  # on another Windows drive
        return path.as_posix()


def place(location: Location, base: Path) -> str:
    cell = "" if location.cell is None else f":cell {location.cell}"
    return f"{relative(location.path, base)}{cell}:{location.line}:{location.column}"


def message(finding: Finding, base: Path, *, stands_alone: bool = False) -> str:
    """The finding's message, with the place of its cause filled in: with its file, if it `stands_alone`."""
    cause = finding.cause
    if cause is None:
        return finding.message
    if cause.path == finding.location.path and not stands_alone:
        where = f"line {cause.line}" if cause.cell is None else f"cell {cause.cell}, line {cause.line}"
    else:
        where = place(cause, base).rpartition(":")[0]
    return finding.message.replace("{cause}", where)


def verdict(file: FileResult) -> str | None:
    return None if file.verdict is None else file.verdict.label
