"""Take the parameters that a function loses out of its definition, and out of the calls of it."""

from __future__ import annotations

import ast

from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.signatures import lost_parameters, parameters_of
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.writer import Writer
from tf1migrate.core.edits import Edit, Remove


def parameter_edits(program: TracedProgram, function: ast.FunctionDef) -> list[Edit]:
    lost, declared, place = lost_parameters(program.units, function), function.args, program.at(function)
    if lost and (declared.vararg or declared.kwarg or declared.posonlyargs):
        raise Obstacle.FUNCTION_SIGNATURE.at(
            place, "a function that has to change takes `*` or `**` arguments"
        )
    if any(parameter.arg in lost for parameter in declared.kwonlyargs):
        raise Obstacle.FUNCTION_SIGNATURE.at(
            place, "a function that has to lose a parameter takes it after `*`"
        )
    return [Remove(parameter) for parameter in declared.args if parameter.arg in lost]


def changed_call(writer: Writer, call: ast.Call) -> str | None:
    """None if the function that is called keeps its parameters."""
    frames, place = writer.staging.called_at[call], writer.program.at(call)
    if not any(lost_parameters(writer.units, frame.node) for frame in frames):
        return None
    function = agreed((frame.node for frame in frames), place, "the function that is called")
    assert isinstance(function, ast.FunctionDef)
    given, lost = frames[0].arguments, lost_parameters(writer.units, function)
    is_unpacked = any(isinstance(a, ast.Starred) for a in call.args) or not all(k.arg for k in call.keywords)
    if is_unpacked or len(given) != len(call.args) + len(call.keywords):
        raise Obstacle.FUNCTION_SIGNATURE.at(
            place, "`*` or `**` hides the arguments of a function that has to change"
        )
    kept = (name for name in parameters_of(writer.units, function) if name in given and name not in lost)
    arguments = (f"{name}=" * (given[name] not in call.args) + writer.text(given[name]) for name in kept)
    return templates.call(writer.text(call.func), arguments)
