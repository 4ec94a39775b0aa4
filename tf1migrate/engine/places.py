"""Carry a place in one version of a file over to another version."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from os.path import commonprefix

from tf1migrate.core.findings import Location
from tf1migrate.source.lines import equal_lines

_WORD = re.compile(r"\w+")
_NEIGHBOURS = 60  # how many changed lines on each side are searched for one that is alike


class PlaceMap:
    def __init__(self, source: str, target: str) -> None:
        self.source = source.removesuffix("\n").split("\n")
        self.target = target.removesuffix("\n").split("\n")
        source_code, target_code = (list(map(str.strip, side)) for side in (self.source, self.target))
        self.pairs = [(-1, -1), *equal_lines(source_code, target_code), (len(self.source), len(self.target))]
        self.lines = dict(self.pairs)
        taken = set(self.lines.values())
        self.free = [index for index, code in enumerate(target_code) if code and index not in taken]
        moved = defaultdict(list)
        for index in reversed(self.free):
            moved[target_code[index]].append(index)
        for index, code in enumerate(source_code):
            if index not in self.lines and moved.get(code):
                self.lines[index] = moved[code].pop()

    def __call__(self, location: Location) -> Location:
        index = min(max(location.line, 1), len(self.source)) - 1
        if index not in self.lines:
            self.lines[index] = self._edited(index)
        line = self.lines[index]
        column = _column(self.source[index], self.target[line], location.column - 1)
        return Location(location.path, line + 1, column + 1, location.cell)

    def _edited(self, index: int) -> int:
        """The changed line that shares most words with this one; else the one in its position."""
        after = bisect_left(self.pairs, (index, 0))
        (source_start, start), (source_end, end) = self.pairs[after - 1], self.pairs[after]
        in_position = max(0, min(start + index - source_start, max(end - 1, start + 1), len(self.target) - 1))
        words = set(_WORD.findall(self.source[index]))

        def likeness(line: int) -> float:
            others = set(_WORD.findall(self.target[line]))
            return len(words & others) / (len(words | others) or 1)

        if source_end - source_start == end - start and likeness(in_position) >= 0.3:
            return in_position
        middle = bisect_left(self.free, in_position)
        nearby = self.free[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
        # A line between the same unchanged neighbours needs less likeness than one that has moved.
        scores = {line: likeness(line) + (0.3 if start < line < end else 0) for line in nearby}
        best = max(scores, key=lambda line: (scores[line], -abs(line - in_position)), default=in_position)
        return best if scores.get(best, 0) >= 0.4 else in_position


def _column(source: str, target: str, column: int) -> int:
    if source == target:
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
