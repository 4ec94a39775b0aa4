"""One parsed file, and the way from its syntax tree back to its text."""

from __future__ import annotations

import ast
import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from tf1migrate.analysis.scopes import Index, Scope
from tf1migrate.core.findings import Location
from tf1migrate.core.splices import Span
from tf1migrate.source.syntax import end_of, linked, parse, start_of

Node = TypeVar("Node", bound=ast.AST)


class Module:
    """One version of a file's text. An edit makes a new Module, so cached facts never go stale."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.text = text
        self.facts: dict[object, Any] = {}  # see `of_own_text`

    def __reduce__(self) -> tuple[type[Module], tuple[Path, str]]:
        """Another process parses the text again."""
        return Module, (self.path, self.text)

    def drop_tree(self) -> None:
        """Free the syntax tree, whose nodes nothing may use again. A later question parses the text anew."""
        self.facts.clear()
        vars(self).pop("index", None)
        vars(self).pop("_by_kind", None)
        for node in vars(self).pop("nodes", ()):
            vars(node).clear()  # or its links would keep the tree until the collector's next full pass

    def matches(self, pattern: re.Pattern[str]) -> bool:
        if pattern not in self.facts:
            self.facts[pattern] = pattern.search(self.text)
        return bool(self.facts[pattern])

    @cached_property
    def names_tensorflow(self) -> bool:
        return "tensorflow" in self.text

    @cached_property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def nodes(self) -> list[Any]:
        """Each node, then all that is below it."""
        return linked(parse(self.text))

    def nodes_of(self, *kinds: type[Node]) -> list[Node]:
        """Those of each kind in turn."""
        return [node for kind in kinds for node in self._by_kind[kind]]

    @cached_property
    def _by_kind(self) -> dict[type, list[Any]]:
        found = defaultdict(list)
        for node in self.nodes:
            found[type(node)].append(node)
        return found

    @property
    def tree(self) -> ast.Module:
        root: ast.Module = self.nodes[0]
        return root

    def scope(self, node: ast.AST) -> Scope:
        """That of the tree, a class, a function or a comprehension."""
        return self.index.scopes[node]

    @cached_property
    def parses(self) -> bool:
        try:
            return self.tree is not None
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False

    @cached_property
    def index(self) -> Index:
        return Index(self.nodes)

    @cached_property
    def import_words(self) -> set[str]:
        """The words of the modules and names that it imports."""
        statements = self.index.imports if self.parses else []
        names = [alias.name for statement in statements for alias in statement.names]
        names += [s.module for s in statements if isinstance(s, ast.ImportFrom) and s.module]
        return {word for name in names for word in name.split(".")}

    def may_name(self, word: str) -> bool:
        """Whether to look for a word in its index. A file whose text lacks the word is not parsed."""
        return ("nodes" in vars(self) or word in self.text) and self.parses

    @property
    def possible_import_words(self) -> set[str]:
        """At least those, without parsing a file for their sake."""
        return self.import_words if "nodes" in vars(self) else self._words

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self.text))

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
        if self.text.isascii():
            return start + utf8_column
        return start + len(self.text[start : start + utf8_column].encode()[:utf8_column].decode())

    def span(self, node: ast.AST) -> Span:
        """Where a node stands, without any parentheses around it."""
        at: Any = node
        return Span(self.offset(at.lineno, at.col_offset), self.offset(at.end_lineno, at.end_col_offset))

    def source(self, node: ast.AST) -> str:
        start, end = self.span(node)
        return self.text[start:end]

    def location(self, node: ast.AST) -> Location:
        line, column = start_of(node.context_expr if isinstance(node, ast.withitem) else node)
        if not self.text.isascii():
            column = self.offset(line, column) - self.line_starts[line - 1]
        return Location(self.path, line, column + 1)

    def location_of_name(self, attribute: ast.Attribute) -> Location:
        """Of the word after the dot."""
        line, end = end_of(attribute)
        return self.location(ast.Name("", lineno=line, col_offset=end - len(attribute.attr.encode())))
