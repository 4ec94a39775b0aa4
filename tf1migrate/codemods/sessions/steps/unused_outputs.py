"""Functions for the values that no run asks for, so that no code is lost."""

from __future__ import annotations

from functools import partial

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, ValueKind
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.steps.function_table import Library
from tf1migrate.codemods.sessions.steps.requests import request_for
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.steps.step_functions import Assembly, Draft

_NO_WORK = (Op.PLACEHOLDER, Op.COMPONENT, Op.GET_NEXT, Op.ITEM, Op.CHOICE, Op.ARGUMENT, Op.GRADIENT)


def unfetched(shared: Shared, library: Library) -> list[Draft]:
    staging, drafts = shared.staging, []
    covered = {node.step.statement for node in staging.evaluated}
    last_run = max((run.time for run in shared.trace.runs), default=0)
    for node in reversed(shared.trace.nodes):
        is_spare = node in staging.per_run and node not in staging.evaluated and not node.traced
        if (
            is_spare
            and shared.units.anchor(node.step).statement not in covered
            and _is_named_work(shared, node)
        ):
            request = request_for(
                staging, [node], None, last_run if node.time < last_run else node.time + 999
            )
            assembly = Assembly(shared, request, library.add)
            request.supplied = assembly.own_reads()
            drafts.append(assembly.draft(partial(value_of, node), shared.name_of(node)))
            covered.update(shared.units.anchor(other.step).statement for other in request.needed)
    return drafts


def _is_named_work(shared: Shared, node: Node) -> bool:
    is_work = node.value_kind is ValueKind.TENSOR and node.op not in _NO_WORK or node.op in UPDATES
    steps = (b.steps[0] for b in shared.bindings_of.get(node, ()) if b.value is node and b.steps)
    return is_work and any(shared.units.anchor(step) is step for step in steps)


def value_of(node: Node, writer: SliceWriter) -> str | None:
    return None if node.value_kind is ValueKind.OPERATION else writer.computed(node, node.step.statement)
