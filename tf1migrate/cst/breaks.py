"""Carry the line breaks of old code, and the comments at them, over to the code that replaces it."""

from __future__ import annotations

import ast
from typing import Any

import libcst

from tf1migrate.cst import pairing
from tf1migrate.cst.items import breaks, comma_like
from tf1migrate.cst.printing import LINE_LENGTH, end_column
from tf1migrate.cst.twins import Twins
from tf1migrate.source.syntax import ancestors, parent


class Breaks:
    """Those inside one expression that is replaced. Each is used once."""

    def __init__(self, twins: Twins, node: ast.expr) -> None:
        self._twins, self._node = twins, node
        self._used: set[libcst.CSTNode] = set()
        self._aligned: set[libcst.CSTNode] = set()  # they put an argument under the first

    def before_argument(self, old: ast.AST, is_first: bool) -> Any:
        """The break before the argument that holds this code, or before one left out ahead of it."""
        while (call := parent(old)) and old is not self._node and not isinstance(call, ast.Call):
            if isinstance(call, ast.Attribute | ast.Subscript | ast.Tuple | ast.List | ast.Dict):
                return None
            old = call
        if old is self._node or not isinstance(call, ast.Call) or old is call.func:
            return None
        twin, arguments = self._twins.of(call), pairing.arguments(call)
        spaces = [twin.whitespace_before_args, *(_after(argument) for argument in twin.args)]
        if is_first and old is not arguments[0]:
            return None
        found = None
        for argument, space in zip(arguments[: arguments.index(old) + 1], spaces, strict=False):  # type: ignore[arg-type]
            if isinstance(space, libcst.ParenthesizedWhitespace) and space not in self._used:
                self._used.add(found := space)
                if argument.col_offset == (call.func.end_col_offset or 0) + 1:
                    self._aligned.add(space)
        return found

    def with_dot(self, old: ast.AST, attribute: libcst.Attribute) -> libcst.Attribute:
        """In a chain of methods, a line often starts with the dot."""
        above = parent(old)
        if isinstance(above, ast.Attribute) and self._node in ancestors(old):
            dot = self._twins.of(above).dot
            if dot not in self._used:
                self._used.add(dot)
                return attribute.with_changes(dot=dot)
        return attribute

    def finished(self, new: Any, indent: int) -> Any:
        """`indent` is that of the statement."""
        old = self._twins.of(self._node)
        if isinstance(new, libcst.Call) and isinstance(old, libcst.Call) and new.args and old.args:
            *others, last = new.args
            if self._used and isinstance(_after(old.args[-1]), libcst.ParenthesizedWhitespace):
                ending = {name: getattr(old.args[-1], name) for name in ("comma", "whitespace_after_arg")}
                new = new.with_changes(args=[*others, last.with_changes(**ending)])
        return self._laid_out(new, self._node.col_offset, indent) if self._used else new

    def _laid_out(self, node: Any, column: int, indent: int) -> Any:
        """Aligns arguments under a bracket that has moved, and breaks before a new one that does not fit."""
        column += len(node.lpar)
        for name in ("func", "value", "left"):
            if isinstance(inner := getattr(node, name, None), libcst.BaseExpression):
                node = node.with_changes(**{name: self._laid_out(inner, column, indent)})
        if not isinstance(node, libcst.Call):
            return node
        column = bracket = end_column(node.func, column, indent) + 1
        arguments: list[libcst.Arg] = []
        space: Any = node.whitespace_before_args if node.whitespace_before_args in self._used else None
        for argument in node.args:
            is_joined = bool(arguments) and not breaks(arguments[-1].comma)
            is_long = end_column(argument, column, indent) > LINE_LENGTH
            if is_joined and is_long and space:
                arguments[-1] = arguments[-1].with_changes(comma=comma_like(space))
                column = len(space.last_line.value) + indent * space.indent
            start = column + (len(argument.keyword.value) + 1 if argument.keyword else 0)
            argument = argument.with_changes(value=self._laid_out(argument.value, start, indent))
            if (after := _after(argument)) in self._used:
                space = after
                if after in self._aligned:
                    padding = libcst.SimpleWhitespace(" " * (bracket - indent * after.indent))
                    space = after.with_changes(last_line=padding)
                    argument = argument.with_changes(comma=libcst.Comma(whitespace_after=space))
            column = end_column(argument, column, indent)
            arguments.append(argument)
        return node.with_changes(args=arguments)


def _after(argument: libcst.Arg) -> Any:
    comma = argument.comma
    return comma.whitespace_after if isinstance(comma, libcst.Comma) else argument.whitespace_after_arg
