"""The runs of whole lines that libcst is given. All other text is never parsed by it, so cannot change."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import libcst

from tf1migrate.cst.lines import PASS, Line, as_block
from tf1migrate.source.syntax import ancestors, block_of, first_line, parent
from tf1migrate.source.tokens import logical_lines

_HEADED = (ast.If, ast.For, ast.While, ast.With, ast.FunctionDef, ast.ClassDef)


class Unparsed(Exception):
    """libcst rejects some code that Python takes, and would alter some other."""


@dataclass
class Fragment:
    statements: list[ast.stmt]  # next to each other in one block
    first: int  # lines, counted from 1
    last: int
    is_header: bool = False  # of one compound statement, whose body is left out


class Parsed(NamedTuple):
    module: libcst.Module
    statements: list[Any]
    below: list[Line]  # the comments and blank lines after the last
    respelled: dict[str, str]  # lines as libcst prints them, and as they were


class SourceText:
    def __init__(self, text: str, tree: ast.Module) -> None:
        self.text, self.tree = text, tree
        self.lines = ["", *text.removesuffix("\n").split("\n")]

    @cached_property
    def indent_unit(self) -> str:
        bodies = (getattr(statement, "body", None) for statement in self.tree.body)
        return next(filter(None, (self.indent(body[0]) for body in bodies if body)), "    ")

    @cached_property
    def quote(self) -> str:
        """The quotation mark that the file prefers."""
        double = self.text.count('"') - 3 * self.text.count('"""')
        return "'" if self.text.count("'") - 3 * self.text.count("'''") > double else '"'

    def indent(self, statement: ast.stmt) -> str:
        return _indent(self.lines[first_line(statement)]).rpartition("\f")[2]

    def between(self, first: int, last: int) -> str:
        return "".join(f"{line}\n" for line in self.lines[first : last + 1])

    def around(self, node: ast.AST, with_gaps: bool) -> Fragment:
        """The least that parses on its own. `with_gaps` takes in the comments and blank lines beside it."""
        statement = next(s for s in (node, *ancestors(node)) if isinstance(s, ast.stmt) and self._is_free(s))
        run = self._sharing_lines(statement)
        if not with_gaps and self._is_in_header(statement, node):
            return Fragment(run, first_line(statement), first_line(statement.body[0]) - 1, True)  # type: ignore[attr-defined]
        if not with_gaps:
            return Fragment(run, first_line(run[0]), run[-1].end_lineno or 0)
        return Fragment(run, self._top(run[0]), self._bottom(run[-1]))

    def parse(self, fragment: Fragment) -> Parsed:
        indent = self.indent(fragment.statements[0])
        has_blocks = any(hasattr(s, "body") or isinstance(s, ast.Match) for s in fragment.statements)
        if fragment.first == fragment.last and not has_blocks and "\f" not in self.lines[fragment.first]:
            line = _parsed(f"{self.lines[fragment.first].lstrip()}\n", fragment.first)  # no indent counts
            return Parsed(line.with_changes(default_indent=self.indent_unit), [*line.body], [], {})
        # The first block that libcst sees sets the default indent. The last `pass` takes the comments below.
        prefix = f"if 1:\n{self.indent_unit}pass\npass\n" * has_blocks + "if 1:\n" * bool(indent)
        suffix = f"{indent}{self.indent_unit * fragment.is_header}pass\n"
        code = (prefix or "pass\n") + self.between(fragment.first, fragment.last) + suffix
        module = _parsed(_without_form_feeds(code), fragment.first)
        # What libcst respells is in the headers of blocks, or has a form feed.
        respelled = _respelled(code, module.code, fragment.first) if has_blocks or "\f" in code else {}
        last: Any = module.body[-1]
        found = [*(last.body.body if indent else module.body[1 + has_blocks :])]
        module = module.with_changes(default_indent=self.indent_unit)
        if fragment.is_header:
            return Parsed(module, found, [], respelled)
        return Parsed(module, found[:-1], [*found[-1].leading_lines], respelled)

    def printed(self, fragment: Fragment, parsed: Parsed, new: list[Line]) -> str:
        """The text of lines that take a fragment's place."""
        indent, code_for = self.indent(fragment.statements[0]), parsed.module.code_for_node
        wrapper = as_block(libcst.IndentedBlock([], indent=indent or None), [*new, PASS])
        code = code_for(wrapper)[1:] if indent else "".join(map(code_for, wrapper.body))
        lines = code.split("\n")[: -2 - fragment.is_header]
        return "".join(f"{parsed.respelled.get(line, line)}\n" for line in lines)

    def _is_free(self, statement: ast.stmt) -> bool:
        """Whether it is in a block with lines of its own, unlike an `elif` or the body of `if x: y`."""
        start = block_of(statement)[0]
        line = self.lines[start.lineno].encode()
        is_elif = isinstance(start, ast.If) and line[start.col_offset :].startswith(b"elif")
        is_continued = self.lines[start.lineno - 1].endswith("\\") and not self._is_gap(start.lineno - 1)
        return isinstance(parent(statement), ast.Module) or not (
            is_elif or is_continued or line[: start.col_offset].strip()
        )

    def _sharing_lines(self, statement: ast.stmt) -> list[ast.stmt]:
        block = block_of(statement)
        first = last = block.index(statement)
        while first and self._is_joined(block[first - 1], block[first]):
            first -= 1
        while last + 1 < len(block) and self._is_joined(block[last], block[last + 1]):
            last += 1
        return block[first : last + 1]

    def _is_joined(self, one: ast.stmt, following: ast.stmt) -> bool:
        end = self.lines[one.end_lineno or 0].encode()[one.end_col_offset :]
        return one.end_lineno == following.lineno or end.endswith(b"\\") and b"#" not in end

    def _is_in_header(self, statement: ast.stmt, node: ast.AST) -> bool:
        if not isinstance(statement, _HEADED) or not self._is_free(statement.body[0]):
            return False
        return node is statement or next(a for a in ancestors(node) if isinstance(a, ast.stmt)) is statement

    def _top(self, statement: ast.stmt) -> int:
        block, line = block_of(statement), first_line(statement)
        earlier = block[: block.index(statement)]
        limit = self._end(earlier[-1]) if earlier else 0
        while line - 1 > limit and self._is_gap(line - 1):
            line -= 1
        return line

    def _bottom(self, statement: ast.stmt) -> int:
        block, line = block_of(statement), self._end(statement)
        while statement is not block[-1] and not self.lines[line + 1].strip():
            line += 1
        return line

    def _end(self, statement: ast.stmt) -> int:
        """Its last line, with the comments that end its blocks."""
        line = last = statement.end_lineno or 0
        body = getattr(statement.cases[0] if isinstance(statement, ast.Match) else statement, "body", None)
        if not body or not self._is_free(body[0]):
            return last
        depth = len(self.indent(body[0])) - 1
        while line + 1 < len(self.lines) and self._is_gap(line := line + 1):
            if self.lines[line].strip():
                if len(_indent(self.lines[line])) <= depth:
                    break
                last = line
        return last

    def _is_gap(self, line: int) -> bool:
        return self.lines[line].lstrip()[:1] in ("", "#")


