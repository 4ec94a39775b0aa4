"""TF1 compared and hashed tensors by identity. In a trace, TF2 compares their values."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.values import (
    TENSORS,
    Sort,
    union,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.core.edits import Replace, hole
from tf1migrate.core.imports import support

_BY_VALUE = "TF2 compares tensors by value, and cannot take them as keys"


def check_comparisons(draft: Draft, parts: Parts, feed_keys: set[ast.AST]) -> None:
    _check_feed_lookups(draft, feed_keys)
    for node in (node for node in draft.roles.nodes if node in parts.inside):
        if isinstance(node, ast.Call) and node.args:
            _check_lists(draft, node)
        if node in feed_keys or not is_compared(draft, node):
            continue
        if code := _by_identity(draft, node):
            draft.edit(node, Replace(node, code), works_in_graph_mode=True)
        else:
            draft.refuse(Obstacle.UNFOLLOWED_CODE, node, _BY_VALUE)


def is_compared(draft: Draft, node: ast.AST) -> bool:
    """Whether Python compares or hashes a tensor here, which TF1 did by identity."""
    facts, above = draft.facts, parent(node)
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq | ast.In | ast.NotIn):
        sides = [node.left, *node.comparators]
        is_plain = any(facts.sorts(side) in ({Sort.NONE}, {Sort.TEXT}) for side in sides)
        return not is_plain and any(
            facts.sorts(side) & TENSORS for side in sides[: 1 + isinstance(node.ops[0], ast.Eq | ast.NotEq)]
        )
    is_key = (
        isinstance(above, ast.Set)
        or node in getattr(above, "keys", ())
        or node is getattr(above, "key", None)
        or node is getattr(above, "slice", None) and Sort.DICT in facts.sorts(getattr(above, "value", None))
    )  # fmt: skip
    loops = (parent(binding) for binding in facts.reaching.get(node, ()))
    is_of_a_dict = any(isinstance(loop, ast.For | ast.comprehension) for loop in loops)
    return is_key and not is_of_a_dict and bool(facts.sorts(node) & TENSORS)


def _by_identity(draft: Draft, node: ast.AST) -> str | None:
    """`==` and `!=`, with TF1's meaning."""
    if not (
        isinstance(node, ast.Compare) and len(node.ops) == 1 and isinstance(node.ops[0], ast.Eq | ast.NotEq)
    ):
        return None
    left, right = node.left, node.comparators[0]
    is_equal = isinstance(node.ops[0], ast.Eq)
    if any(draft.roles.names(side) and draft.facts.sorts(side) & TENSORS for side in (left, right)):
        return f"{hole(left)} {'is' if is_equal else 'is not'} {hole(right)}"
    return f"{'' if is_equal else 'not '}{support('comparisons')}.same({hole(left)}, {hole(right)})"


def _check_lists(draft: Draft, call: ast.Call) -> None:
    """What TF1 let Python and NumPy do with a list of tensors."""
    facts, word, first = draft.facts, called_word(call), call.args[0]
    is_list = Sort.LIST in facts.sorts(first) and facts.holds(first, TENSORS)
    is_search = draft.roles.method(call, Sort.LIST) in ("remove", "index", "count")
    if is_search and facts.sorts(first) & TENSORS or word in ("set", "frozenset") and is_list:
        draft.refuse(Obstacle.UNFOLLOWED_CODE, call, _BY_VALUE)
    elif is_list and word in ("sum", "mean", "prod", "array") and "numpy" in str(facts.libraries(call.func)):
        draft.refuse(Obstacle.UNFOLLOWED_CODE, call, "NumPy no longer takes a list of symbolic tensors")


def _check_feed_lookups(draft: Draft, feed_keys: set[ast.AST]) -> None:
    """The keys of a feed become keywords, so a lookup by tensor would miss."""
    facts = draft.facts
    feeds = union(facts.values[run.feeds] for run in draft.roles.runs.values() if run.feeds)
    for node in draft.roles.nodes:
        if isinstance(node, ast.Subscript):
            owner, key = node.value, node.slice
        elif isinstance(node, ast.Compare):
            owner, key = node.comparators[0], node.left
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.args:
            owner, key = node.func.value, node.args[0]
        else:
            continue
        if key not in feed_keys and facts.sorts(key) & TENSORS and not feeds.isdisjoint(facts.values[owner]):
            draft.refuse(Obstacle.FEEDS, node, "the keys of this feed are read again")
