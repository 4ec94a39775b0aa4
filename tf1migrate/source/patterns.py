"""Patterns as in `.gitignore`, and the `exclude` setting, which also takes paths as a shell does."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_IS_PATH = re.compile(r"\.\.?(/|$)|~/|/[^/]+/[^/]|[A-Za-z]:/|.*/\.{0,2}/")


def compiled(lines: Iterable[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:  # git passes over a malformed pattern
        try:
            return GitIgnoreSpec.from_lines([line]) is not None
        except (ValueError, re.error):
            return False

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))


def excluded(files: Collection[Path], patterns: Sequence[str], bases: Iterable[Path]) -> set[Path]:
    """The files that the patterns match, taken from any of the base folders."""
    found: set[Path] = set()
    for base in bases:
        spec = compiled(line for pattern in patterns for line in _lines(pattern, base))
        found.update(f for f in files if f.is_relative_to(base) and spec.match_file(f.relative_to(base)))
    return found


def _lines(pattern: str, base: Path) -> Iterator[str]:
    """`/a/b` may be an absolute path or a pattern that starts at the base, and is tried as both."""
    yield pattern
    sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    body = body.replace(os.sep, "/")
    if _IS_PATH.match(body) or os.path.lexists(base / body.lstrip("/")):
        given = base / os.path.expanduser(body if _IS_PATH.match(body) else body.lstrip("/"))
        for target in (Path(os.path.abspath(given)), Path(os.path.realpath(given))):
            if base.is_relative_to(target):
                yield f"{sign}*"
            elif target.is_relative_to(base):
                name = target.relative_to(base).as_posix()
                literal = re.sub(r"[][*?\\]", r"\\\g<0>", name) if os.path.lexists(target) else name
                yield f"{sign}/{literal}"
