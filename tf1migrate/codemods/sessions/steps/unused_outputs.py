"""Functions for the values that no run asks for, so that no code is lost."""

from __future__ import annotations

from functools import partial

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, ValueKind
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import request_for
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.steps.step_functions import StepFunction, own_reads, step_function, unit_of

_NO_WORK = (Op.PLACEHOLDER, Op.COMPONENT, Op.GET_NEXT, Op.ITEM, Op.CHOICE, Op.ARGUMENT, Op.GRADIENT)


def unfetched(program: TracedProgram) -> list[StepFunction]:
    staging, functions = program.staging, []
    covered = {node.step.statement for node in staging.evaluated}
    last_run = max((run.time for run in program.trace.runs), default=0)
    for node in reversed(program.trace.nodes):
        is_spare = node in staging.per_run and node not in staging.evaluated and not node.traced
        if (
            is_spare
            and program.units.anchor(node.step).statement not in covered
            and _is_named_work(program, node)
        ):
            request = request_for(staging, node, last_run if node.time < last_run else node.time + 999)
            unit = unit_of(program, request)
            request.supplied = own_reads(request)
            name = program.names.name_of(node)
            functions.append(step_function(program, unit, request, partial(_value_of, node), name))
            covered.update(program.units.anchor(other.step).statement for other in request.needed)
    return functions


def _is_named_work(program: TracedProgram, node: Node) -> bool:
    is_work = node.value_kind is ValueKind.TENSOR and node.op not in _NO_WORK or node.op in UPDATES
    steps = (b.steps[0] for b in program.names.bindings_of.get(node, ()) if b.value is node and b.steps)
    return is_work and any(program.units.anchor(step) is step for step in steps)


def _value_of(node: Node, writer: SliceWriter) -> str | None:
    return None if node.value_kind is ValueKind.OPERATION else writer.computed(node, node.step.statement)
