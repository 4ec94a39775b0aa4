"""All that is decided about a lift. `emit/` reads it, and decides nothing that another part depends on."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.runs.iterators import Iterators
from tf1migrate.codemods.sessions.runs.planning import RunPlan
from tf1migrate.core.findings import Finding, Location


@dataclass(frozen=True)
class LiftPlan:
    program: TracedProgram  # what moves, and what is kept for the steps
    runs: RunPlan  # the new functions, and what stands in the place of each run
    iterators: Iterators  # how each is read
    timed_steps: set[ast.stmt]  # after which a monitored Session may have saved
    findings: list[Finding]

    @property
    def sessions(self) -> list[Location]:
        nodes = self.program.trace.nodes
        return list(dict.fromkeys(node.location for node in nodes if node.op == Op.SESSION))
