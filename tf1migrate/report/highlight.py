"""Colour the lines of a Python file that a report shows."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from pygments.lexers.python import PythonLexer
from pygments.token import Comment, Keyword, Number, String, is_token_subtype

_STYLES = ((Keyword, "k"), (String, "s"), (Comment, "c"), (Number, "n"))
_DEFINITION = re.compile(r"\s*(def \w+\(|class \w+[(:])")


class Piece(NamedTuple):
    style: str  # CSS classes
    text: str


class Highlighter:
    """Lexing whole files costs more than migrating them, so each line is lexed from the definition above."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._starts = [
            0,
            *(index for index, line in enumerate(lines) if _DEFINITION.match(line)),
            len(lines),
        ]
        self._rows: Iterator[list[Piece]] = iter(())
        self._next = self._end = 0

    def __call__(self, index: int) -> list[Piece]:
        """The pieces of a line. Lines must be asked for in rising order."""
        if index >= self._end:
            after = bisect_right(self._starts, index)
            self._next, self._end = self._starts[after - 1 : after + 1]
            self._rows = _lexed(self._lines[self._next : self._end])
        skipped, self._next = index - self._next, index + 1
        return next(islice(self._rows, skipped, None))


def _lexed(lines: list[str]) -> Iterator[list[Piece]]:
    row: list[Piece] = []
    for _, kind, text in PythonLexer().get_tokens_unprocessed("\n".join(lines) + "\n"):
        for number, part in enumerate(text.split("\n")):
            if number:
                yield row
                row = []
            if part:
                row.append(Piece(_style(kind), part))


@cache
def _style(kind: Any) -> str:
    return next((name for family, name in _STYLES if is_token_subtype(kind, family)), "")
