"""Trace the programs that have queues, and make a plan for each pipeline."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.callgraph.callers import Place, references
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import upstream
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_models.queues import BATCHES, DEQUEUES, PREFETCH, READERS, RUNNER
from tf1migrate.analysis.tf_references import Mention, mentions
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.conversion import convert
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.pipelines import (
    Pipeline,
    check_sources,
    is_source,
    pipelines_in,
)
from tf1migrate.codemods.data.queues.routes import routes_of
from tf1migrate.codemods.data.queues.rules import QUEUE_PIPELINE
from tf1migrate.codemods.data.queues.runners import is_kept
from tf1migrate.codemods.data.queues.safety import uncounted_epochs
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.captures import evaluated
from tf1migrate.codemods.data.streams.module_edits import PlanEdits
from tf1migrate.codemods.data.streams.traces import TOO_LARGE, Traces
from tf1migrate.codemods.data.streams.variables import Variables, home_of
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import guarded


def queue_plans(project: Project, _: Module, modules: list[Module], names: set[str]) -> Iterator[Plan]:
    """For the pipelines that use any of these symbols."""
    found = [
        (module, mention)
        for module in modules
        for mention in mentions(project, module)
        if (symbol := mention.name.symbol) and symbol.name in names
        if mention.call or symbol.name not in READERS  # a class that slim is given starts no pipeline
    ]
    if not any(module.path in project.writable for module, _ in found):
        return
    kept = [(module, mention) for module, mention in found if _is_kept_runner(project, module, mention)]
    found = [pair for pair in found if pair not in kept]
    places: list[Place] = [(module, mention.node) for module, mention in found]
    filling = {module for module, mention in found if getattr(mention.name.symbol, "name", "") == RUNNER}
    for module in (module for module in modules if module in filling):
        places += [(module, node) for name in DEQUEUES for node in module.index.attributes.get(name[1:], ())]
    traces = Traces(project, places, rules_out=_ruled_out)
    pipelines = pipelines_in(traces.all)
    more, skipped = _iterators_with_other_callers(traces, pipelines), _skipped_inputs(pipelines)
    if more or skipped:
        wider = Traces(project, places + more, rules_out=_ruled_out, in_full=skipped)
        if all(trace.complete for trace in wider.all):
            traces, pipelines = wider, pipelines_in(wider.all)
    earlier = {pipeline: _batches_before(pipeline) for pipeline in pipelines}
    awaited = {
        call for pipeline, calls in earlier.items() if not pipeline.of(PREFETCH, Op.FILLING) for call in calls
    }
    taken: set[tuple[ast.AST, str]] = set()
    for pipeline in pipelines:
        is_buffer = bool(pipeline.of(PREFETCH) or pipeline.of(Op.FILLING) and pipeline.of(Op.GET_NEXT))
        if is_buffer != (PREFETCH in names) or earlier[pipeline] - pipeline.sites.keys():
            continue
        if any(nodes[0].location.path in project.writable for nodes in pipeline.sites.values()):
            for plan in guarded(pipeline.first.location, _plan, traces, pipeline, taken):
                plan.prepares = bool(plan.edits) and not awaited.isdisjoint(pipeline.sites)
                yield plan
    yield from _out_of_reach(traces, found)
    planned = {
        node.facts["runner"].expression for p in pipelines for ns in p.of(Op.FILLING).values() for node in ns
    }
    for module, mention in kept:
        if mention.call not in planned and module.path in project.writable and PREFETCH not in names:
            place = module.location(mention.node)
            yield _refusal(place, Blocked(place, "makes a queue runner that is also used elsewhere"))


def _iterators_with_other_callers(traces: Traces, pipelines: list[Pipeline]) -> list[Place]:
    """A helper that gives a queue its elements changes for all its callers, so they must be traced too."""
    places: dict[ast.AST, Module] = {}
    for node in (node for p in pipelines for nodes in p.of(Op.GET_NEXT).values() for node in nodes):
        helper, module = node.step.frame.node, node.step.frame.module
        uses = references(traces.project, module, helper) if isinstance(helper, ast.FunctionDef) else []
        if not all(traces.reaching(use) for _, use in uses):
            places[node.expression] = module
    return [(module, call) for call, module in places.items()]


def _skipped_inputs(pipelines: list[Pipeline]) -> set[ast.AST]:
    """The calls that a long trace did not follow, and that prove to make tensors for a pipeline."""
    return {
        node.expression
        for pipeline in pipelines
        for examples, nodes in pipeline.nodes.items()
        for node in evaluated(nodes)
        if node.op == Op.SKIPPED and not examples.sources_of(node)
    }


def _out_of_reach(traces: Traces, found: list[tuple[Module, Mention]]) -> Iterator[Plan]:
    """One finding for each function whose queue calls lie past the point where a trace was cut off."""
    places: dict[ast.AST, Location] = {}
    for module, mention in found:
        is_unseen = mention.call and not traces.reaching(mention.node) and traces.may_have_missed(module)
        if is_unseen and module.path in traces.project.writable:
            places.setdefault(home_of(mention.node), module.location(mention.node))
    return (_refusal(place, Blocked(place, TOO_LARGE)) for place in places.values())


def _is_kept_runner(project: Project, module: Module, mention: Mention) -> bool:
    """Such a runner must stay, so no program is traced for its sake."""
    symbol = mention.name.symbol
    return bool(mention.call and symbol and symbol.name == RUNNER and is_kept(project, module, mention.call))


def _ruled_out(trace: Trace) -> Iterator[ast.AST]:
    """The calls of pipelines with a fault that no other program can make up for."""
    for pipeline in pipelines_in([trace]):
        nodes = [node for some in pipeline.sites.values() for node in some]
        try:
            check_sources(pipeline)
            if any(map(is_source, nodes)):
                routes_of(pipeline)
        except Blocked:
            yield from pipeline.sites
            yield from (node.facts["runner"].expression for node in nodes if node.op == Op.FILLING)


def _refusal(place: Location, blocked: Blocked) -> Plan:
    message = f"this input pipeline stays on queue runners, as {{cause}} {blocked.reason}"
    finding = QUEUE_PIPELINE.finding(Level.COMPAT, place, message, blocked.location)
    return Plan(QUEUE_PIPELINE.name, findings=[finding])


def _batches_before(pipeline: Pipeline) -> set[ast.AST]:
    """A queue that takes another's batches waits until those are the elements of a dataset."""
    given = (found for nodes in pipeline.of(*BATCHES).values() for node in nodes for found in node.inputs)
    return {node.expression for node in upstream(given) if node.op in BATCHES}


