"""Compare text that two programs wrote: words exactly, numbers within tolerance."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from itertools import zip_longest

from tf1migrate.verify.arrays import shorten
from tf1migrate.verify.outcome import Difference, Tolerance
from tf1migrate.verify.times import without_dates, without_durations

_FLOAT = r"-?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+\b)"
_TOKEN = re.compile(rf"(?P<float>{_FLOAT})|\w+|\S")
# NumPy 2 prints `np.float32(1.5)` in a list where NumPy 1 printed `1.5`.
_SCALAR = re.compile(r"\bnp\.(?:(?:float|u?int)\d+\(([^()]*)\)|(?:str|bytes)_\((b?'[^']*')\)|(True|False)_)")
# What TensorFlow 1 and 2, or two runs, spell differently.
_SPELLINGS = [
    (re.compile(r"\bDimension\((\d+|None)\)"), r"\1"),
    (re.compile(r"(?<=[(\[ ])\?(?=[,)\]])"), "None"),
    (re.compile(r"(dtype=\w+)_ref\b"), r"\1"),
    (re.compile(r" at 0x[0-9a-f]+>"), ">"),
]


@dataclass(frozen=True)
class Leeway:
    """What may differ between two runs that agree."""

    tolerance: Tolerance
    skip: re.Pattern[str] | None = None  # lines
    moments: tuple[float, ...] = ()  # when the runs started
    durations: bool = True

    def timeless(self, line: str) -> str:
        line = without_dates(line, self.moments)
        return without_durations(line) if self.durations else line


def compare_printed(original: str, migrated: str, leeway: Leeway) -> Difference | None:
    for old, new in zip_longest(kept_lines(original, leeway.skip), kept_lines(migrated, leeway.skip)):
        if old is None or new is None or not _same_line(old[1], new[1], leeway):
            start = _common_start(old[1], new[1]) if old and new else 0
            had, has = (_excerpt(line[1], start) if line else "(nothing more)" for line in (old, new))
            return Difference("output", had, has, line=(old or new)[0])
    return None


def kept_lines(text: str, skip: re.Pattern[str] | None) -> list[tuple[int, str]]:
    lines = enumerate(text.splitlines(), 1)
    return [(number, line) for number, line in lines if not (skip and skip.search(line))]


def _same_line(original: str, migrated: str, leeway: Leeway) -> bool:
    """Spaces do not count, as NumPy pads an array's columns to its longest number."""
    if original == migrated:
        return True
    for old, new in zip_longest(_tokens(original, leeway), _tokens(migrated, leeway)):
        if isinstance(old, float) and isinstance(new, float) and math.isfinite(old):
            if abs(new - old) > leeway.tolerance.atol + leeway.tolerance.rtol * abs(old):
                return False
        elif old != new:
            return False
    return True


def _tokens(line: str, leeway: Leeway) -> list[str | float]:
    line = leeway.timeless(_SCALAR.sub(lambda match: match[match.lastindex or 0], line))
    for pattern, spelling in _SPELLINGS:
        line = pattern.sub(spelling, line)
    return [float(match[0]) if match["float"] else match[0] for match in _TOKEN.finditer(line)]


def _common_start(original: str, migrated: str) -> int:
    return next((at for at, (old, new) in enumerate(zip_longest(original, migrated)) if old != new), 0)


def _excerpt(line: str, start: int) -> str:
    return shorten(line if start < 80 else f"...{line[start - 40 :]}")
