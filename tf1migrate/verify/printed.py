"""Compare what two programs print: words exactly, numbers within tolerance."""

from __future__ import annotations

import math
import re
from itertools import zip_longest

from tf1migrate.verify.arrays import shorten
from tf1migrate.verify.outcome import Difference, Tolerance

_FLOAT = r"-?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+\b)"
_TOKEN = re.compile(rf"(?P<float>{_FLOAT})|\w+|\S")
# NumPy 2 prints `np.float32(1.5)` in a list where NumPy 1 printed `1.5`.
_SCALAR = re.compile(r"\bnp\.(?:(?:float|u?int)\d+\(([^()]*)\)|(?:str|bytes)_\((b?'[^']*')\)|(True|False)_)")


def compare_printed(
    original: str, migrated: str, tolerance: Tolerance, skip: re.Pattern[str] | None = None
) -> Difference | None:
    for old, new in zip_longest(kept_lines(original, skip), kept_lines(migrated, skip)):
        if old is None or new is None or not _same_line(old[1], new[1], tolerance):
            start = _common_start(old[1], new[1]) if old and new else 0
            had, has = (_excerpt(line[1], start) if line else "(nothing more)" for line in (old, new))
            return Difference("output", had, has, line=(old or new)[0])
    return None


def kept_lines(text: str, skip: re.Pattern[str] | None) -> list[tuple[int, str]]:
    lines = enumerate(text.splitlines(), 1)
    return [(number, line) for number, line in lines if not (skip and skip.search(line))]


def _same_line(original: str, migrated: str, tolerance: Tolerance) -> bool:
    """Spaces do not count, as NumPy pads an array's columns to its longest number."""
    for old, new in zip_longest(_tokens(original), _tokens(migrated)):
        if isinstance(old, float) and isinstance(new, float) and math.isfinite(old):
            if abs(new - old) > tolerance.atol + tolerance.rtol * abs(old):
                return False
        elif old != new:
            return False
    return True


def _tokens(line: str) -> list[str | float]:
    line = _SCALAR.sub(lambda match: match[match.lastindex or 0], line)
    return [float(match[0]) if match["float"] else match[0] for match in _TOKEN.finditer(line)]


def _common_start(original: str, migrated: str) -> int:
    return next((at for at, (old, new) in enumerate(zip_longest(original, migrated)) if old != new), 0)


def _excerpt(line: str, start: int) -> str:
    return shorten(line if start < 80 else f"...{line[start - 40 :]}")
