"""Questions about the syntax tree of the old program."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.scopes import ancestors, parent

CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.SetComp)
_HOLDERS = (ast.keyword, ast.comprehension, ast.arguments, ast.withitem, ast.Starred, ast.Slice)


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    if not isinstance(statement, ast.stmt | ast.Module):
        return []
    handlers = [handler.body for handler in getattr(statement, "handlers", ())]
    found = [
        getattr(statement, "body", []),
        *handlers,
        getattr(statement, "orelse", []),
        getattr(statement, "finalbody", []),
    ]
    return [block for block in found if block]


def owner_of(statement: ast.stmt) -> ast.AST:
    """The compound statement or module that a statement stands directly in."""
    above = parent(statement)
    found = parent(above) if isinstance(above, ast.ExceptHandler) else above
    assert found is not None
    return found


def own_expressions(statement: ast.stmt) -> Iterator[ast.AST]:
    """Every node of a simple statement, or of the header of a compound one."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt | ast.ExceptHandler):
            yield from ast.walk(child)


def parts_of(node: ast.AST) -> Iterator[ast.expr]:
    """The largest expressions inside a node that can be replaced."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FormattedValue):
            yield child.value
        elif (
            isinstance(child, _HOLDERS) or isinstance(child, ast.Tuple) and child is getattr(node, "slice", 0)
        ):
            yield from parts_of(child)
        elif isinstance(child, ast.expr) and not isinstance(node, ast.JoinedStr):
            yield child


def tree_of(node: ast.AST) -> ast.AST:
    """The whole file that a node is in."""
    return [node, *ancestors(node)][-1]


def contains(outer: ast.AST, inner: ast.AST) -> bool:
    return outer is inner or outer in ancestors(inner)


def names_in(node: ast.AST) -> set[str]:
    return {n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
