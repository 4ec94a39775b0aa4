"""The function that stands for one run: what it returns, its name, and whether it is traced."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Map, Seq, ValueKind, literal, nodes_in
from tf1migrate.codemods.sessions.paths import Paths
from tf1migrate.codemods.sessions.plan import fetches
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, fed_dtype
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.plan.requests import is_traceable, request_of
from tf1migrate.codemods.sessions.runs.run_step import RunStep
from tf1migrate.codemods.sessions.steps.results import fetch_text, named_container
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.steps.step_functions import own_reads, step_function, unit_of
from tf1migrate.codemods.sessions.writer import structure


def run_step(paths: Paths, run: Run) -> RunStep:
    program = paths.program
    request, work = request_of(program.staging, run), program.staging.work_of(run)
    resets = [node for node in work if node.op == Op.RESET]
    step = RunStep(run, request, *fetches.wanted(program, run), resets)
    if resets and resets == work:
        return step
    reads = own_reads(request)
    request.supplied = [read for read in reads if paths.to(request.iterators[read], run.step.frame, run.time)]
    request.converted = _can_compile(program, step)
    unit = unit_of(program, request)
    step.function = step_function(program, unit, request, partial(_result, step), _stem(program, step))
    return step


def _result(step: RunStep, writer: SliceWriter) -> str | None:
    frame, near = writer.unit.frames[-1], step.run.call
    if step.resets:
        return writer.reach(step.resets[0].facts["dataset"], frame, step.run.time, near)
    if step.value is None:
        return None
    if named := named_container(writer, step.run, step.value):
        return named
    text = structure(writer, step.value, lambda leaf: fetch_text(writer, leaf, step.run), near)
    parts = step.value.items if isinstance(step.value, Seq) and not step.value.fields else []
    is_flat = len(parts) > 1 and (step.targets or all(map(fetches.is_plain, parts)))
    return text[1:-1] if is_flat else text


def _stem(program: TracedProgram, step: RunStep) -> str:
    if step.resets:
        return "make_dataset"
    fetched, written = nodes_in(step.run.fetches), step.run.fetches_node
    if isinstance(written, ast.Name | ast.Attribute) and len(fetched) > 1:
        return written.id if isinstance(written, ast.Name) else written.attr
    effects = [node for node in fetched if node.value_kind is ValueKind.OPERATION]
    names = [name for node in effects or fetched if (name := program.names.name_of(node, ""))]
    if not names or names == ["optimizer"]:
        if any(node.op in UPDATES for node in step.request.needed):
            return "train_step"
        return "step" if effects else "evaluate"
    if effects:
        return names[0]
    return "_and_".join(names) if len(names) <= 2 else "evaluate"


def _can_compile(program: TracedProgram, step: RunStep) -> bool:
    run, request = step.run, step.request
    if not any(node.op in UPDATES for node in request.needed) or not is_traceable(request):
        return False
    if not program.randomness.can_be_traced(run) or any(node.step is run.step for node in request.needed):
        return False
    arrays = (node for node in request.needed if node.op == Op.PLACEHOLDER and node not in request.flags)
    entries = run.feeds.entries.values() if isinstance(run.feeds, Map) else ()
    switches = (literal(entry.value) for entry in entries if entry.key in request.flags)
    are_typed = all(fed_dtype(node) not in (None, "string") for node in arrays)
    return are_typed and all(isinstance(switch, bool) for switch in switches)
