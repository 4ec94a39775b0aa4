"""A function is lifted as it stands or not at all: it is never split into a part for each moment."""

from __future__ import annotations

from collections.abc import Iterator

from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind
from tf1migrate.codemods.sessions.plan.program import TracedProgram


def check_functions(program: TracedProgram) -> Iterator[Refusal]:
    units = program.units
    for function, (name, reason) in reversed(units.mixed.items()):
        yield Obstacle.MODEL_FUNCTION.at(program.at(function), f"`{name}` computes tensors, and {reason}")
    for frame in program.trace.frames:
        if frame in units.drivers and units.kind(frame) is FunctionKind.PURE:
            yield Obstacle.LINE_VARIES.at(
                frame.steps[0], "this function builds a graph in one call and runs it in another"
            )
