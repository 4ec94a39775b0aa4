"""The parameters that functions lose, since they only passed on a Session or a graph value."""

from __future__ import annotations

import ast

from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind, Units


def parameters_of(units: Units, function: ast.FunctionDef) -> list[str]:
    """Less the `self` of a method."""
    declared = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    is_method = units.contexts[function][0].receiver is not None and bool(function.args.args)
    return [parameter.arg for parameter in declared][is_method:]


def lost_parameters(units: Units, function: ast.AST) -> set[str]:
    frames = units.contexts.get(function)
    if not (frames and isinstance(function, ast.FunctionDef)) or units.kind(frames[0]) is FunctionKind.PURE:
        return set()
    given = (binding for frame in frames for binding in frame.history if not binding.steps)
    gone = {binding.name for binding in given if units.staging.is_gone(binding.value)}
    return gone.intersection(parameters_of(units, function))
