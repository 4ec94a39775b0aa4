"""Calls in model code that cannot be repeated, such as a download. Later traces get the first result."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.points_to.values import TRACED, Callable_, Sort
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.codemods.store.drivers.purity import CHANGES
from tf1migrate.codemods.store.drivers.roles import Does, Roles, body_of


def calls_to_remember(roles: Roles, parts: Parts) -> set[ast.Call]:
    """Those without which the mixed code would only build."""
    entered: set[Callable_] = set()

    def within(node: ast.AST) -> Iterator[ast.Call]:
        does = roles.does(node)
        if Does.ONCE not in does or Does.DRIVE in does:
            return
        if does == Does.ONCE and isinstance(node, ast.Call):
            yield from [node] if _gives_only_its_result(roles, parts, node) else []
            return
        fresh = roles.called(node) - entered
        entered.update(fresh)
        for inner in (
            *ast.iter_child_nodes(node),
            *(root for function in fresh for root in body_of(function)),
        ):
            yield from within(inner)

    return {call for node in parts.mixed for call in within(node)}


def _gives_only_its_result(roles: Roles, parts: Parts, call: ast.Call) -> bool:
    """A later trace would miss what it stores anywhere else."""
    code = parts.reached_from(set(ast.walk(call)))
    items = (node for node in code if isinstance(node, ast.Attribute | ast.Subscript))
    changes = [
        node for node in items if not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in CHANGES
    ]
    is_shared = any(isinstance(node, ast.Global | ast.Nonlocal | ast.Yield) for node in code)
    is_of_a_graph = roles.is_given(call, TRACED) or any(
        roles.facts.sorts(n) & {Sort.GRAPH, Sort.WRITER} for n in code
    )
    sets_state = any(
        getattr(node, "attr", "") in ("set_seed", "reset_default_graph", "shuffle") for node in code
    )
    is_entered = isinstance(parent(call), ast.withitem)
    return not (is_shared or is_of_a_graph or sets_state or is_entered) and all(map(roles.is_fresh, changes))
