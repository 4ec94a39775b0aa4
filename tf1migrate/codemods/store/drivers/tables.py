"""A lookup table is filled as it is made, so what it holds must be known by then."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.values import MODEL, Sort
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft

_STATIC = ("constant", "convert_to_tensor", "range", "size", "cast")


def check_tables(draft: Draft) -> None:
    for call in draft.roles.calls:
        if not any(name.startswith(("lookup.", "tf1_support.lookup.")) for name in draft.roles.names(call)):
            continue
        word = called_word(call)
        arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
        skipped = word in ("string_to_index", "index_to_string", "StaticHashTable", "StaticVocabularyTable")
        if not all(_is_static(draft, argument) for argument in arguments[skipped:]):
            draft.refuse(Obstacle.VARIABLE_CREATION, call, "what this table holds is computed or fed")


def _is_static(draft: Draft, node: ast.expr) -> bool:
    facts = draft.facts
    if isinstance(node, ast.Call) and draft.roles.names(node) and called_word(node) in _STATIC:
        return all(_is_static(draft, argument) for argument in node.args)
    if any(facts.holds(item, MODEL) for item in getattr(node, "elts", ())):
        return False
    tensors = (value for value in facts.within(facts.values[node]) if value.sort in MODEL)
    return all(value.sort is Sort.SOURCE and called_word(value.at) == "constant" for value in tensors)
