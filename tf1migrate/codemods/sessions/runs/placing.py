"""Whether new lines and new names fit into the code that stays."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.values import Frame
from tf1migrate.analysis.scopes import ancestors, statement_of
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.syntax import CONDITIONAL, blocks_of, own_expressions
from tf1migrate.source.syntax import start_of


def can_precede(program: TracedProgram, call: ast.Call) -> bool:
    """Whether lines that stand before a call's statement do the same as they would at the call."""
    statement = statement_of(call)
    around = list(ancestors(call))
    if blocks_of(statement) or any(
        isinstance(above, CONDITIONAL) for above in around[: around.index(statement)]
    ):
        return False
    calls = (node for node in own_expressions(statement) if isinstance(node, ast.Call) and node not in around)
    return all(start_of(other) >= start_of(call) or program.purity.of_expression(other) for other in calls)


def is_vacant(program: TracedProgram, frame: Frame, name: str) -> bool:
    """Whether the code that stays has no use for a name."""
    index = frame.module.index
    bindings = program.history(frame, name)
    if bindings:
        return all(program.staging.computed_in(b.value) and b.steps for b in bindings)
    return (
        not any(frame.node in ancestors(node) for node, _ in index.reads.get(name, ()))
        and name not in index.scopes[frame.node].bindings
    )
