"""A syntax tree in which the body of a function is parsed only when something reads it.

A trace loads whole libraries to call a few of their functions. This spares it most of each file that another
process has parsed already, and whose bodies that process has found.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from tf1migrate.analysis.nodes import Nodes, compact, defer_body, move_down, parse, unlink
from tf1migrate.analysis.scopes import Index, Scope, ancestors

_FEWEST_LINES = 5  # a shorter body is as quickly parsed
_HEADER = "async def _():\n"  # under which any body parses

Body = tuple[int, int, int, int]  # its line and column, and those of its end. It has these lines to itself


def separable_bodies(index: Index, line: Callable[[int], str]) -> Iterator[Body]:
    """Those of top-level functions and methods, less any that binds a name outside itself."""
    declaring = (scope.node for scope in index.scopes.values() if scope.declared_outside)
    tied = {above for node in declaring for above in (node, *ancestors(node))}
    for function in _functions_in(index.top.node):
        start = function.body[0]
        first, column, last = start.lineno, start.col_offset, function.end_lineno
        if last - first + 1 < _FEWEST_LINES or function in tied or getattr(start, "decorator_list", None):
            continue
        if line(first)[:column].isspace() and "\\" not in (line(first - 1)[-1:], line(last)[-1:]):
            yield first, column, last, function.end_col_offset


class Outline:
    def __init__(self, text: str, bodies: Sequence[Body]) -> None:
        self._lines = text.split("\n")
        self._outer = compact(parse("\n".join(_with_brackets(self._lines, bodies))))
        self._scopes = Index(self._outer).scopes
        self._brackets: dict[ast.AST, Any] = {}  # each statement that stands for a body, with its function
        self._inner: dict[ast.AST, Nodes] = {}  # by function, for those that have been parsed
        self.tree: ast.Module = self._outer[0]
        ends = {line: end_line for line, _, end_line, _ in bodies}
        for function in _functions_in(self.tree):
            if (line := function.body[0].lineno) in ends:
                self._brackets[function.body[0]] = function
                defer_body(function, partial(self._parse_body, function, line, ends[line]))

    def scope(self, node: ast.AST) -> Scope:
        getattr(node, "body", None)  # which adds what it binds
        return self._scopes[node]

    def all_nodes(self) -> Nodes:
        nodes, outer = [], iter(self._outer)
        for node in outer:
            if (function := self._brackets.get(node)) and function.body:
                nodes += self._inner[function]
                next(outer)  # the empty tuple
            else:
                nodes.append(node)
        return nodes

    def _parse_body(self, function: ast.FunctionDef, line: int, end_line: int) -> list[ast.stmt]:
        nodes = compact(parse(_HEADER + "\n".join([*self._lines[line - 1 : end_line], ""])))
        header, scopes = nodes[1], Index(nodes).scopes
        signature, own = self._scopes[function], scopes[header]
        for name, bindings in signature.bindings.items():
            own.bindings[name] = bindings + own.bindings.get(name, [])
        own.node, own.outer = function, signature.outer
        self._scopes |= {scope.node: scope for scope in scopes.values() if scope.outer}
        statements: list[Any] = header.body
        start = nodes.index(statements[0])
        unlink(nodes[:start])
        inner = self._inner[function] = nodes[start:]
        move_down(inner, line - statements[0].lineno)
        for statement in statements:
            statement.parent = function
        return statements


def _functions_in(block: Any) -> Iterator[Any]:
    for statement in block.body:
        if isinstance(statement, ast.FunctionDef):
            yield statement
        elif isinstance(statement, ast.ClassDef):
            yield from _functions_in(statement)


def _with_brackets(lines: Sequence[str], bodies: Sequence[Body]) -> list[str]:
    """An empty pair starts and ends where each body does, so the parser places all else rightly."""
    outline = list(lines)
    for line, column, end_line, end_column in bodies:
        gap = [""] * (end_line - line - 1)
        outline[line - 1 : end_line] = [lines[line - 1][:column] + "(", *gap, ")".rjust(end_column)]
    return outline
