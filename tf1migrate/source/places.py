"""Carry a place in one version of a file over to another version."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from functools import lru_cache
from os.path import commonprefix

from tf1migrate.core.findings import Location
from tf1migrate.source.lines import Gap, differences

_WORD = re.compile(r"\w+")
_NEIGHBOURS = 60  # how many changed lines on each side are searched for one that is alike


class PlaceMap:
    def __init__(self, source: str, target: str) -> None:
        self.source, self.target = lines_of(source), lines_of(target)
        source_code, target_code = (list(map(str.strip, lines)) for lines in (self.source, self.target))
        self.gaps = list(differences(source_code, target_code))
        self.starts = [gap.old_start for gap in self.gaps]
        self.free = [
            line for gap in self.gaps for line in range(gap.new_start, gap.new_end) if target_code[line]
        ]
        moved = defaultdict(list)
        for line in reversed(self.free):
            moved[target_code[line]].append(line)
        changed = (index for gap in self.gaps for index in range(gap.old_start, gap.old_end))
        self.lines = {index: same.pop() for index in changed if (same := moved.get(source_code[index]))}

    def __call__(self, location: Location) -> Location:
        index = min(max(location.line, 1), len(self.source)) - 1
        if index not in self.lines:
            before = bisect_right(self.starts, index)
            gap = self.gaps[before - 1] if before else Gap(0, 0, 0, 0)
            is_edited = index < gap.old_end
            self.lines[index] = self._edited(index, gap) if is_edited else index - gap.old_end + gap.new_end
        line = self.lines[index]
        column = column_in(self.source[index], self.target[line], location.column - 1)
        return Location(location.path, line + 1, column + 1, location.cell)

    def _edited(self, index: int, gap: Gap) -> int:
        """The changed line that shares most words with this one; else the one in its position."""
        start, end = gap.new_start, gap.new_end
        in_position = max(0, min(start + index - gap.old_start, max(end - 1, start), len(self.target) - 1))
        words = set(_WORD.findall(self.source[index]))

        def likeness(line: int) -> float:
            others = set(_WORD.findall(self.target[line]))
            return len(words & others) / (len(words | others) or 1)

        if gap.old_end - gap.old_start == end - start and likeness(in_position) >= 0.3:
            return in_position
        middle = bisect_left(self.free, in_position)
        nearby = self.free[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
        # A line between the same unchanged neighbours needs less likeness than one that has moved.
        scores = {line: likeness(line) + (0.3 if start <= line < end else 0) for line in nearby}
        best = max(scores, key=lambda line: (scores[line], -abs(line - in_position)), default=in_position)
        return best if scores.get(best, 0) >= 0.4 else in_position


@lru_cache(maxsize=16)  # the versions of one file, each of which is compared with several others
def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def column_in(source: str, target: str, column: int) -> int:
    """Where a column of a line is, once the line is edited. Both count from 0."""
    if source[: column + 1] == target[: column + 1]:
        return column
    source_indent, indent = (len(line) - len(line.lstrip()) for line in (source, target))
    same = len(commonprefix([source.lstrip(), target.lstrip()]))
    if column - source_indent < same:
        return max(0, column - source_indent + indent)
    if source[column:] and target.endswith(source[column:]):
        return len(target) - len(source[column:])
    if word := _WORD.match(source, column):
        here, there = ([m.start() for m in _WORD.finditer(s) if m[0] == word[0]] for s in (source, target))
        if len(here) == len(there) and column in here:
            return there[here.index(column)]
    return min(indent + same, max(len(target) - 1, 0))
