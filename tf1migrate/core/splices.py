"""Edits at offsets, for text that is not Python 3: requirements files, and Python 2."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple


class Span(NamedTuple):
    """A range of characters in a module's text."""

    start: int
    end: int


Part = str | Span


class Splice(NamedTuple):
    """Replace `span` by `parts`. A part that is a span copies that text, with the edits inside it."""

    span: Span
    parts: tuple[Part, ...]

    @property
    def code(self) -> str:
        return " ".join(part for part in self.parts if isinstance(part, str))


def replace(span: Span, *parts: Part) -> Splice:
    return Splice(span, parts)


def insert(offset: int, *parts: Part) -> Splice:
    return Splice(Span(offset, offset), parts)


class OverlapError(Exception):
    """Two edits cross, or one lies in text that another drops."""


def render(text: str, edits: Iterable[Splice]) -> str:
    """Apply edits. Of two with the same span, the earlier is the outer one."""
    ordered = sorted(
        edits, key=lambda edit: (edit.span.start, edit.span.end > edit.span.start, -edit.span.end)
    )
    starts = [edit.span.start for edit in ordered]
    used: set[int] = set()
    open_edits: list[int] = []
    pieces: list[str] = []

    def copy(span: Span) -> None:
        position = span.start
        index = bisect_left(starts, position)
        while index < len(ordered) and starts[index] <= span.end:
            (start, end), parts = ordered[index]
            on_edge = start == end and start in span and bool(open_edits)
            if (
                start >= position
                and end <= span.end
                and index not in open_edits
                and not (on_edge and index in used)
            ):
                pieces.append(text[position:start])
                used.add(index)
                open_edits.append(index)
                for part in parts:
                    if isinstance(part, str):
                        pieces.append(part)
                    else:
                        copy(part)
                open_edits.pop()
                position = end
            index += 1
        pieces.append(text[position : span.end])

    copy(Span(0, len(text)))
    for index, edit in enumerate(ordered):
        if index not in used:
            raise OverlapError(
                f"an edit of {text[edit.span.start : edit.span.end][:60]!r} was covered by another"
            )
    return "".join(pieces)
