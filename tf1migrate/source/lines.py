"""Match the lines of two versions of a text, in close to linear time."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_DEPTH = 8  # bounds the time spent on very repetitive text
_NEAR = 16  # lines; a longer edit is left to the slower search
_WINDOW = 64  # lines in which one must be unique, to be taken for its like


class Gap(NamedTuple):
    """Lines of the old text, and those that stand in their place."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def differences(old: list[str], new: list[str]) -> Iterator[Gap]:
    """In order. The time goes by the number of edits, where they are small, and not by that of lines."""
    i = j = 0
    while True:
        while (some := old[i : i + _NEAR]) and some == new[j : j + _NEAR]:
            i, j = i + len(some), j + len(some)
        while i < len(old) and j < len(new) and old[i] == new[j]:
            i, j = i + 1, j + 1
        if i == len(old) and j == len(new):
            return
        a, b = _next_anchor(old[i : i + _WINDOW], new[j : j + _WINDOW]) or (len(old) - i, len(new) - j)
        done = new_done = 0
        for end, new_end in [*equal_lines(old[i : i + a], new[j : j + b]), (a, b)]:
            if end > done or new_end > new_done:
                yield Gap(i + done, i + end, j + new_done, j + new_end)
            done, new_done = end + 1, new_end + 1
        i, j = i + a, j + b


def _next_anchor(old: list[str], new: list[str]) -> tuple[int, int] | None:
    """The first line that both have once, and that the same line follows."""
    for a, line in enumerate(old[:_NEAR]):
        if line and line in new[:_NEAR] and old.count(line) == 1 == new.count(line):
            b = new.index(line)
            if old[a + 1 : a + 2] == new[b + 1 : b + 2]:
                return a, b
    return None


def equal_lines(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """Ascending pairs of indices of lines that are the same in both, found as patience diff does."""
    pairs: list[tuple[int, int]] = []
    gaps = [(0, len(old), 0, len(new), 0)]
    while gaps:
        i, old_end, j, new_end, depth = gaps.pop()
        while i < old_end and j < new_end and old[i] == new[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        while i < old_end and j < new_end and old[old_end - 1] == new[new_end - 1]:
            old_end, new_end = old_end - 1, new_end - 1
            pairs.append((old_end, new_end))
        if i == old_end or j == new_end or depth == _DEPTH:
            continue
        anchors = [(i + a, j + b) for a, b in _anchors(old[i:old_end], new[j:new_end])]
        pairs += anchors
        for a, b in [*anchors, (old_end, new_end)] if anchors else []:
            if a > i and b > j:
                gaps.append((i, a, j, b, depth + 1))
            i, j = a + 1, b + 1
    return sorted(pairs)


def _anchors(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest ascending run of unique lines; failing those, of repeated lines paired in order."""
    if set(old).isdisjoint(new):  # as in most gaps
        return []
    in_old, in_new = Counter(old), Counter(new)
    if unique := {line: b for b, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}:
        candidates = [(a, unique[line]) for a, line in enumerate(old) if line in unique]
    else:
        places: dict[str, list[int]] = {}
        for b in reversed(range(len(new))):
            places.setdefault(new[b], []).append(b)
        candidates = [(a, places[line].pop()) for a, line in enumerate(old) if places.get(line)]
    if (order := [b for _, b in candidates]) == sorted(order):  # no line has moved
        return candidates

    ends: list[int] = []
    lengths = []
    for _, b in candidates:
        length = bisect_left(ends, b)
        ends[length : length + 1] = [b]
        lengths.append(length)
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(candidates), reversed(lengths), strict=True):
        if length == len(ends) - len(run) - 1:
            run.append(pair)
    return run[::-1]
