"""Line up two versions of a file.

difflib alone takes minutes on a long file whose lines repeat. So long stretches are first cut at
lines that must correspond, as in patience diff, and difflib sees only the gaps.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_SHORT = 60 * 60  # pairs of lines that difflib compares in no time


class Change(NamedTuple):
    """Lines of the old text, by index, and the lines of the new text that replace them."""

    old: range
    new: range


def changes(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Change]:
    found = []
    next_old = next_new = 0
    for i, j in [*sorted(_equal_lines(old, new)), (len(old), len(new))]:
        if (i, j) != (next_old, next_new):
            found.append(Change(range(next_old, i), range(next_new, j)))
        next_old, next_new = i + 1, j + 1
    return found


def hunks(found: Sequence[Change], context: int) -> list[list[Change]]:
    """Group the changes whose context lines touch."""
    groups: list[list[Change]] = []
    for change in found:
        if groups and change.old.start - groups[-1][-1].old.stop <= 2 * context:
            groups[-1].append(change)
        else:
            groups.append([change])
    return groups


def _equal_lines(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    gaps = [(0, len(old), 0, len(new))]
    while gaps:
        i, old_end, j, new_end = gaps.pop()
        while i < old_end and j < new_end and old[i] == new[j]:
            yield i, j
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            yield old_end, new_end
        size = (old_end - i) * (new_end - j)
        if 1 < size <= _SHORT:
            matcher = SequenceMatcher(None, old[i:old_end], new[j:new_end], autojunk=False)
            for a, b, length in matcher.get_matching_blocks():
                yield from ((i + a + n, j + b + n) for n in range(length))
        elif size > _SHORT and (anchors := _anchors(old, range(i, old_end), new, range(j, new_end))):
            for a, b in anchors:
                yield a, b
                gaps.append((i, a, j, b))
                i, j = a + 1, b + 1
            gaps.append((i, old_end, j, new_end))


def _anchors(
    old: Sequence[Hashable], old_gap: range, new: Sequence[Hashable], new_gap: range
) -> list[tuple[int, int]]:
    """Pair the occurrences of each line in order, preferring lines that both sides have equally often."""
    places: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for i in old_gap:
        places[old[i]][0].append(i)
    for j in new_gap:
        places[new[j]][1].append(j)
    shared = [(left, right) for left, right in places.values() if left and right]
    even = [(left, right) for left, right in shared if len(left) == len(right)]
    return _longest_rising(sorted(pair for sides in even or shared for pair in zip(*sides, strict=False)))


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    tails: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect_left(tails, j))
        tails[length : length + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]
