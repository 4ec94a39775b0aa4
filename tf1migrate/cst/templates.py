"""Parse a rule's new code, and fill in its holes."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, Protocol

import libcst

from tf1migrate.core.edits import COMMENTS, HOLE, Copy, hole_address
from tf1migrate.cst import lines
from tf1migrate.cst.brackets import bare, fitted
from tf1migrate.cst.breaks import Breaks
from tf1migrate.cst.fragments import SourceText
from tf1migrate.cst.ledger import Ledger
from tf1migrate.cst.lines import Line
from tf1migrate.cst.printing import LINE_LENGTH, code_of, width, wrapped
from tf1migrate.cst.twins import Twins, has_no_twin
from tf1migrate.cst.visiting import Transformer, holds_code
from tf1migrate.source.syntax import ancestors, statement_of

_FIRST = "if 1:\n    pass\npass\n"  # makes four spaces the default indent, which the file's own then replaces


class Editing(Protocol):
    """The transformer, as its parts see it."""

    source: SourceText
    ledger: Ledger
    twins: Twins

    def expression(self, node: ast.expr) -> libcst.BaseExpression: ...
    def statements(self, nodes: Sequence[ast.stmt], are_moved: bool) -> list[Line]: ...
    def copied(self, copy: Copy) -> Any: ...


def template_at(editor: Editing, node: ast.AST) -> Template:
    quote = editor.source.quote
    for above in ancestors(node):
        if isinstance(above, ast.JoinedStr) and not has_no_twin(above):
            quote = "'" if code_of(bare(editor.twins.of(above))).endswith('"') else '"'
    return Template(editor, quote, editor.source.indent_unit, len(editor.source.indent(statement_of(node))))


@lru_cache(maxsize=1024)
def _expression(code: str) -> libcst.BaseExpression:
    return libcst.parse_expression(code)


@lru_cache(maxsize=1024)
def _statements(code: str) -> Sequence[libcst.BaseStatement]:
    """With a last `pass`, which takes the comments below."""
    return libcst.parse_module(_FIRST + code.removesuffix("\n") + "\npass\n").body[2:]


class Template(Transformer):
    def __init__(self, old: Editing, quote: str, unit: str, margin: int = 0) -> None:
        super().__init__()
        self._old, self._quote, self._unit, self._margin = old, quote, unit, margin
        self._above: list[libcst.CSTNode | None] = []
        self._breaks: Breaks | None = None
        self._firsts: dict[libcst.CSTNode, ast.AST] = {}  # the old code with which a new node starts

    def expression(self, code: str, breaks: Breaks | None) -> Any:
        parsed, self._breaks, self._above = _expression(code), breaks, [None]
        return parsed.visit(self) if '"' in code or HOLE.search(code) or self._old.ledger.copies else parsed

    def lines(self, code: str) -> list[Line]:
        found = self._with_comments(self._lines(_statements(code))[:-1])
        return [line.with_changes(indent=False) if lines.is_blank(line) else line for line in found]

    def _lines(self, statements: Sequence[Any]) -> list[Line]:
        found: list[Line] = []
        for line in lines.flattened(statements):
            names = (
                [getattr(getattr(s, "value", None), "value", "") for s in line.body]
                if isinstance(line, libcst.SimpleStatementLine)
                else [""]
            )
            holes = [HOLE.fullmatch(name) if isinstance(name, str) else None for name in names]
            nodes = [self._old.ledger.node(hole_address(hole)) for hole in holes if hole]
            if nodes and isinstance(nodes[0], ast.stmt):
                found += self._old.statements(
                    nodes, are_moved=any(hole and hole[1] == "move" for hole in holes)
                )
            elif (copy := self._copy_in(line)) and copy.at.is_statement:
                found += self._old.copied(copy)
            elif copy:  # its layout stays
                found.append(line.visit(self))
            else:
                found.append(self._fitting(line.visit(self)) if lines.is_statement(line) else line)
        return found

    def _copy_at(self, node: Any) -> Copy | None:
        is_named = type(node) is libcst.Attribute and type(node.value) is libcst.Name
        return self._old.ledger.copies.get(f"{node.value.value}.{node.attr.value}") if is_named else None

    def _copy_in(self, line: Line) -> Copy | None:
        """The copy that is a line's whole value."""
        is_simple = isinstance(line, libcst.SimpleStatementLine)
        return self._copy_at(getattr(line.body[0], "value", None)) if is_simple else None

    def _with_comments(self, found: list[Line]) -> list[Line]:
        claimed: set[int] = set()  # where the statements of later marks end, counted from the last line
        for index, line in reversed(list(enumerate(found))):
            comment = getattr(line, "comment", None)
            if mark := comment and COMMENTS.fullmatch(comment.value):
                node = self._old.ledger.node(hole_address(mark))
                twin, above = self._old.twins.line_of(node)
                own = lines.split_comments(above, node)[1]
                self._old.ledger.placed_comments += lines.comments_of([*own, twin])
                rest = found[index + 1 :]
                end = lines.end_of(rest, int(mark[7]))
                found[index:] = [*own, *lines.with_comments(twin, rest, end, len(rest) - end not in claimed)]
                claimed |= {len(rest) - end} if end else set()
        return found

    def _fitting(self, line: Any) -> Any:
        if isinstance(line, libcst.With) and "\n" not in code_of(item := line.items[-1].item):
            if self._margin + width(item) + len("with :") > LINE_LENGTH:
                item = wrapped(item, hanging_indent(self._unit), hanging_indent(self._unit), self._margin)
            return line.with_changes(items=[*line.items[:-1], line.items[-1].with_changes(item=item)])
        if not isinstance(line, libcst.SimpleStatementLine) or code_of(line).count("\n") > 1:
            return line
        if self._margin + width(line.body[0]) <= LINE_LENGTH:
            return line
        return line.with_changes(
            body=[wrapped(line.body[0], "", hanging_indent(self._unit), self._margin), *line.body[1:]]
        )

    def on_visit(self, node: libcst.CSTNode) -> bool:
        self._above.append(node)
        return holds_code(type(node), libcst.IndentedBlock)

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        self._above.pop()
        if type(original_node) is libcst.Name and (hole := HOLE.fullmatch(original_node.value)):
            node = self._firsts[original_node] = self._old.ledger.node(hole_address(hole))
            with self._old.ledger.without_replacing(node) if hole[1] == "original" else nullcontext():
                new = self._old.expression(node)
            if original_node.lpar:
                return new if new.lpar else new.with_changes(lpar=original_node.lpar, rpar=original_node.rpar)
            return fitted(new, original_node, self._above)
        if copy := self._copy_at(original_node):
            new = self._old.copied(copy)
            if original_node.lpar:
                return new if new.lpar else new.with_changes(lpar=original_node.lpar, rpar=original_node.rpar)
            return fitted(new, original_node, self._above)
        if type(original_node) is libcst.IndentedBlock:
            self._margin += len(self._unit)
            filled = self._with_comments([*self._lines(original_node.body), *original_node.footer])
            filled = [line.with_changes(indent=False) if lines.is_blank(line) else line for line in filled]
            self._margin -= len(self._unit)
            return lines.as_block(original_node, lines.closed_up(filled, True, True))
        if (
            type(original_node) is libcst.SimpleString
            and original_node.quote == '"'
            and "'" not in original_node.value
        ):
            return original_node.with_changes(
                value=f"{original_node.prefix}{self._quote}{original_node.raw_value}{self._quote}"
            )
        return self._with_breaks(original_node, updated_node, self._breaks) if self._breaks else updated_node

    def _with_breaks(self, template: Any, new: Any, breaks: Breaks) -> Any:
        if isinstance(template, libcst.Call):
            return self._with_argument_breaks(template, new, breaks)
        receiver = template.value if isinstance(template, libcst.Attribute) else None
        if isinstance(receiver, libcst.Name) and receiver in self._firsts:
            new = breaks.with_dot(self._firsts[receiver], new)
        for inner in (getattr(template, name, None) for name in ("value", "left", "right")):
            if isinstance(inner, libcst.CSTNode) and inner in self._firsts:
                self._firsts.setdefault(template, self._firsts[inner])
        return new

    def _with_argument_breaks(self, template: libcst.Call, call: libcst.Call, breaks: Breaks) -> libcst.Call:
        arguments = list(call.args)
        for index, argument in enumerate(template.args):
            # The break before a first argument is left to an outer call, which may have a comma for it.
            if not index and any(isinstance(above, libcst.Arg) for above in self._above):
                continue
            if argument in self._firsts and (
                space := breaks.before_argument(self._firsts[argument], not index)
            ):
                if index:
                    arguments[index - 1] = arguments[index - 1].with_changes(
                        comma=libcst.Comma(whitespace_after=space)
                    )
                else:
                    call = call.with_changes(whitespace_before_args=space)
        if template.args and template.args[0] in self._firsts:
            self._firsts[template] = self._firsts[template.args[0]]
        return call.with_changes(args=arguments)


def hanging_indent(unit: str) -> str:
    return "\t" if unit == "\t" else "    "
