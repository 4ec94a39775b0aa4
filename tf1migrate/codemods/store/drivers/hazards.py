"""What would go wrong once tensors are TF2's in the model, and steps outside it."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import called_word, given, text_of
from tf1migrate.analysis.points_to import tensorflow
from tf1migrate.analysis.points_to.libraries import PASSING
from tf1migrate.analysis.points_to.values import (
    BOXES,
    HOLDERS,
    MODEL,
    TRACED,
    Callable_,
    Sort,
    Value,
    sorts,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.store.drivers.draft import Draft
from tf1migrate.codemods.store.drivers.parts import Parts
from tf1migrate.codemods.store.drivers.roles import Does
from tf1migrate.codemods.store.obstacles import GRAPH_MEMBERS, is_optimizer_state
from tf1migrate.core.edits import Replace, hole
from tf1migrate.core.imports import support

_NOW_KNOWN = {"op", "initializer", "initialized_value", "eval", "value", "dims", "graph"}
_ITERATOR_MEMBERS = ("get_next", "initializer", "make_initializer", "string_handle", "element_spec")


def check_values(draft: Draft, parts: Parts) -> None:
    for run in (run for run in draft.roles.runs.values() if run.feeds in parts.of_node):
        draft.refuse(Obstacle.FEEDS, run.call, "model code computes part of this feed")
    for node in draft.roles.nodes:
        if isinstance(node, ast.Attribute):
            _attribute(draft, node)
        elif isinstance(node, ast.Call):
            _call(draft, parts, node)
        elif getattr(node, "name", "") == "__del__" and not draft.removed.issuperset(node.body):
            draft.refuse(Obstacle.UNFOLLOWED_CODE, node, "copies of this object would be finalized too")
        elif isinstance(node, Callable_) and node in parts.outside and node in parts.inside:
            draft.refuse(Obstacle.MIXED_STATEMENT, node, "model code makes this function, which runs steps")
        elif isinstance(node, ast.ClassDef) and _hides_tensors(draft, node):
            draft.refuse(Obstacle.UNFOLLOWED_CODE, node, "tensors in `__slots__` cannot give way to steps")
        if isinstance(node, ast.Attribute | ast.Subscript) and _loses_tensor(draft, node, parts):
            draft.refuse(Obstacle.UNFOLLOWED_CODE, node, "a tensor goes into an object that is not followed")


def _loses_tensor(draft: Draft, target: ast.Attribute | ast.Subscript, parts: Parts) -> bool:
    if (
        not isinstance(target.ctx, ast.Store)
        or not draft.facts.holds(target, TRACED)
        or draft.is_unused(target)
    ):
        return False
    owners = draft.facts.sorts(target.value)
    if target in parts.inside:
        return target in parts.of_node and not owners
    return not owners & {*BOXES, Sort.INSTANCE, Sort.CLASS, Sort.MODULE}


def _attribute(draft: Draft, node: ast.Attribute) -> None:
    owners, above = draft.facts.sorts(node.value), parent(node)
    if Sort.VARIABLE in owners and node.attr == "op" and getattr(above, "attr", "") == "name" and above:
        draft.edit(above, Replace(above, f'{hole(node.value)}.name.split(":")[0]'), works_in_graph_mode=True)
    elif owners & MODEL == {Sort.VARIABLE} and node.attr == "initializer":
        if not draft.is_gone(node):
            code = f"{support('initialization')}.variables_initializer([{hole(node.value)}])"
            draft.edit(node, Replace(node, code))
    elif (
        Sort.VARIABLE in owners and node.attr in ("op", "initializer")
        or Sort.ITERATOR in owners and node.attr not in _ITERATOR_MEMBERS
        or owners & MODEL and node.attr in GRAPH_MEMBERS - _NOW_KNOWN and not is_optimizer_state(node)
    ):  # fmt: skip
        draft.refuse(Obstacle.GRAPH_ONLY_CALL, node, f"`.{node.attr}` is something that only graph mode has")
    elif node.attr == "FailedPreconditionError":
        reason = "this may tell whether variables are initialized, and now they always are"
        draft.refuse(Obstacle.REINITIALIZATION, node, reason)


def _hides_tensors(draft: Draft, cls: ast.ClassDef) -> bool:
    has_slots = "__slots__" in draft.facts.module_of(cls).scope(cls).bindings
    return has_slots and not TRACED.isdisjoint(
        sorts(draft.facts.within([Value(Sort.INSTANCE, cls)], HOLDERS))
    )


def _sees_other_names(draft: Draft, parts: Parts, call: ast.Call) -> bool:
    """Not so `"best" in globals()` for a name that stays, nor `locals()` far from the model."""
    index, test = draft.facts.module_of(call).index, parent(call)
    scope = index.top if called_word(call) == "globals" else index.scope_of(call)
    if isinstance(test, ast.Compare) and (name := text_of(test.left)) and call not in parts.inside:
        return any(
            b in parts.of_node or draft.facts.sorts(b) & {Sort.SESSION} for b in scope.bindings.get(name, ())
        )
    if not isinstance(scope.node, Callable_):
        return True
    has_session = any(Sort.SESSION in draft.facts.sorts(node) for node in ast.walk(scope.node))
    return has_session or draft.roles.of_function[scope.node] not in Does.ONCE


def _call(draft: Draft, parts: Parts, call: ast.Call) -> None:
    roles, facts = draft.roles, draft.facts
    names, word = roles.names(call), called_word(call)
    is_unseen = (
        not names and not roles.called(call) and word not in PASSING and Does.DRIVE not in roles.own(call)
    )
    packages = {library.partition(".")[0] for library in facts.libraries(call.func)}
    is_unseen &= not (packages and packages <= {"json", "pickle"})  # they took no tensor before either
    if is_unseen and Does.ONCE in roles.own(call) and roles.is_given(call, TRACED):
        if facts.libraries(call.func) or not draft.is_unused(call):
            draft.refuse(Obstacle.UNFOLLOWED_CODE, call, f"a tensor goes to `{word}`")
    elif word in ("locals", "globals", "exec") and facts.libraries(call.func):
        if word == "exec" or _sees_other_names(draft, parts, call):
            draft.refuse(Obstacle.UNFOLLOWED_CODE, call, "this looks names up, and some would move")
    elif word in ("eval", "run") and not facts.values.get(call.func) and call not in roles.runs:
        if isinstance(call.func, ast.Attribute) and (
            word == "eval" or "sess" in ast.unparse(call.func).lower()
        ):
            draft.refuse(Obstacle.FETCHES, call, "it is not known what this runs")
    elif facts.sorts(call) == {Sort.VARIABLE} and names:
        first = given(call, 0, "initial_value") if word == "Variable" else given(call, 3, "initializer")
        if first and any(facts.holds(node, {Sort.INPUT}) for node in ast.walk(first)):
            draft.refuse(Obstacle.VARIABLE_CREATION, call, "the first value of this variable is fed")
    if set(names) & set(tensorflow.PLACEHOLDERS) and not (call.args or call.keywords):
        draft.refuse(Obstacle.FEEDS, call, "this placeholder has no dtype")
