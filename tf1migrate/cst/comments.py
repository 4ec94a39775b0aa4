"""Add comments to lines. No code changes, so libcst parses none."""

from __future__ import annotations

import tokenize
from collections.abc import Mapping, Sequence

from tf1migrate.source.document import CELL_MARK
from tf1migrate.source.tokens import logical_lines


class LogicalLines:
    """A comment goes above a logical line, so never into a string or a continuation. Lines count from 1."""

    def __init__(self, text: str) -> None:
        self._lines = ["", *text.split("\n")]
        self._starts = [0]
        for tokens in logical_lines(text):
            if tokens[0].type not in (tokenize.COMMENT, tokenize.NL):
                first = tokens[0].start[0]
                while self._lines[first - 1].strip() == "\\":
                    first -= 1
                self._starts += [first] * (tokens[-1].start[0] + 1 - len(self._starts))

    def start_of(self, line: int) -> int | None:
        """A comment or a blank line belongs to the code after it, since `#!` must stay first."""
        return self._starts[line] if 0 < line < len(self._starts) else None

    def comments_above(self, start: int) -> list[str]:
        found = []
        while (line := self._lines[start := start - 1].strip()).startswith("#"):
            if line.startswith(CELL_MARK):
                break
            found.append(line)
        return found

    def with_comments(self, comments: Mapping[int, Sequence[str]]) -> str:
        lines = []
        for number, line in enumerate(self._lines[1:], 1):
            indent = line[: len(line) - len(line.lstrip())].rpartition("\f")[2]
            lines += [*(indent + comment for comment in comments.get(number, ())), line]
        return "\n".join(lines)
