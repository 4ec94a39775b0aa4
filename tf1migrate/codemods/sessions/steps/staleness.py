"""Whether what the graph was built from is still the same when a step reads it."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Container,
    Frame,
    Instance,
    Unknown,
    Value,
    leaves,
    members,
)
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import under
from tf1migrate.codemods.sessions.plan.program import TracedProgram


def changes(program: TracedProgram, evaluation: Evaluation, deadline: int) -> bool:
    """Whether a name is bound anew between a read and the last run. A change in place blocks the lift."""
    binding, value = evaluation.binding, evaluation.value
    assert binding is not None
    if program.staging.is_gone(value):
        return False
    if value in program.one_pass:
        raise Obstacle.BUILD_TIME_VALUE.at(
            evaluation.step, f"`{binding.name}` can be gone through only once, not at each step"
        )
    window = range(evaluation.time, deadline)
    in_place = [
        time
        for leaf in leaves(value)
        if isinstance(leaf, Unknown)
        for root in leaf.roots()
        for time in root.edits
    ]
    in_place += [step.time for container in _containers(value) for step in container.changes]
    if any(time in window for time in in_place) and not isinstance(value, Instance):
        raise Obstacle.BUILD_TIME_VALUE.at(
            evaluation.step, f"`{binding.name}` is changed in place after the graph is built from it"
        )
    # An object's own attribute hides that of its class.
    heirs = (i for i in program.trace.instances if any(c.body is binding.owner for c in i.of.lineage()))
    history = (b for space in (binding.owner, *heirs) for b in program.history(space, binding.name))
    later = (b for b in history if b.time in window)
    others = [other for other in later if other.value is not value]
    if isinstance(value, Unknown) and any(
        isinstance(s.statement, ast.AugAssign) for b in others for s in b.steps
    ):
        raise Obstacle.BUILD_TIME_VALUE.at(
            evaluation.step, f"`{binding.name}` may be changed in place after the graph is built from it"
        )
    return bool(others)


def changed_read(program: TracedProgram, frames: list[Frame], deadline: int) -> Evaluation | None:
    """A read, by a helper that will now be called at each step, of something that changes meanwhile."""
    for frame in frames:
        for inner in dict.fromkeys(step.frame for first in frame.steps for step in under(first)):
            for evaluation in program.outer_reads.get(inner, ()):
                if (
                    evaluation.binding
                    and evaluation.binding.owner.born < frame.born
                    and changes(program, evaluation, deadline)
                ):
                    return evaluation
    return None


def _containers(value: Value) -> set[Container]:
    found: set[Container] = set()
    pending = [value]
    while pending:
        if isinstance(inner := pending.pop(), Container) and inner not in found:
            found.add(inner)
            pending += members(inner)
    return found
