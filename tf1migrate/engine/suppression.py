"""`# tf1migrate: ignore[rule, ...]` and `# tf1migrate: ignore-file[rule, ...]` comments."""

from __future__ import annotations

import re
import tokenize
from collections import defaultdict

from tf1migrate.core.edits import Edit, Insert, InsertAfter, Remove, Replace
from tf1migrate.core.splices import Span, Splice
from tf1migrate.source.tokens import logical_lines

_COMMENT = re.compile(r"#\s*tf1migrate:\s*ignore(-file)?(?![\w-])(?:\s*\[([^\]]*)\])?")
_EVERY_RULE = "*"


class Suppressions:
    """A comment covers the whole logical line that it stands in, however many lines that takes."""

    def __init__(self, text: str, is_python: bool = True) -> None:
        self.text = text
        self.in_file: set[str] = set()
        self.on_line: dict[int, set[str]] = defaultdict(set)
        if "tf1migrate:" not in text:
            return
        if not is_python:
            for number, line in enumerate(text.split("\n"), 1):
                self._note(line, number, number)
            return
        for tokens in logical_lines(text):
            for token in tokens:
                if token.type == tokenize.COMMENT:
                    self._note(token.string, tokens[0].start[0], tokens[-1].start[0])

    def _note(self, comment: str, first: int, last: int) -> None:
        for whole_file, names in _COMMENT.findall(comment):
            rules = set(names.replace(",", " ").split()) or {_EVERY_RULE}
            for covered in (
                [self.in_file] if whole_file else [self.on_line[n] for n in range(first, last + 1)]
            ):
                covered |= rules

    @property
    def whole_file(self) -> bool:
        return _EVERY_RULE in self.in_file

    def covers(self, rule: str, line: int = 0) -> bool:
        return any(
            rule in rules or _EVERY_RULE in rules for rules in (self.in_file, self.on_line.get(line, ()))
        )

    def forbids(self, rule: str, edit: Edit | Splice) -> bool:
        """Whether the edit changes a covered line. One that it only copies, or writes above, is unchanged."""
        if not self.on_line or self.covers(rule):
            return self.covers(rule)
        if isinstance(edit, Edit):
            return any(self.covers(rule, line) for line in _changed_lines(edit))
        start, end = edit.span
        if start == end and self.text[start - 1 : start] in ("", "\n"):
            return False
        first = self.text.count("\n", 0, start) + 1
        position = self.text.rfind("\n", 0, start) + 1
        for number, line in enumerate(self.text[position : max(start, end - 1) + 1].split("\n"), first):
            if line.strip() and self.covers(rule, number) and not self._is_copied(line, position, edit):
                return True
            position += len(line) + 1
        return False

    @staticmethod
    def _is_copied(line: str, position: int, edit: Splice) -> bool:
        first, last = position + len(line) - len(line.lstrip()), position + len(line)
        return any(isinstance(p, Span) and p.start <= first and last <= p.end for p in edit.parts)


def _changed_lines(edit: Edit) -> set[int]:
    first, last = edit.at.start[0], edit.at.end[0]
    if isinstance(edit, Insert | InsertAfter) and edit.at.is_statement:
        return set()
    if not isinstance(edit, Replace | Remove):
        return {first}
    copied = (range(at.start[0], at.end[0] + 1) for at in edit.holes if at.is_statement)
    return set(range(first, last + 1)).difference(*copied)
