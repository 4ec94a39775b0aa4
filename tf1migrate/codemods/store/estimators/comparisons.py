"""TF1 compared and hashed tensors by identity. Under a trace that raises, or computes something else."""

from __future__ import annotations

import ast

from tf1migrate.analysis.points_to.values import TENSORS
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.comparisons import is_compared
from tf1migrate.codemods.store.drivers.draft import Draft


def check_comparisons(draft: Draft) -> None:
    for node in (node for node in draft.roles.nodes if is_compared(draft, node)):
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else [node]
        is_search = isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn)
        if any(_is_tensor(draft, side, frozenset()) for side in sides[: 1 if is_search else None]):
            reason = "TF2 compares tensors by value, and cannot take them as keys"
            draft.refuse(Obstacle.UNFOLLOWED_CODE, node, reason)


def _is_tensor(draft: Draft, node: ast.AST, seen: frozenset[ast.AST]) -> bool:
    """Not for an item of a list, which in a shape is a number wherever the code compares it."""
    facts = draft.facts
    if node in seen or not facts.sorts(node) & TENSORS:
        return False
    seen |= {node}
    if isinstance(node, ast.Call):
        returns = (n for f in facts.callees.get(node, ()) for n in ast.walk(f) if isinstance(n, ast.Return))
        return bool(draft.roles.names(node)) or any(
            r.value and _is_tensor(draft, r.value, seen) for r in returns
        )
    if isinstance(node, ast.arg):
        given = facts.arguments_for(node)
        return not given or any(_is_tensor(draft, argument, seen) for argument in given)
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        statement = parent(node)
        return isinstance(statement, ast.Assign | ast.AugAssign) and _is_tensor(draft, statement.value, seen)
    if isinstance(node, ast.Name):
        return any(_is_tensor(draft, binding, seen) for binding in facts.reaching.get(node, ()))
    if isinstance(node, ast.Subscript):
        return _is_tensor(draft, node.value, seen)
    return isinstance(node, ast.BinOp) and any(_is_tensor(draft, n, seen) for n in (node.left, node.right))
