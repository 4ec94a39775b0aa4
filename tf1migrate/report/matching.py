"""Line up two versions of a file."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tf1migrate.source.lines import equal_lines

CONTEXT = 3  # unchanged lines shown on each side of a change


class Change(NamedTuple):
    """Lines of the old text, by index, and the lines of the new text that replace them."""

    old: range
    new: range


def changes(old: Sequence[str], new: Sequence[str]) -> list[Change]:
    found = []
    next_old = next_new = 0
    for i, j in [*equal_lines(old, new), (len(old), len(new))]:
        if (i, j) != (next_old, next_new):
            found.append(Change(range(next_old, i), range(next_new, j)))
        next_old, next_new = i + 1, j + 1
    return found


def hunks(found: Sequence[Change]) -> list[list[Change]]:
    """Group the changes whose context lines touch."""
    groups: list[list[Change]] = []
    for change in found:
        if groups and change.old.start - groups[-1][-1].old.stop <= 2 * CONTEXT:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups
