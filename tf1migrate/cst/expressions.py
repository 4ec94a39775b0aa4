"""Make the edits inside a statement: of expressions, names and items."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import libcst

from tf1migrate.core.edits import (
    Append,
    AsTuple,
    Edit,
    Insert,
    InsertAfter,
    InsertMethod,
    Remove,
    Rename,
    original,
)
from tf1migrate.core.imports import readable
from tf1migrate.cst import items
from tf1migrate.cst.brackets import bare, fitted
from tf1migrate.cst.breaks import Breaks
from tf1migrate.cst.ledger import Conflict
from tf1migrate.cst.printing import LINE_LENGTH, code_of, filled, width, wrapped
from tf1migrate.cst.templates import Editing, hanging_indent, template_at
from tf1migrate.source.syntax import ancestors, parent, statement_of

_NO_COMMA = libcst.MaybeSentinel.DEFAULT
_MUCH_LONGER = 30  # a line that grows by less is not broken, however long it is


class ExpressionEdits:
    def __init__(self, editor: Editing) -> None:
        self._editor = editor
        self._source, self._ledger = editor.source, editor.ledger

    def replaced(self, edit: Edit, node: ast.expr, twin: Any, around: Sequence[Any]) -> Any:
        if isinstance(node, ast.Starred):
            raise Conflict(f"the starred item on line {node.lineno} can only be removed")
        self._editor.twins.pair(node, twin)
        breaks = Breaks(self._editor.twins, node) if node.lineno != node.end_lineno else None
        with self._ledger.making(edit):
            new = template_at(self._editor, node).expression(edit.code, breaks)
        if breaks:
            new = breaks.finished(new, len(self._source.indent(statement_of(node))))
        is_only_wrapped = original(node) in edit.code and isinstance(new, libcst.Call)  # its layout stays
        if not isinstance(new, libcst.Name | libcst.Attribute) and not is_only_wrapped:
            new = self._within_line(node, new)
        if twin.lpar and not isinstance(twin, libcst.Tuple | libcst.GeneratorExp):
            return bare(new).with_changes(lpar=twin.lpar, rpar=twin.rpar)
        return fitted(new, twin, around)

    def renamed(self, node: ast.AST, twin: Any) -> Any:
        field = {ast.Attribute: "attr", ast.keyword: "keyword"}.get(type(node), "name")
        is_named = isinstance(node, ast.Attribute | ast.keyword | ast.arg | ast.FunctionDef | ast.ClassDef)
        for edit in self._ledger.edits_of(node, Rename) if is_named else ():
            if not edit.code.endswith("="):
                self._ledger.mark_made(edit)
                twin = twin.with_changes(**{field: libcst.Name(edit.code)})
        for edit in self._ledger.edits_of(node, AsTuple):
            self._ledger.mark_made(edit)
            opening = libcst.LeftParen(twin.lbracket.whitespace_after)
            twin = libcst.Tuple(
                twin.elements, [opening], [libcst.RightParen(twin.rbracket.whitespace_before)]
            )
        for edit in self._ledger.edits_of(node, InsertMethod):
            with self._ledger.making(edit):
                call = template_at(self._editor, node).expression(edit.code, None)
            twin = self._after_method(twin, call, node)
        return twin

    def _after_method(self, twin: libcst.Attribute, call: libcst.Call, node: Any) -> libcst.Attribute:
        """In a chain with a line for each method, the new one gets its own."""
        space = twin.dot.whitespace_before
        if isinstance(space, libcst.ParenthesizedWhitespace):
            space = space.with_changes(first_line=libcst.TrailingWhitespace(), empty_lines=[])
        line = self._source.lines[node.end_lineno]
        if node.end_col_offset + len(readable(code_of(call))) > LINE_LENGTH:
            margin = len(self._source.indent(statement_of(node)))
            indent = line[margin : len(line) - len(line.lstrip())]
            call = wrapped(call, indent, hanging_indent(self._source.indent_unit), margin)
        earlier = call.with_changes(func=twin.with_changes(attr=call.func, lpar=[], rpar=[]))
        return twin.with_changes(value=earlier, dot=libcst.Dot(whitespace_before=space))

    def with_items(self, node: ast.AST, twin: Any) -> Any:
        if (found := items.items_of(node)) is None:
            return twin
        children, field, pattern = found
        edits_of = self._ledger.edits_of
        holder = parent(node) or node if isinstance(node, ast.arguments) else node
        appended = edits_of(holder, Append)
        if not appended and not any(edits_of(c, Remove, Insert, InsertAfter, Rename) for c in children):
            return twin

        def parsed(edits: list[Edit]) -> list[tuple[int | None, Any]]:
            made: list[Any] = []
            for edit in edits:
                with self._ledger.making(edit):
                    [line] = template_at(self._editor, holder).lines(pattern.replace("{}", edit.code))
                made += items.items_in(line, field)
            return [(None, item) for item in made]

        old, new = list(getattr(twin, field)), []
        for index, (child, item) in enumerate(zip(children, old, strict=True)):
            new += parsed(edits_of(child, Insert))
            for edit in edits_of(child, Remove, Rename):
                if isinstance(edit, Remove) or edit.code.endswith("="):
                    self._ledger.mark_made(edit)
                    item = None if isinstance(edit, Remove) else items.with_keyword(item, edit.code[:-1])
            new += [(index, item)] * (item is not None) + parsed(edits_of(child, InsertAfter))
        added = parsed(appended)
        made = items.rejoined(old, new + added)
        if added and isinstance(node, ast.Call | ast.arguments):
            made = self._filled(made, len(added), holder, children)
        if isinstance(twin, libcst.ImportFrom) and len(made) == 1:
            return twin.with_changes(names=[made[0].with_changes(comma=_NO_COMMA)], lpar=None, rpar=None)
        return twin.with_changes(**{field: made})

    def _filled(self, made: list[Any], count: int, holder: Any, children: Sequence[Any]) -> list[Any]:
        """The last `count` items go on lines of their own, if they would make theirs much too long."""
        line = self._source.lines[children[-1].end_lineno if children else holder.lineno]
        growth = sum(width(item) + 2 for item in made[-count:])
        is_broken = any(items.breaks(item.comma) for item in made[-count - 1 :])
        if is_broken or growth < _MUCH_LONGER or len(line) + growth <= LINE_LENGTH:
            return made
        margin, unit = (
            len(self._source.indent(statement_of(holder))),
            hanging_indent(self._source.indent_unit),
        )
        indent = line[margin : len(line) - len(line.lstrip())] or unit * (
            1 if isinstance(holder, ast.Call) else 2
        )
        return filled(made, max(1, len(made) - count), indent, margin, len(line))

    def _within_line(self, node: ast.expr, new: Any) -> Any:
        line, code = self._source.lines[node.lineno], code_of(new)
        if "\n" in code or any(isinstance(above, ast.JoinedStr) for above in ancestors(node)):
            return new
        end = len(line) if node.lineno != node.end_lineno else node.end_col_offset or 0
        growth = len(readable(code)) - (end - node.col_offset)
        if growth < _MUCH_LONGER or len(line) + growth <= LINE_LENGTH:
            return new
        margin = len(self._source.indent(statement_of(node)))
        indent = line[margin : len(line) - len(line.lstrip())]
        return wrapped(new, indent, hanging_indent(self._source.indent_unit), margin)
