"""Functions that no program reaches. No value gets to them, so the analysis knows little there."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.origins import last_word, text_of
from tf1migrate.analysis.points_to.values import Facts, Sort
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.store.drivers.roles import Roles
from tf1migrate.source.syntax import children


def unused_functions(roles: Roles) -> set[ast.AST]:
    """Those that no code in use calls, hands to a library, or so much as names."""
    facts = roles.facts
    named: dict[str, list[ast.AST]] = defaultdict(list)
    for function in roles.functions:
        if isinstance(function, ast.FunctionDef) and not _may_be_called_unseen(facts, function):
            named[function.name].append(function)
    unused = {function for functions in named.values() for function in functions}
    pending: list[ast.AST] = list(facts.modules)
    while pending:
        node = pending.pop()
        pending += (child for child in children(node) if child not in unused)
        meant = named.get(last_word(node) or text_of(node) or "", ())
        reached = unused.intersection([*meant, *facts.callees.get(node, ()), *facts.callbacks.get(node, ())])
        unused -= reached
        pending += reached
    return unused


def _may_be_called_unseen(facts: Facts, function: ast.FunctionDef) -> bool:
    is_special = function.name.startswith("__") or function.name == "main"
    return is_special or bool(function.decorator_list) or _has_foreign_base(facts, parent(function), set())


def _has_foreign_base(facts: Facts, cls: ast.AST | None, seen: set[ast.AST | None]) -> bool:
    for base in getattr(cls, "bases", ()) if cls not in seen else ():
        own = [value.at for value in facts.values[base] if value.sort is Sort.CLASS]
        if last_word(base) != "object" and not own:
            return True
        if any(_has_foreign_base(facts, inner, seen | {cls}) for inner in own):
            return True
    return False
