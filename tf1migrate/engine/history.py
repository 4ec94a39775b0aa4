"""The versions of one file, and the way of a place from one to another."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter

from tf1migrate.core.findings import Location
from tf1migrate.core.splices import Splice
from tf1migrate.source.lines import Gap
from tf1migrate.source.places import column_in, lines_of

_OLD_START, _NEW_START = itemgetter(0), itemgetter(2)


class History:
    def __init__(self, first: str) -> None:
        self._texts = [first]
        self._gaps: list[list[Gap]] = []  # between each version and the next

    def add(self, text: str, gaps: list[Gap]) -> None:
        self._texts.append(text)
        self._gaps.append(gaps)

    def carried(self, place: Location, source: str, target: str) -> Location | None:
        """A place in one version, as it stands in another. None if the edits do not tell."""
        if source not in self._texts or target not in self._texts:
            return None
        first, last = self._texts.index(source), self._texts.index(target)
        index = self._followed(place.line - 1, first, last)
        if index is None:
            return None
        old, new = _line(source, place.line - 1), _line(target, index)
        return Location(place.path, index + 1, column_in(old, new, place.column - 1) + 1) if new else None

    def _followed(self, index: int, first: int, last: int) -> int | None:
        for gaps in self._gaps[first:last]:
            if before := bisect_right(gaps, index, key=_OLD_START):
                if index < (gap := gaps[before - 1]).old_end:
                    return None
                index += gap.new_end - gap.old_end
        for gaps in reversed(self._gaps[last:first]):
            if before := bisect_right(gaps, index, key=_NEW_START):
                if index < (gap := gaps[before - 1]).new_end:
                    return None
                index += gap.old_end - gap.new_end
        return index


def _line(text: str, index: int) -> str:
    lines = lines_of(text)
    return lines[index] if 0 <= index < len(lines) else ""


def gaps_of(old: str, new: str, edits: Iterable[Splice]) -> list[Gap]:
    """The lines that edits may move code into or out of. Any other line stays one line."""
    stretches: list[list[int]] = []  # first line, the one after the last, and how many are added
    line = counted = 0
    for (start, end), parts in sorted((e for e in edits if _moves_code(old, e)), key=itemgetter(0)):
        line, counted = line + old.count("\n", counted, start), start
        text = "".join(part if isinstance(part, str) else old[part.start : part.end] for part in parts)
        breaks = old.count("\n", start, end)
        spares_last = old[end - 1 : end] in "\n" and (text or old[start - 1 : start])[-1:] in "\n"
        after, added = line + breaks + (not spares_last), text.count("\n") - breaks
        if stretches and line < stretches[-1][1]:
            stretches[-1][1:] = max(stretches[-1][1], after), stretches[-1][2] + added
        else:
            stretches.append([line, after, added])
    gaps, shift = [], 0
    for first, after, added in stretches:
        gaps.append(Gap(first, after, first + shift, after + shift + added))
        shift += added
    old_count, new_count = old.count("\n"), new.count("\n")
    # An edit inside text that is copied twice is counted only once.
    return gaps if old_count + shift == new_count else [Gap(0, old_count, 0, new_count)]


def _moves_code(text: str, edit: Splice) -> bool:
    """What it copies nearly always comes from its own span. If not, the count of lines shows it."""
    (start, end), parts = edit
    old, new = text[start:end], edit.code
    if old.endswith("\n") and new.endswith("\n") and len(parts) == 1:
        old, new = old[:-1], new[:-1]  # whole lines for whole lines
    return "\n" in old or "\n" in new
