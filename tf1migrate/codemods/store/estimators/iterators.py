"""An `input_fn` that takes elements from an iterator gets them from the Estimator's loop."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.core.edits import Replace
from tf1migrate.core.imports import support


def rewrite_iterators(draft: Draft) -> None:
    roles, facts = draft.roles, draft.facts
    if not (made := roles.calls_of("data.make_one_shot_iterator")):
        return
    estimators = (call for call in roles.calls if called_word(call).endswith("Estimator"))
    models = [function for call in estimators for function in facts.callbacks.get(call, ())]
    of_tensorflow = (f for call in roles.calls if roles.names(call) for f in facts.callbacks.get(call, ()))
    traced = with_callees(draft, of_tensorflow)
    for call in made:
        draft.edit(call.func, Replace(call.func, f"{support('input_iterators')}.one_shot"))
    for node in (node for node in roles.nodes if Sort.ITERATOR in facts.sorts(node)):
        word = getattr(parent(node), "attr", "")
        if word not in ("", "get_next", "element_spec"):
            draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, f"`.{word}` is something that only graph mode has")
        elif word == "get_next" and (not models or function_of(node) in {None, *traced}):
            reason = "outside graph mode only an Estimator's `input_fn` can read an iterator"
            draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, reason)


def with_callees(draft: Draft, functions: Iterable[ast.AST | None]) -> set[ast.AST]:
    found = {function for function in functions if function}
    pending = list(found)
    while pending:
        fresh = {callee for node in ast.walk(pending.pop()) for callee in draft.roles.called(node)} - found
        found |= fresh
        pending += fresh
    return found
