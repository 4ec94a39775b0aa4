"""An initializer that runs after its variables have changed puts their first values back."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Node, ValueKind
from tf1migrate.codemods.sessions.plan.restarts import stale_variables
from tf1migrate.codemods.sessions.refusals import agreed
from tf1migrate.codemods.sessions.templates import Lines
from tf1migrate.codemods.sessions.translators.variables import initial_value
from tf1migrate.codemods.sessions.writer import Writer


def restart_lines(writer: Writer, runs: list[Run]) -> Lines:
    """For all the times that one run is made; where it only starts things up, the lines do no harm."""
    lines: dict[object, list[str]] = {}
    for run in runs:
        for variable in stale_variables(writer.staging, run):
            key = (variable.expression, *(frame.call for frame in variable.step.frame.callers()))
            lines.setdefault(key, []).append(_restart(writer, run, variable))
    return [agreed(found, runs[0].step, "the variable") for found in lines.values()]


def _restart(writer: Writer, run: Run, variable: Node) -> str:
    place = (run.step.frame, run.time, run.call)
    if metric := variable.facts.get("metric"):
        return f"{writer.reach(metric, *place)}.reset_state()"
    name = writer.reach(variable, *place)
    if variable.value_kind is ValueKind.OPTIMIZER:
        return f"{name}.reset()"
    value = initial_value(writer, variable, f"{name}.shape", f"{name}.dtype")
    return f"{name}.assign({value})"
