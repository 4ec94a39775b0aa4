"""Groups of files that belong together."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


def joined(groups: Iterable[frozenset[Path]]) -> list[frozenset[Path]]:
    """Merge the groups that share a file."""
    group_of: dict[Path, frozenset[Path]] = {}
    for group in groups:
        merged = group.union(*{group_of[path] for path in group if path in group_of})
        group_of |= dict.fromkeys(merged, merged)
    return sorted(set(group_of.values()), key=min)
