"""One parsed file, and the way from its syntax tree back to its text."""

from __future__ import annotations

import ast
import re
from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import Any

from tf1migrate.analysis.nodes import Nodes, compact, parse, start_of
from tf1migrate.analysis.outline import Body, Outline
from tf1migrate.analysis.scopes import Index, Scope
from tf1migrate.core.edits import Span
from tf1migrate.core.findings import Location

_IMPORT_TEXT = re.compile(r"from[ \t]+[\w.]+(?=[ \t]*import\b)|import\b(?:[ \t]*\([^)]*\)|(?:.*\\\n)*.*)")


class Module:
    """One version of a file's text. An edit makes a new Module, so cached facts never go stale."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self.bodies: Sequence[Body] = ()  # if they are known, `tree` parses each only when it is read
        self._matches: dict[re.Pattern[str], bool] = {}

    def matches(self, pattern: re.Pattern[str]) -> bool:
        if pattern not in self._matches:
            self._matches[pattern] = bool(pattern.search(self.text))
        return self._matches[pattern]

    @cached_property
    def names_tensorflow(self) -> bool:
        return "tensorflow" in self.text

    @cached_property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def nodes(self) -> Nodes:
        return self.outline.all_nodes() if "outline" in vars(self) else compact(parse(self.text))

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.text, self.bodies)

    @property
    def tree(self) -> ast.Module:
        root: ast.Module = self.outline.tree if self._is_outlined else self.nodes[0]
        return root

    def scope(self, node: ast.AST) -> Scope:
        """That of the tree, a class, a function or a comprehension, without parsing any other body."""
        return self.outline.scope(node) if self._is_outlined else self.index.scopes[node]

    @property
    def _is_outlined(self) -> bool:
        return bool(self.bodies) and "nodes" not in vars(self)

    @cached_property
    def parses(self) -> bool:
        try:
            return self.tree is not None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False

    @cached_property
    def index(self) -> Index:
        return Index(self.nodes)

    @property
    def is_indexed(self) -> bool:
        """Whether `index` is there already, and so costs nothing."""
        return "index" in vars(self)

    @cached_property
    def import_words(self) -> set[str]:
        """At least the words of every import statement, found without parsing."""
        return set(re.findall(r"\w+", " ".join(_IMPORT_TEXT.findall(self.text))))

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> Sequence[int]:
        """And last, where a further line would start."""
        lines = BytesIO(self.text.encode("ascii", "replace") + b"\n")  # a byte for each character
        return array("i", [0, *accumulate(map(len, lines))])

    def line(self, number: int) -> str:
        """Counted from 1; empty if there is no such line."""
        starts = self.line_starts
        return self.text[starts[number - 1] : starts[number] - 1] if 0 < number < len(starts) else ""

    def offset(self, line: int, utf8_column: int) -> int:
        start = self.line_starts[line - 1]
        if self.text.isascii():  # which takes no time
            return start + utf8_column
        return start + len(self.text[start : start + utf8_column].encode()[:utf8_column].decode())

    def span(self, node: ast.AST) -> Span:
        """Where a node stands, without any parentheses around it."""
        at: Any = node
        if self.text.isascii():
            starts = self.line_starts
            ends = starts[at.lineno - 1] + at.col_offset, starts[at.end_lineno - 1] + at.end_col_offset
            return tuple.__new__(Span, ends)  # in half the time of `Span(*ends)`
        return Span(self.offset(at.lineno, at.col_offset), self.offset(at.end_lineno, at.end_col_offset))

    def source(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def location(self, node: ast.AST) -> Location:
        line, column = start_of(node)
        if not self.text.isascii():
            column = self.offset(line, column) - self.line_starts[line - 1]
        return Location(self.path, line, column + 1)

    def indent_of(self, node: ast.AST) -> str:
        """The white space that starts the node's first line."""
        line = self.line(start_of(node)[0])
        return line[: len(line) - len(line.lstrip())].rpartition("\f")[2]

    @cached_property
    def indent_unit(self) -> str:
        for statement in self.tree.body:
            body = getattr(statement, "body", None)
            if body and (indent := self.indent_of(body[0])):
                return indent
        return "    "

    @cached_property
    def quote(self) -> str:
        """The quotation mark that this file prefers."""
        double = self.text.count('"') - 3 * self.text.count('"""')
        return "'" if self.text.count("'") - 3 * self.text.count("'''") > double else '"'
