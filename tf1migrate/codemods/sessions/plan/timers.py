"""The places where a monitored Session looks at its timer, to see whether a checkpoint is due."""

from __future__ import annotations

import ast

from tf1migrate.codemods.sessions.facts import saves_by_itself
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import Staging


def timed_steps(staging: Staging) -> set[ast.stmt]:
    """The statements after which it may have something new to save."""
    found: set[ast.stmt] = set()
    for run, needed in staging.needed.items():
        if saves_by_itself(run.session) and any(node.facts.get("writes") for node in needed):
            step = run.step
            while isinstance(step.statement, ast.Return) and step.frame.caller:
                step = step.frame.caller
            if not isinstance(step.statement, ast.Expr | ast.Assign | ast.AugAssign):
                raise Obstacle.SESSION_SETUP.at(
                    step, "a checkpoint may be due after this run, which has no statement of its own"
                )
            found.add(step.statement)
    return found
