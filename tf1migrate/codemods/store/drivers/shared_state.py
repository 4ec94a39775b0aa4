"""Model code runs again for each step, on copies of its arguments. It must find all else as it was."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.points_to.libraries import is_python_callback
from tf1migrate.analysis.points_to.values import HOLDERS, Callable_, Sort, Value, sorts
from tf1migrate.analysis.scopes import function_of, parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import STEPS, Draft
from tf1migrate.codemods.store.drivers.functions import Functions
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.codemods.store.drivers.roles import body_of, root_of
from tf1migrate.core.edits import Replace, hole


def check_shared_state(draft: Draft, parts: Parts, functions: Functions) -> None:
    facts = draft.facts
    free = [
        node
        for node in draft.roles.nodes
        if node in parts.inside and isinstance(node, ast.Name) and _is_free(draft, parts, functions, node)
    ]
    shared: set[Value] = set()
    for read in free:
        whole = _whole(draft, read)
        bindings = facts.reaching.get(read, ())
        if not isinstance(read.ctx, ast.Load):
            draft.refuse(
                Obstacle.BUILD_TIME_VALUE, read, f"model code runs more than once, and sets `{read.id}`"
            )
        elif not parts.of_node.keys().isdisjoint(bindings) and _is_made_meanwhile(draft, parts, read):
            reason = (
                f"`{read.id}` would move into the function that builds the model, out of this code's sight"
            )
            draft.refuse(Obstacle.OUT_OF_SCOPE, read, reason)
        elif functions.is_rebound(read):
            draft.refuse(
                Obstacle.BUILD_TIME_VALUE, read, f"model code reads `{read.id}`, which changes later"
            )
        elif parts.holds_trace(whole):
            draft.edit(whole, Replace(whole, f"{STEPS}.tensors({hole(whole)})"))
        shared |= {v for v in facts.within(facts.values[whole], HOLDERS) if v.sort in (*HOLDERS, Sort.CLASS)}
    roots = {read.id for read in free if not facts.sorts(read)}
    words = {
        node.attr
        for node in parts.inside
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
    }
    kept: dict[ast.expr, None] = {}
    for owner, change in functions.changes:
        is_read = (
            not isinstance(change, ast.Attribute) or isinstance(change.ctx, ast.Load) or change.attr in words
        )
        is_read |= change in parts.inside and (parts.holds_trace(owner) or parts.holds_trace(change))
        root = root_of(owner)
        is_shared = not shared.isdisjoint(facts.values[owner]) and not _is_own(root)
        is_unfollowed = isinstance(root, ast.Name) and root.id in roots and _is_global(draft, root)
        if is_read and is_shared and (reads := _copyable(draft, parts, functions, free, owner)):
            kept.update(dict.fromkeys(reads))
        elif is_read and (is_shared or is_unfollowed and not _is_setting(change)):
            draft.refuse(
                Obstacle.BUILD_TIME_VALUE, change, "this changes what model code reads each time it runs"
            )
    for whole in kept:
        draft.edit(whole, Replace(whole, f"{STEPS}.shared({hole(whole)})"), works_in_graph_mode=True)
    _check_changes_in_parts(draft, parts)
    _check_python_callbacks(draft, parts, functions)


def _copyable(
    draft: Draft, parts: Parts, functions: Functions, free: list[ast.Name], changed: ast.expr
) -> list[ast.expr]:
    """The reads by which model code gets to an object that changes, if a copy of it will do for a replay."""
    facts, objects = draft.facts, draft.facts.values[changed]

    def leads_there(node: ast.AST) -> bool:
        return not objects.isdisjoint(facts.within(facts.values[node], HOLDERS))

    reads = list(filter(leads_there, (_whole(draft, read) for read in free)))
    is_plain = sorts(objects) <= HOLDERS and not any(map(leads_there, functions.passed))
    are_data = all(
        isinstance(getattr(read, "ctx", None), ast.Load)
        and not isinstance(parent(read), ast.AugAssign)
        and not parts.holds_trace(read)
        and not facts.holds(read, {Sort.VARIABLE}, HOLDERS)
        for read in reads
    )
    return reads if is_plain and are_data else []


def _is_free(draft: Draft, parts: Parts, functions: Functions, node: ast.Name) -> bool:
    """Whether a name of model code belongs to a module or to the driver, and is no argument of its part."""
    if node in functions.passed or draft.is_gone(node):
        return False
    scope = draft.facts.module_of(node).index.scope_of(node)
    owner = scope.owner(node.id)
    if owner is None:
        return isinstance(node.ctx, ast.Load)
    if (part := parts.of_node.get(node)) and not part.nodes.isdisjoint(owner.bindings[node.id]):
        return False
    home = owner.node if isinstance(owner.node, Callable_) else function_of(owner.node)
    is_inner = not isinstance(owner.node, Callable_ | ast.Module) and owner.node in parts.inside
    is_entered = home is not None and home not in parts.outside and body_of(home)[0] in parts.inside
    return not is_inner and not is_entered


def _is_made_meanwhile(draft: Draft, parts: Parts, read: ast.Name) -> bool:
    """Whether a part calls this code, and binds the name, which is then a variable of its function."""
    makers = {parts.of_node.get(binding) for binding in draft.facts.reaching[read]}
    return any(part and read in parts.reached_from(part.nodes) for part in makers)


def _whole(draft: Draft, read: ast.expr) -> ast.expr:
    """`config.size`, where `config` is a module."""
    while Sort.MODULE in draft.facts.sorts(read) and isinstance(above := parent(read), ast.Attribute):
        read = above
    return read


def _is_own(root: ast.AST) -> bool:
    """A constructor changes a new object, though the analysis has one for all of its class."""
    method = function_of(root)
    return getattr(method, "name", "") == "__init__" and last_word(root) == "self"


def _is_global(draft: Draft, name: ast.Name) -> bool:
    index = draft.facts.module_of(name).index
    return index.scope_of(name).owner(name.id) in (index.top, None)


def _is_setting(change: ast.AST) -> bool:
    """`os.environ["X"] = "1"`, which is the same each time."""
    return isinstance(above := parent(change), ast.Assign) and "environ" in ast.unparse(above.targets[0])


def _check_changes_in_parts(draft: Draft, parts: Parts) -> None:
    for node, part in parts.of_node.items():
        if draft.roles.changes_in_place(node):
            root = root_of(getattr(node, "target", node))
            is_item = isinstance(root, ast.Name) and root is not getattr(node, "target", None)
            if is_item and not draft.facts.reaching[root] <= part.nodes:
                draft.refuse(
                    Obstacle.BUILD_TIME_VALUE, node, "model code runs more than once, and changes this"
                )


def _check_python_callbacks(draft: Draft, parts: Parts, functions: Functions) -> None:
    """Each trace would give such a function its own copy of the objects that it closes over."""
    facts = draft.facts
    for call in (c for c in draft.roles.calls if any(map(is_python_callback, facts.libraries(c.func)))):
        bound = {value.of for arg in call.args for value in facts.values[arg] if value.sort is Sort.FUNCTION}
        code = {node for function in facts.callbacks.get(call, ()) for node in ast.walk(function)}
        reads = [node for node in code if isinstance(node, ast.Name) and not _is_global(draft, node)]
        outer = (facts.values[read] for read in reads if not facts.reaching.get(read, set()) <= code)
        held = facts.within(set(filter(None, bound)).union(*outer), HOLDERS)
        changed = (
            owner for owner, change in functions.changes if change not in parts.inside or change in code
        )
        if any(not held.isdisjoint(facts.values[owner]) for owner in changed) or any(
            isinstance(node, ast.Nonlocal) for node in code
        ):
            draft.refuse(Obstacle.BUILD_TIME_VALUE, call, "this Python function has state that changes")
