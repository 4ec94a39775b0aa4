"""Edits to text, which may nest, and the plans that group them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tf1migrate.core.findings import Finding


class Span(NamedTuple):
    """A range of characters in a module's text."""

    start: int
    end: int


Part = str | Span


class Edit(NamedTuple):
    """Replace `span` by `parts`. A part that is a span copies that text, with the edits inside it."""

    span: Span
    parts: tuple[Part, ...]


def replace(span: Span, *parts: Part) -> Edit:
    return Edit(span, parts)


def insert(offset: int, *parts: Part) -> Edit:
    return Edit(Span(offset, offset), parts)


@dataclass
class Plan:
    """Edits that are applied together or not at all."""

    rule: str
    edits: dict[Path, list[Edit]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)  # reported if it is applied
    if_skipped: list[Finding] = field(default_factory=list)  # reported if it is not
    prepares: bool = False  # it only makes way: the stage runs again on its result


class OverlapError(Exception):
    """Two edits cross, or one lies in text that another drops."""


def render(text: str, edits: Iterable[Edit]) -> str:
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
