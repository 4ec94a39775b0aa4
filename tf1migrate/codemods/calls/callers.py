"""How the functions of a file are called, and what their parameters are given."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.callgraph.callers import Place, references
from tf1migrate.analysis.origins import call_of, given, last_word, taker_of
from tf1migrate.analysis.scopes import Function, function_of, parent
from tf1migrate.codemods.calls.constants import DEPTH, binding, items, origin, results, tf_name
from tf1migrate.codemods.calls.use import File

KEEP_ELEMENTS = {"shuffle", "repeat", "take", "skip", "cache", "prefetch", "filter", "shard"}
_TRACING_METHODS = {"map", "flat_map", "interleave", "filter", "scan", "reduce", "map_and_batch"}


def passed(file: File, node: ast.expr) -> ast.expr | None:
    """What a parameter is given, where the project uses its function in just one place."""
    parameter = binding(file, node) if isinstance(node, ast.Name) else None
    function = function_of(parameter) if isinstance(parameter, ast.arg) else None
    if not isinstance(parameter, ast.arg) or function is None or parameter not in function.args.args:
        return None
    uses = list(_uses_of(file, function))
    if len(uses) != 1 or isinstance(parent(function), ast.ClassDef) or _is_named_elsewhere(file, function):
        return None
    position = function.args.args.index(parameter)
    if call := call_of(uses[0]):
        return given(call, position, parameter.arg)
    mapping = parent(uses[0])
    element = _element(file, mapping) if isinstance(mapping, ast.Call) else None
    if element is None or not isinstance(origin(file, element), ast.Tuple):
        return element if len(function.args.args) == 1 else None
    parts = items(file, element) or []
    return parts[position] if position < len(parts) else None


def _is_named_elsewhere(file: File, function: Function | ast.Lambda) -> bool:
    if isinstance(function, ast.Lambda):
        return False
    return any(user is not file.module for user, _ in references(file.names.project, file.module, function))


def _element(file: File, mapping: ast.Call) -> ast.expr | None:
    """What the `map` before this one returns."""
    if not isinstance(mapping.func, ast.Attribute) or mapping.func.attr != "map":
        return None
    step = origin(file, mapping.func.value)
    for _ in range(DEPTH):
        if not isinstance(step, ast.Call) or not isinstance(step.func, ast.Attribute):
            break
        if step.func.attr == "map":
            returned = results(file, given(step, 0, "map_func")) or []
            return returned[0] if len(returned) == 1 else None
        if step.func.attr not in KEEP_ELEMENTS:
            break
        step = origin(file, step.func.value)
    return None


def ways_reached(file: File, node: ast.AST) -> set[str]:
    """How this file comes to run a node: "traced" into a graph, "directly" from the top level, or neither."""
    ways: set[str] = set()
    pending, seen = [node], set()
    while pending:
        function = function_of(pending.pop())
        if function is None:
            ways.add("directly")
        elif function not in seen:
            seen.add(function)
            if _is_decorated_to_trace(file, function):
                ways.add("traced")
                continue
            for use in _uses_of(file, function):
                if is_handed_to_tracer(file, use):
                    ways.add("traced")
                elif call_of(use):
                    pending.append(use)
    return ways


def is_only_traced(file: File, function: Function | ast.Lambda | None) -> bool:
    """Whether every use of a function in the project leads to it from a graph, as `Dataset.map` does."""
    if function is None:
        return False
    pending: list[tuple[File, Function | ast.Lambda]] = [(file, function)]
    for there, callee in pending:
        if _is_decorated_to_trace(there, callee):
            continue
        uses: list[Place] = [(there.module, callee)]
        if not isinstance(callee, ast.Lambda):
            uses = references(file.names.project, there.module, callee)
        for module, use in uses:
            user, caller = there.of(module), function_of(use)
            if not is_handed_to_tracer(user, use):
                if caller is None:
                    return False
                pending += [(user, caller)] * all(caller is not other for _, other in pending)
        if not uses:
            return False
    return True


def _is_decorated_to_trace(file: File, function: Function | ast.Lambda) -> bool:
    decorators = (getattr(d, "func", d) for d in getattr(function, "decorator_list", ()))
    return any(tf_name(file, decorator) == "function" for decorator in decorators)


def _uses_of(file: File, function: Function | ast.Lambda) -> Iterator[ast.expr]:
    if isinstance(function, ast.Lambda):
        yield function
    else:
        found = references(file.names.project, file.module, function)
        yield from (node for user, node in found if user is file.module and isinstance(node, ast.expr))


def is_handed_to_tracer(file: File, node: ast.AST) -> bool:
    call = taker_of(node)
    if not isinstance(call, ast.Call) or call.func is node:
        return False
    if last_word(call.func) == "partial":
        return is_handed_to_tracer(file, call)
    is_method = isinstance(call.func, ast.Attribute) and call.func.attr in _TRACING_METHODS
    return is_method or tf_name(file, call.func) == "function"
