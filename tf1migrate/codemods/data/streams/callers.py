"""Find every call of a function, so that all of them can change with it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterator

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.interpreter.values import Function, Method, Unknown, Value, leaves
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.streams.traces import TOO_LARGE, Traces
from tf1migrate.codemods.data.streams.variables import Variables, home_of

Excuse = Callable[[Module, ast.AST], bool]


def calls_of(
    traces: Traces,
    module: Module,
    function: ast.FunctionDef,
    needs_no_change: Excuse = lambda module, use: False,
    peers: Collection[ast.AST] = (),
) -> list[tuple[Module, ast.Call]]:
    """Raises `Blocked` if it may be called in a way that cannot be followed or edited.

    `peers` are functions that change in the same way, so that one call may stand for any of them.
    """
    name = function.name
    decorators = {module.source(decorator) for decorator in function.decorator_list}
    if decorators - {"staticmethod", "classmethod"} or name.startswith("__") and name.endswith("__"):
        raise Blocked(module.location(function), f"defines `{name}`, whose callers cannot all be found")
    if traces.may_have_missed(module):
        raise Blocked(module.location(function), TOO_LARGE)
    _check_lookups(traces, module, function)
    calls = {}
    uses = list(references(traces.project, module, function))
    for other, reference in uses:
        targets = set(_targets(traces.values(reference)))
        above = parent(reference)
        call = above if isinstance(above, ast.Call) and above.func is reference else None
        if targets and not targets & {function, None} or needs_no_change(other, call or reference):
            continue
        if call is None and (aliased := _aliased(other, reference)):
            uses += [(other, use) for use in aliased if (other, use) not in uses]
            continue
        if call is None or not targets or not targets.issubset([function, *peers]):
            raise Blocked(other.location(reference), f"uses `{name}` in a way that cannot be followed")
        if other.path not in traces.project.writable:
            raise Blocked(other.location(call), f"calls `{name}` from a file that this run may not write")
        calls[call] = other
    for frame in traces.frames(function):
        if not frame.call or not frame.caller or frame.call in calls:
            continue
        if not needs_no_change(frame.caller.frame.module, frame.call):
            raise Blocked(frame.caller, f"calls `{name}` under another name")
    return [(other, call) for call, other in calls.items()]


def has_callers(traces: Traces, module: Module, function: ast.FunctionDef) -> bool:
    """A use that the traces show to be of a namesake does not count."""
    targets = (set(_targets(traces.values(use))) for _, use in references(traces.project, module, function))
    return any(not found or found & {function, None} for found in targets)


def _aliased(module: Module, reference: ast.AST) -> list[ast.Name]:
    """The uses of `read` after `read = reference`, where that is a function's own variable."""
    above = parent(reference)
    above = parent(above) if isinstance(above, ast.IfExp) else above
    if not isinstance(above, ast.Assign) or len(above.targets) > 1 or home_of(above) is module.tree:
        return []
    return Variables(module, home_of(above)).uses(getattr(above.targets[0], "id", ""))


def _targets(values: list[Value]) -> Iterator[object]:
    """The definitions that these values call; None for each that could be anything."""
    for leaf in (leaf for value in values for leaf in leaves(value)):
        target = leaf.function if isinstance(leaf, Method) else leaf
        if isinstance(target, Function):
            yield target.node
        else:
            yield None if isinstance(getattr(leaf, "receiver", leaf), Unknown) else type(leaf)


def _check_lookups(traces: Traces, module: Module, function: ast.FunctionDef) -> None:
    for other in traces.project.closure([module], traces.project.importers):
        for lookup, _ in other.index.reads.get("getattr", ()):
            if function.name in [
                getattr(given, "value", None) for given in getattr(parent(lookup), "args", ())
            ]:
                raise Blocked(other.location(lookup), f"looks `{function.name}` up by name")
