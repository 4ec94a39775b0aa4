"""Find every call of a function, so that all of them can change with it."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator

from tf1migrate.analysis.graph.values import Function, Method, Unknown, Value, leaves
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.streams.survey import Blocked, Survey, references

Excuse = Callable[[Module, ast.AST], bool]


def calls_of(
    survey: Survey, module: Module, function: ast.FunctionDef, needs_no_change: Excuse | None = None
) -> list[tuple[Module, ast.Call]]:
    """Raises `Blocked` if it may be called in a way that cannot be followed or edited."""
    name = function.name
    decorators = {module.source(decorator) for decorator in function.decorator_list}
    if decorators - {"staticmethod", "classmethod"} or name.startswith("__") and name.endswith("__"):
        raise Blocked(module.location(function), f"defines `{name}`, whose callers cannot all be found")
    _check_lookups(survey, module, function)
    calls = []
    for other, reference in references(survey.project, module, function):
        targets = set(_targets(survey.values(reference)))
        if targets and not targets & {function, None}:
            continue
        above = parent(reference)
        call = above if isinstance(above, ast.Call) and above.func is reference else None
        if needs_no_change and needs_no_change(other, call or reference):
            continue
        if call is None or targets != {function}:
            raise Blocked(other.location(reference), f"uses `{name}` in a way that cannot be followed")
        if other.path not in survey.project.writable:
            raise Blocked(other.location(call), f"calls `{name}` from a file that this run may not write")
        calls.append((other, call))
    known = {call for _, call in calls}
    for frame in survey.frames(function):
        if frame.call and frame.caller and frame.call not in known:
            if not (needs_no_change and needs_no_change(frame.caller.frame.module, frame.call)):
                raise Blocked(frame.caller.location, f"calls `{name}` under another name")
    return calls


def _targets(values: list[Value]) -> Iterator[object]:
    """The definitions that these values call; None for each that could be anything."""
    for leaf in (leaf for value in values for leaf in leaves(value)):
        target = leaf.function if isinstance(leaf, Method) else leaf
        if isinstance(target, Function):
            yield target.node
        else:
            yield None if isinstance(getattr(leaf, "receiver", leaf), Unknown) else type(leaf)


def _check_lookups(survey: Survey, module: Module, function: ast.FunctionDef) -> None:
    by_name = re.compile(rf"getattr\(.*['\"]{function.name}['\"]")
    for other in survey.project.closure([module], survey.project.importers):
        if "getattr" in other.text and by_name.search(other.text):
            raise Blocked(module.location(function), f"defines `{function.name}`, which is looked up by name")
