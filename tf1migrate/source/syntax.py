"""Syntax trees whose nodes know their parent."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator
from typing import Any

# Names, and the contexts and operators, of which one object serves all uses.
_NO_CHILDREN = {"id", "attr", "arg", "kind", "type_comment", "ctx", "op", "ops"}
_CHILD_FIELDS: dict[type, list[str]] = {
    kind: [name for name in reversed(kind._fields) if name not in _NO_CHILDREN]
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
} | {ast.Constant: []}


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # invalid escapes are the user's business
        return ast.parse(text)


def linked(tree: ast.Module) -> list[Any]:
    """Give each node its parent. Returns each node, then all that is below it, in the order of its fields."""
    root: Any = tree
    root.parent = None
    nodes, pending = [], [root]
    while pending:
        nodes.append(node := pending.pop())
        for name in _CHILD_FIELDS[type(node)]:  # `children_from_last`, without a list for each node
            value = getattr(node, name)
            if type(value) is list:
                for item in reversed(value):
                    if isinstance(item, ast.AST):
                        item.parent = node  # type: ignore[attr-defined]
                        pending.append(item)
            elif isinstance(value, ast.AST):
                value.parent = node  # type: ignore[attr-defined]
                pending.append(value)
    return nodes


def walk(node: ast.AST) -> list[Any]:
    """As `ast.walk`, less contexts and operators."""
    nodes = [node]
    for above in nodes:
        nodes += reversed(children_from_last(above))
    return nodes


def children(node: ast.AST) -> list[Any]:
    """As `ast.iter_child_nodes`, less contexts and operators."""
    return children_from_last(node)[::-1]


def children_from_last(node: ast.AST) -> list[Any]:
    found: list[Any] = []
    for name in _CHILD_FIELDS[type(node)]:
        value = getattr(node, name, None)
        if type(value) is list:
            found += [item for item in reversed(value) if isinstance(item, ast.AST)]
        elif isinstance(value, ast.AST):
            found.append(value)
    return found


def parent(node: ast.AST) -> ast.AST | None:
    return getattr(node, "parent", None)


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while (above := getattr(node, "parent", None)) is not None:
        yield above
        node = above


def statement_of(node: ast.AST) -> ast.stmt:
    return node if isinstance(node, ast.stmt) else next(n for n in ancestors(node) if isinstance(n, ast.stmt))


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    blocks = (getattr(parent(statement), field, []) for field in ("body", "orelse", "finalbody"))
    return next(block for block in blocks if statement in block)


def first_line(statement: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(statement, "decorator_list", [])
    return decorators[0].lineno if decorators else statement.lineno


def start_of(node: Any) -> tuple[int, int]:
    """Its line, and its column in UTF-8 bytes."""
    return node.lineno, node.col_offset


def end_of(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


def is_elif(statement: ast.stmt) -> bool:
    above = parent(statement)
    is_else = isinstance(above, ast.If) and above.orelse == [statement]
    return is_else and isinstance(statement, ast.If) and start_of(statement)[1] == start_of(above)[1]
