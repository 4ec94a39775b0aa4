"""A dimension was an object in TF1. In TF2 it is a number or None."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word, last_word
from tf1migrate.analysis.points_to.values import (
    TENSORS,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.parts import Parts

_UNKNOWN_SIZE = "TF2 cannot compute with a dimension that is unknown"
_METHODS = ("assert_is_compatible_with", "is_compatible_with", "merge_with")


def check_dimensions(draft: Draft, parts: Parts) -> None:
    for node in draft.roles.nodes:
        if reason := _reason(draft, node, parts):
            draft.refuse(Obstacle.STATIC_SHAPE, node, reason)


def _reason(draft: Draft, node: ast.AST, parts: Parts) -> str | None:
    if isinstance(node, ast.Compare) and node in parts.inside and _orders_dimension(draft, node):
        return _UNKNOWN_SIZE
    if isinstance(node, ast.Call) and called_word(node) == "set_shape":
        return _UNKNOWN_SIZE if _computes_with_dimension(draft, node) else None
    if not isinstance(node, ast.Attribute):
        return None
    is_value = node.attr == "value" and _may_be_dimension(draft, node, parts)
    is_method = node.attr in _METHODS and _is_dimension(draft, node.value)
    return f"a dimension has no `.{node.attr}` in TF2" if is_value or is_method else None


def _may_be_dimension(draft: Draft, node: ast.Attribute, parts: Parts) -> bool:
    """The values of a protocol buffer are a list."""
    is_list = isinstance(parent(node), ast.Attribute | ast.Subscript) or last_word(node.value).endswith(
        "_list"
    )
    is_unknown = node in parts.inside and not draft.facts.sorts(node.value) and not is_list
    return is_unknown or "shape" in ast.unparse(node.value).lower()


def _is_dimension(draft: Draft, node: ast.AST) -> bool:
    """An item of a tensor's shape, or a name for one."""
    values = [getattr(parent(binding), "value", None) for binding in draft.facts.reaching.get(node, ())]
    items = (
        n for n in (node, *values) if isinstance(n, ast.Subscript) and not isinstance(n.slice, ast.Slice)
    )
    shapes = (getattr(item.value, "func", item.value) for item in items)
    return any(
        isinstance(shape, ast.Attribute)
        and shape.attr in ("shape", "get_shape")
        and draft.facts.sorts(shape.value) & TENSORS
        for shape in shapes
    )


def _computes_with_dimension(draft: Draft, call: ast.Call) -> bool:
    operands = (o for n in ast.walk(call) if isinstance(n, ast.BinOp) for o in (n.left, n.right))
    return any(_is_dimension(draft, operand) for operand in operands)


def _orders_dimension(draft: Draft, test: ast.Compare) -> bool:
    is_ordering = isinstance(test.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
    return is_ordering and any(_is_dimension(draft, side) for side in (test.left, *test.comparators))
