"""Hand a function, as an argument, a variable or a layer that TF1 found for it by name."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Frame
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import Form
from tf1migrate.codemods.sessions.plan.hoisting import target_name
from tf1migrate.codemods.sessions.plan.reuse import IN_A_LOOP, Reused
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.writer import Writer


def unless_handed(shared: Shared, expression: ast.expr, made: str) -> str:
    """For code that makes something in one call of its function, and reuses it in another."""
    name = _hand(shared, expression, _parameter(shared, expression), shared.reuse.across_calls[expression])
    return f"{made} if {name} is None else {name}"


def reused(writer: Writer, expression: ast.AST, values: Reused, name: str = "") -> str:
    """The code for what is reused here: its own name if that is in sight, or else a new parameter."""
    times = {evaluation.frame: evaluation.time for evaluation in writer.evaluations(expression)}
    paths = {value and writer.find(value, frame, times[frame]) for frame, value in values.items()}
    if len(paths) == 1 and isinstance(path := paths.pop(), str):
        return path
    return _hand(writer.shared, expression, name or _parameter(writer.shared, expression), values)


def handed_arguments(writer: Writer, call: ast.Call, frames: list[Frame]) -> dict[str, str]:
    shared, arguments = writer.shared, {}
    callers = {frame: frame.caller.frame for frame in frames if frame.caller and not shared.is_in_twin(frame)}
    for name, values in shared.handed.get(frames[0].node, {}).items():
        passed = {caller: values.get(frame) for frame, caller in callers.items()}
        if any(passed[caller] is not values.get(frame) for frame, caller in callers.items()):
            raise Obstacle.VARIABLE_CREATION.at(shared.at(call), IN_A_LOOP)
        if any(passed.values()):
            arguments[name] = reused(writer, call, passed, name)
    return arguments


def _parameter(shared: Shared, expression: ast.AST) -> str:
    hoist = shared.hoists.get(expression)
    stem = hoist.name if hoist else target_name(expression) or "variable"
    return shared.fresh((expression, "shared"), f"shared_{stem}", expression)


def _hand(shared: Shared, near: ast.AST, name: str, values: Reused) -> str:
    if not all(frame.call and shared.units.form(frame) is not Form.PURE for frame in values):
        raise Obstacle.OUT_OF_SCOPE.at(
            shared.at(near), "the variable that this reuses has no name that can be seen from here"
        )
    shared.handed[next(iter(values)).node][name] = values
    return name
