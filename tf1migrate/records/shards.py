"""From glob patterns to files, and back."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path


def expand(patterns: Iterable[str]) -> tuple[list[Path], list[str]]:
    """The files that paths and patterns name, each once; and the arguments that name nothing."""
    paths: list[str] = []
    unmatched = []
    for pattern in patterns:
        if os.path.lexists(pattern):
            paths.append(pattern)
        elif matches := sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True))):
            paths.extend(matches)
        else:
            unmatched.append(pattern)
    return list(dict.fromkeys(map(Path, paths))), unmatched


def pattern_for(paths: Sequence[Path]) -> str | None:
    """A pattern whose sorted matches are exactly these paths, if a simple one exists."""
    names = [str(path) for path in paths]
    prefix = os.path.commonprefix(names)
    suffix = os.path.commonprefix([name[len(prefix) :][::-1] for name in names])[::-1]
    pattern = f"{glob.escape(prefix.rstrip('0123456789'))}*{glob.escape(suffix)}"
    return pattern if sorted(glob.glob(pattern)) == names else None
