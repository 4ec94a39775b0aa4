"""What the tool tells its user about one place in the code."""

from __future__ import annotations

from enum import IntEnum
from pathlib import Path
from typing import NamedTuple


class Level(IntEnum):
    """How much is left for a person, least first."""

    MIGRATED = 0
    REPAIRED = 1
    REVIEW = 2
    COMPAT = 3
    BLOCKED = 4

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def is_leftover(self) -> bool:
        return self >= Level.REVIEW


class Location(NamedTuple):
    """A place in a file. Lines, columns and notebook cells count from 1."""

    path: Path
    line: int = 1
    column: int = 1
    cell: int | None = None


class Finding(NamedTuple):
    """One change made, or one thing left.

    Lines move as the stages edit a file, so a message never spells out a line number. It holds
    the text `{cause}` instead, which reports replace with the place in `cause`.
    """

    rule: str
    level: Level
    location: Location
    message: str
    cause: Location | None = None
    topic: str = ""  # groups the leftovers of one rule in a summary, such as "tf.contrib.crf"