def _converted(traces: Traces, pipeline: Pipeline, taken: set[tuple[ast.AST, str]]) -> Work:
    fallbacks = Fallback.NONE
    while True:
        work = Work(traces, pipeline, PlanEdits(set(taken)), fallbacks)
        try:
            convert(work)
            return work
        except NeedsFallback as needs:
            assert needs.fallback not in fallbacks
            fallbacks |= needs.fallback


def _plan(traces: Traces, pipeline: Pipeline, taken: set[tuple[ast.AST, str]]) -> Iterator[Plan]:
    place, is_idle_reader = pipeline.first.location, pipeline.first.op in READERS
    if is_idle_reader and not _is_unused(pipeline):
        return
    try:
        if own := _batches_before(pipeline) & pipeline.sites.keys():
            batch = next(nodes[0] for site, nodes in pipeline.sites.items() if site in own)
            raise Blocked(batch, "gives its batches to another queue that also takes single examples")
        work = _converted(traces, pipeline, taken)
    except Blocked as blocked:
        if not is_idle_reader:
            yield _refusal(place, blocked)
        return
    taken |= work.files.taken
    done = "this reader was never used" if is_idle_reader else "the queue pipeline is now a tf.data pipeline"
    if pipeline.of(PREFETCH, Op.FILLING) and pipeline.of(Op.GET_NEXT):
        done = "this queue is now a step of the dataset that filled it"
    findings = [QUEUE_PIPELINE.finding(Level.MIGRATED, place, done), *work.findings, *_repairs(work)]
    yield work.files.plan(QUEUE_PIPELINE.name, findings)


def _is_unused(pipeline: Pipeline) -> bool:
    """A reader that no trace used may still be read by code out of sight, unless it is a local variable."""
    statement, module = pipeline.first.step.statement, pipeline.first.step.frame.module
    target = statement.targets[0] if isinstance(statement, ast.Assign) else None
    home = home_of(statement)
    return (
        isinstance(target, ast.Name)
        and home is not module.tree
        and not Variables(module, home).uses(target.id)
    )


def _repairs(work: Work) -> list[Finding]:
    message = (
        "`num_epochs` is counted in a local variable that nothing initialised, so this failed on TF1; "
        "the dataset counts its epochs itself"
    )
    return [QUEUE_PIPELINE.finding(Level.REPAIRED, node.location, message) for node in uncounted_epochs(work)]
