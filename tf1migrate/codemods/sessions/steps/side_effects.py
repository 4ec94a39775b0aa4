"""A slice holds a statement whole, so whatever else the statement computes must do no harm."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import has_effect
from tf1migrate.codemods.sessions.plan.function_kinds import nodes_under
from tf1migrate.codemods.sessions.plan.placement import GATHERING
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import Request
from tf1migrate.codemods.sessions.syntax import contains


def check_surplus(program: TracedProgram, request: Request, steps: list[Step]) -> None:
    for node in nodes_under(*steps):
        if reason := _harm(program, request, node, is_direct=node.step in steps):
            raise Obstacle.MIXED_STATEMENT.at(node, reason)


def _harm(program: TracedProgram, request: Request, node: Node, is_direct: bool) -> str | None:
    if node.traced or node in request.needed or node not in program.staging.per_run:
        is_replaced = node in request.fed and node.op != Op.PLACEHOLDER
        return "this is fed by a run that also needs the rest of its statement" if is_replaced else None
    # A metric's update, and with it the arguments, are only written for a run that needs it.
    skipped = (
        other for other in node.step.nodes if other.op == Op.METRIC_UPDATE and other not in request.needed
    )
    if is_direct and any(contains(update.expression, node.expression) for update in skipped):
        return None
    if has_effect(node):
        return "this has an effect, and shares a statement with what another run needs"
    if node.op not in GATHERING and any(
        s.op == Op.PLACEHOLDER and s not in request.needed for s in node.inputs
    ):
        return "this needs a feed, and shares a statement with what a run without that feed needs"
    return None
