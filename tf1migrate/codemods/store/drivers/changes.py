"""Find the objects that a program changes in place, which model code may meet when it runs again."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator

from tf1migrate.analysis.origins import called_word, given
from tf1migrate.analysis.points_to.values import Sort
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.codemods.store.drivers import purity
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.roles import Does
from tf1migrate.source.syntax import walk

Change = tuple[ast.expr, ast.AST]  # the object, and the node that changes it

_METHODS = {
    *purity.CHANGES,
    *("popleft", "appendleft", "popitem", "discard", "fill", "put", "itemset", "resize"),
    *("set_hparam", "add_hparam", "override_from_dict", "parse", "parse_json"),
}
_FUNCTIONS = ("shuffle", "setattr", "copyto", "put", "place", "putmask", "fill_diagonal")


def changes_of(draft: Draft, inside: set[ast.AST], is_late: Callable[[ast.AST], bool]) -> list[Change]:
    """Those of model code and of later code. A read of model code stands for the alias that is changed."""
    every = (pair for node in draft.roles.nodes for pair in _written(draft, node))
    written = [(owner, change) for owner, change in every if not _is_new(draft, owner)]
    found = [(owner, change) for owner, change in written if change in inside or is_late(change)]
    aliases = draft.roles.aliases
    changed = {key: change for owner, change in found for key in aliases.of(owner, change)}
    reads = (n for n in draft.roles.nodes if n in inside and isinstance(n, ast.Name | ast.Attribute))
    for read in (read for read in reads if isinstance(read.ctx, ast.Load) and not draft.facts.sorts(read)):
        if change := changed.get(aliases.key(read)):
            found.append((read.value if isinstance(read, ast.Attribute) else read, change))
    return found


def _is_new(draft: Draft, owner: ast.expr) -> bool:
    """Whether the function that changes it has just made it, and no part can have run since."""
    function, bindings = function_of(owner), draft.facts.reaching.get(owner, ())
    if function is None or not bindings or any(function_of(b) is not function for b in bindings):
        return False
    made = (b if isinstance(b, ast.FunctionDef) else getattr(parent(b), "value", None) for b in bindings)
    is_resumed = any(isinstance(node, ast.Yield | ast.YieldFrom | ast.Global) for node in walk(function))
    does = draft.roles.of_function[function]
    is_whole = Does.DRIVE not in does and Does.ONCE | Does.BUILD not in does and not is_resumed
    return is_whole and all(isinstance(one, ast.List | ast.Dict | ast.FunctionDef) for one in made)


def _written(draft: Draft, node: ast.AST) -> Iterator[Change]:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield node.value, node
    elif isinstance(node, ast.AugAssign) and draft.facts.sorts(node.target) <= {Sort.LIST}:
        yield node.target, node
    elif isinstance(node, ast.Call):
        is_method = not draft.facts.libraries(node.func) and not draft.roles.called(node)
        if isinstance(node.func, ast.Attribute) and node.func.attr in _METHODS and is_method:
            yield node.func.value, node.func
        if target := given(node, 0 if called_word(node) in _FUNCTIONS else -1, "out"):
            yield target, node