def merged(fragments: Iterable[Fragment]) -> list[Fragment]:
    """In the order of the text, with those that share a line made one."""
    found: list[Fragment] = []
    for fragment in sorted(fragments, key=lambda f: (f.first, -f.last, f.is_header)):
        last = found[-1] if found else None
        is_sibling = last and block_of(last.statements[0]) is block_of(fragment.statements[0])
        if last and is_sibling and not (last.is_header or fragment.is_header and fragment.first > last.last):
            if fragment.first <= last.last + 1:
                last.statements += [s for s in fragment.statements if s not in last.statements]
                last.last = max(last.last, fragment.last)
                continue
        elif last and fragment.last <= last.last:
            continue
        elif last and fragment.first <= last.last:  # comments between a header and its body
            last.last = fragment.first - 1
        found.append(fragment)
    return found


def _parsed(code: str, first: int) -> libcst.Module:
    try:
        return libcst.parse_module(code)
    except libcst.ParserSyntaxError as error:
        raise Unparsed(f"libcst cannot parse line {first}: {error.message}") from None


def _respelled(code: str, printed: str, first: int) -> dict[str, str]:
    if code == printed:
        return {}
    old, new = code.split("\n"), printed.split("\n")
    if len(old) != len(new):
        raise Unparsed(f"libcst would alter the code from line {first}")
    return {line: was for line, was in zip(new, old, strict=True) if line != was and line not in old}


def _without_form_feeds(code: str) -> str:
    """Before a statement, libcst takes one for part of its block's indent."""
    if "\f" not in code:
        return code
    lines = code.split("\n")
    for first, *_ in logical_lines(code):
        line, column = first.start
        if first.string.strip():
            lines[line - 1] = lines[line - 1][:column].rpartition("\f")[2] + lines[line - 1][column:]
    return "\n".join(lines)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
