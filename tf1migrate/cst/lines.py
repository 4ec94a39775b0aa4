"""A block as a flat list of lines: statements, comments and blank lines. The rules for comments are here.

A statement owns the comments directly above it, and takes them along when it moves. Any other comment stays
where it is. One that an edit would drop goes above the statement that it was in.
"""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import libcst

from tf1migrate.cst.printing import code_of
from tf1migrate.source.document import CELL_MARK
from tf1migrate.source.syntax import parent
from tf1migrate.source.tokens import comments

Line = Any  # an EmptyLine, or a statement that has no leading lines; None where one was taken out

_OF_THE_FILE = re.compile(rf"{CELL_MARK}|#!|#.*coding[:=]")
PASS = libcst.SimpleStatementLine([libcst.Pass()])


def flattened(statements: Iterable[Any]) -> list[Line]:
    return [line for s in statements for line in (*s.leading_lines, below(s, ()))]


def below(statement: Any, lines: Sequence[Line]) -> Line:
    """The statement with these leading lines."""
    return statement.with_changes(leading_lines=lines) if lines or statement.leading_lines else statement


def as_block(block: libcst.IndentedBlock, lines: Sequence[Line]) -> libcst.IndentedBlock:
    statements: list[Line] = []
    waiting: list[Line] = []
    for line in lines if any(map(is_statement, lines)) else [*lines, PASS]:
        if is_statement(line):
            statements.append(below(line, waiting))
            waiting = []
        else:
            waiting.append(line)
    return block.with_changes(body=statements, footer=waiting)


def is_statement(line: Line) -> bool:
    return line is not None and type(line) is not libcst.EmptyLine


def is_blank(line: Line) -> bool:
    return type(line) is libcst.EmptyLine and not line.comment


def split_comments(above: Sequence[libcst.EmptyLine], node: ast.stmt) -> tuple[list[Line], list[Line]]:
    """The lines above a statement that stay, and those that it owns. The head of a file stays."""
    top = len(above)
    while top and (comment := above[top - 1].comment) and not _OF_THE_FILE.match(comment.value):
        top -= 1
    tree = parent(node)
    if isinstance(tree, ast.Module):
        is_licence = node is tree.body[0] and (top == 0 or len(above) - top > 1)
        if is_licence or top == 0 and tree.body[1:2] == [node] and ast.get_docstring(tree) is not None:
            return [*above], []
    return [*above[:top]], [*above[top:]]


def comments_of(lines: Iterable[Line]) -> Counter[str]:
    code = "".join(code_of(line) for line in lines if line is not None)
    return comments(code) if "#" in code else Counter()


def as_lines(lost: Counter[str]) -> list[Line]:
    return [libcst.EmptyLine(comment=libcst.Comment(comment)) for comment in lost.elements()]


def end_of(lines: list[Line], count: int) -> int:
    """The index after that many statements."""
    places = [index for index, line in enumerate(lines) if is_statement(line)][:count]
    return places[-1] + 1 if places else 0


def with_comments(old: Line, new: list[Line], end: int, may_end_in_copy: bool) -> list[Line]:
    """Give an old statement's comments to the new lines up to `end`. A copy of it has them already."""
    lost = comments_of([old]) - comments_of(new[:end][-1:] if may_end_in_copy else [])
    ending = getattr(old, "trailing_whitespace", None)
    free = getattr(new[end - 1], "trailing_whitespace", None) if end else None
    if ending and ending.comment and lost[ending.comment.value] and free and not free.comment:
        new[end - 1] = new[end - 1].with_changes(trailing_whitespace=ending)
        lost[ending.comment.value] -= 1
    return [*as_lines(lost), *new]


def _is_cell_mark(line: Line) -> bool:
    return bool(getattr(line, "comment", None)) and line.comment.value.startswith(CELL_MARK)


def closed_up(lines: Sequence[Line], starts_block: bool, ends_block: bool) -> list[Line]:
    """Where statements were taken out, the longer of the runs of blank lines around them stays."""
    found: list[Line] = []
    runs: list[list[Line]] = [[]]
    for line in [*lines, PASS]:
        if line is None:
            runs.append([])
        elif is_blank(line):
            runs[-1].append(line)
        else:
            is_at_edge = starts_block and not found or ends_block and line is PASS
            is_at_edge = is_at_edge or any(map(_is_cell_mark, (line, *found[-1:])))
            found += [*([] if len(runs) > 1 and is_at_edge else max(runs, key=len)), line]
            runs = [[]]
    return found[:-1]


def split(line: Any) -> list[Any]:
    """Statements that semicolons join, each on a line of its own."""
    if not isinstance(line, libcst.SimpleStatementLine) or len(line.body) == 1:
        return [line]
    found = [
        libcst.SimpleStatementLine([s.with_changes(semicolon=libcst.MaybeSentinel.DEFAULT)])
        for s in line.body
    ]
    found[0] = found[0].with_changes(leading_lines=line.leading_lines)
    trailing = line.trailing_whitespace
    if trailing.comment and isinstance(semicolon := line.body[-1].semicolon, libcst.Semicolon):
        trailing = trailing.with_changes(whitespace=semicolon.whitespace_after)
    return [*found[:-1], found[-1].with_changes(trailing_whitespace=trailing)]


def rejoined(new: list[Line], old: libcst.SimpleStatementLine) -> list[Line]:
    statements = [line for line in new if is_statement(line)]
    if not statements or not all(isinstance(line, libcst.SimpleStatementLine) for line in statements):
        return new
    trailing = old.trailing_whitespace
    others = [
        line
        for line in new
        if isinstance(line, libcst.EmptyLine)
        and not (trailing.comment and line.comment and line.comment.value == trailing.comment.value)
    ]
    body = [s for line in statements for s in line.body]
    if len(body) == len(old.body):  # in a notebook, a last semicolon hides the result
        body = [s.with_changes(semicolon=was.semicolon) for s, was in zip(body, old.body, strict=True)]
    return [*others, libcst.SimpleStatementLine(body, trailing_whitespace=trailing)]


def indented(suite: Any) -> Any:
    if isinstance(suite, libcst.IndentedBlock):
        return suite
    return libcst.IndentedBlock(
        [libcst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)]
    )
