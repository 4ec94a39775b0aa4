"""The edits and the findings of a whole lift."""

from __future__ import annotations

from tf1migrate.codemods.sessions.checks.unseen import check_builtins
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.emit.files import ModuleWriter, names_called_by
from tf1migrate.codemods.sessions.lift_plan import LiftPlan
from tf1migrate.codemods.sessions.refusals import Gathering, refuse
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level


def emit(plan: LiftPlan) -> Plan:
    """Raises an obstacle for each statement that stays, but cannot be written in its new form."""
    writer, obstacles = ResidueWriter(plan), Gathering()
    edits = {module: ModuleWriter(writer, module, obstacles).edits() for module in plan.program.involved}
    for module, own in edits.items():
        obstacles.found += check_builtins(module, (name for edit in own for name in names_called_by(edit)))
    refuse(obstacles.found)
    message = "the Session and its graph are now eager code"
    lifted = [SESSIONS.finding(Level.MIGRATED, place, message) for place in plan.sessions]
    return Plan(
        SESSIONS.name,
        {module.path: own for module, own in edits.items() if own},
        [*lifted, *plan.findings, *plan.program.findings],
    )
