"""Trace a step without running it, where a program needs what TF1 knew as soon as its graph was built.

That is the variables of its layers, and the static shapes of its tensors.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Step, ValueKind, nodes_in
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.facts import is_within_control
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import UPDATES, fed_dtype
from tf1migrate.codemods.sessions.plan.function_kinds import nodes_under
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.plan.signatures import self_in
from tf1migrate.codemods.sessions.runs.restarts import means_the_same
from tf1migrate.codemods.sessions.steps.function_table import Library
from tf1migrate.codemods.sessions.steps.requests import Request, is_traceable, request_for
from tf1migrate.codemods.sessions.steps.step_functions import Assembly, Draft, default_of, route
from tf1migrate.codemods.sessions.steps.unused_outputs import value_of
from tf1migrate.codemods.sessions.templates import Lines
from tf1migrate.codemods.sessions.writer import Writer, structure
from tf1migrate.core.imports import TF


@dataclass(eq=False)
class Tracing:
    site: Step
    request: Request
    draft: Draft
    shape: Node | None  # that it is to tell; if none, it is to make variables


def plan_tracings(shared: Shared, library: Library) -> list[Tracing]:
    def plan(site: Step, outputs: list[Node], shape: Node | None = None) -> Tracing:
        request = request_for(shared.staging, outputs, site, shape.time if shape else site.time)
        request.forced = outputs
        assembly = Assembly(shared, request, library.add)
        request.supplied = assembly.own_reads()
        waiting = (it for read, it in request.iterators.items() if read not in request.supplied)
        if not is_traceable(request) or any(iterator.facts["style"] != "one_shot" for iterator in waiting):
            raise Obstacle.STATIC_SHAPE.at(site, "this needs variables or shapes that only a run can give")
        if shape is None:
            return Tracing(site, request, assembly.draft(lambda _: None, "build"), None)
        draft = assembly.draft(partial(value_of, outputs[0]), shared.name_of(outputs[0]))
        return Tracing(site, request, draft, shape)

    shapes = (shape for shape in shared.staging.static_shapes if shape.inputs[0] in shared.staging.per_run)
    return [
        *(plan(site, outputs) for site, outputs in _builds(shared)),
        *(plan(shape.step, shape.inputs[:1], shape) for shape in shapes),
    ]


def _builds(shared: Shared) -> Iterator[tuple[Step, list[Node]]]:
    """The steps before which variables must exist, each with the operations that make them."""
    if not shared.staging.builds_early:
        return
    late = [node for node in shared.trace.nodes if "part" in node.facts or "deferred" in node.facts]
    makers = list(dict.fromkeys(user for variable in late for user in shared.staging.users[variable][:1]))
    for site, graph in sorted(_needs(shared), key=lambda need: need[0].time):
        due = [maker for maker in makers if maker.time < site.time and maker.graph is graph]
        if not all(is_within_control(maker.step, site) for maker in due):
            raise Obstacle.STATIC_SHAPE.at(
                site, "this needs a layer's variables early, under a condition or in a loop"
            )
        if due:
            makers = [maker for maker in makers if maker not in due]
            beside = nodes_under(*dict.fromkeys(shared.units.anchor(maker.step) for maker in due))
            yield (
                site,
                [*due, *(node for node in beside if node.op in UPDATES)],
            )  # a statement is traced whole


def _needs(shared: Shared) -> Iterator[tuple[Step, object]]:
    trace, anchor = shared.trace, shared.units.anchor
    yield from ((anchor(run.step), run.session.graph) for run in trace.runs)
    for node in trace.nodes:
        if (
            node.op in (Op.SAVER, Op.UPDATE_AVERAGES)
            or node.op == Op.SESSION
            and "train." in node.facts["symbol"]
        ):
            yield anchor(node.step), node.graph
    for evaluations in trace.evaluations.values():
        for evaluation in evaluations:
            parts = (node for node in nodes_in(evaluation.value) if "part" in node.facts)
            if part := next(parts, None):
                if part.time > anchor(evaluation.step).time:
                    raise Obstacle.STATIC_SHAPE.at(
                        evaluation.step, "this uses a layer's variables in the code that makes the layer"
                    )
                yield anchor(evaluation.step), part.graph


def build_lines(writer: Writer, tracings: list[Tracing], statement: ast.stmt) -> Lines:
    own = [tracing for tracing in tracings if tracing.shape is None and tracing.site.statement is statement]
    if not own:
        return []
    code = agreed((traced(writer, tracing) for tracing in own), own[0].site, "what has to be built")
    return ["# Tracing makes the variables of the layers, and runs nothing.", *code.split("\n")]


def traced(writer: Writer, tracing: Tracing) -> str:
    draft, site = tracing.draft, tracing.site
    is_inside = draft.unit.is_class and site.frame in draft.unit.frames
    own = f"{self_in(writer.shared, site.frame.node)}."
    owner = own if is_inside else route(writer, draft.unit, site.frame, site.time)
    if owner is None:
        raise Obstacle.OUT_OF_SCOPE.at(
            site, "this needs variables or shapes from code that cannot be reached from here"
        )
    specs = [_spec(writer, tracing, node) for node in draft.inputs if default_of(node) is ...]
    return templates.call(f"{TF}.function({owner}{draft.name}).get_concrete_function", specs)


def _spec(writer: Writer, tracing: Tracing, node: Node) -> str:
    site = tracing.site
    place = (site.frame, site.time, site.statement)
    if node.op == Op.GET_NEXT:
        star = "*" * (", " in tracing.draft.inputs[node])
        return f"{star}{writer.reach(node.facts['iterator'].facts['dataset'], *place)}.element_spec"
    if node in tracing.request.flags:
        return "False"
    dtype, source = fed_dtype(node), node.sources.get("shape")
    if dtype is None or node.value_kind is not ValueKind.TENSOR:
        raise Obstacle.STATIC_SHAPE.at(node, "this input cannot be described without a value")
    if source is None:
        shape = "None"
    elif means_the_same(writer.shared, source, site) and not writer.staging.is_gone_at(source):
        shape = writer.text(source)
    else:
        shape = structure(
            writer, node.arguments["shape"], lambda size: writer.reach(size, *place), site.statement
        )
    return f"{TF}.TensorSpec({shape}, {TF}.{dtype})"
