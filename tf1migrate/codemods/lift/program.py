"""Lift the programs that start at some entry points."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import iter_modules

from tf1migrate.analysis.graph.program import trace_programs
from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.graph.values import Frame, Function, Instance, Value, graph_values_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.lift import translators
from tf1migrate.codemods.lift.blocked import NeedsOwnStatement, NeedsSlicing, NeedsVariables
from tf1migrate.codemods.lift.checks import unseen
from tf1migrate.codemods.lift.checks.graph import check_graph, check_trace, check_twins
from tf1migrate.codemods.lift.checks.timing import check_timing
from tf1migrate.codemods.lift.layout import block_of, contains
from tf1migrate.codemods.lift.lookout import Lookout
from tf1migrate.codemods.lift.plan.hoisting import hoist_state
from tf1migrate.codemods.lift.plan.shared import Shared
from tf1migrate.codemods.lift.residue.expressions import ResidueWriter
from tf1migrate.codemods.lift.residue.files import ModuleWriter
from tf1migrate.codemods.lift.respellings.apply import Respelling, respell, with_calls_apart
from tf1migrate.codemods.lift.runs.calls import Runs
from tf1migrate.codemods.lift.runs.iterators import Iterators
from tf1migrate.codemods.lift.runs.sites import Sites
from tf1migrate.codemods.lift.steps.library import Library
from tf1migrate.core.findings import Finding, Location

for _translator in iter_modules(translators.__path__):
    import_module(f"{translators.__name__}.{_translator.name}")

_ROUNDS = 12
_GRAPH_CODE = re.compile(r"\b(?:tf|tensorflow|sess\w*)\b|\.(?:eval|run)\(")


@dataclass
class Lifted:
    texts: dict[Module, str]
    findings: list[Finding]
    sessions: list[Location]
    saves: list[Location]
    needs_keras_3: bool


def lift(project: Project, entries: list[Module]) -> Lifted | None:
    """None if the programs run no graph. Raises Blocked if they cannot be lifted exactly."""
    trace = _trace(project, entries)
    if not any(node.op == "session" for node in trace.nodes):
        return None
    check_trace(trace)
    if respelling := respell(trace):
        return _lift_respelled(project, entries, respelling)
    # The plainest form comes first. An attempt that fails may say what the next has to do.
    builds_early, sliced = False, set[ast.AST]()
    while True:
        shared = Shared(project, trace, builds_early, sliced)
        try:
            return _lifted(shared)
        except NeedsOwnStatement:
            if respelling := with_calls_apart(shared):
                return _lift_respelled(project, entries, respelling)
            raise
        except NeedsVariables:
            if builds_early:
                raise
            builds_early = True
        except NeedsSlicing as need:
            if need.helper in sliced:
                raise
            sliced.add(need.helper)


def _lift_respelled(project: Project, entries: list[Module], respelling: Respelling) -> Lifted | None:
    new, original = respelling.modules, respelling.original
    try:
        lifted = lift(project.with_modules(new.values()), [new.get(entry, entry) for entry in entries])
    except Blocked as blocked:
        raise Blocked(original(blocked.location), blocked.reason) from None
    return lifted and replace(
        lifted,
        texts={project.modules[module.path]: text for module, text in lifted.texts.items()},
        findings=[replace(finding, location=original(finding.location)) for finding in lifted.findings],
        sessions=[*map(original, lifted.sessions)],
        saves=[*map(original, lifted.saves)],
    )


def _lifted(shared: Shared) -> Lifted:
    project, trace = shared.project, shared.trace
    check_graph(shared)
    check_timing(shared)
    hoist_state(shared)
    # Writing one part finds things that another has to keep or pass on, so write until nothing is new.
    for _ in range(_ROUNDS):
        size, hoists = shared.size, len(shared.hoists)
        try:
            texts = _write(shared)
        except Blocked:
            if len(shared.hoists) == hoists:
                raise
            # Two parts may have disagreed only because a new name came between them.
            shared.threaded.clear()
            continue
        if shared.size == size:
            break
    else:
        raise Blocked(trace.frames[0].steps[-1], "the parts of this program depend on each other too deeply")
    check_twins(shared)
    shared.edited = {module for module, text in texts.items() if text != module.text}
    for module in shared.edited:
        unseen.check_builtins(module, texts[module])
    unseen.check_unseen_code(shared, project)
    places = dict.fromkeys(node.location for node in trace.nodes if node.op == "session")
    return Lifted(
        {m: texts[m] for m in texts if m in shared.edited},
        list(shared.findings),
        list(places),
        [node.location for node in shared.saves],
        shared.needs_keras_3,
    )


def _write(shared: Shared) -> dict[Module, str]:
    shared.shown.clear()
    writer = ResidueWriter(shared)
    sites = Sites(shared, writer, Library(shared))
    sites.plan()
    writer.runs = Runs(writer, sites, Iterators(sites))
    # Code that is written in place takes comments along, which the lines above it must know of.
    for call in dict.fromkeys(step.run.call for step in sites.steps.values() if step.is_inline):
        writer.runs.text(call)
        writer.before = []
    involved = {node.step.frame.module for node in shared.trace.nodes} | {
        run.step.frame.module for run in shared.trace.runs
    }
    involved |= {
        frame.module
        for frame in shared.trace.frames
        if any(shared.roles.is_dropped(b) for b in frame.history)
    }
    involved |= {f.caller.frame.module for f in shared.trace.frames if f.caller and f.module in involved}
    writers = [ModuleWriter(writer, module) for module in shared.modules.values() if module in involved]
    return {one.module: one.text() for one in writers}


def _trace(project: Project, entries: list[Module]) -> Trace:
    """Trace again, taking both sides of each test that hid graph code from the first trace."""
    forced: frozenset[ast.AST] = frozenset()
    while True:
        trace = trace_programs(project, entries, _uses_graph, forced, Lookout(project, entries))
        hidden = {test for test, frame in trace.pruned.items() if _hides_graph_code(trace, test, frame)}
        if hidden <= forced or not trace.complete:
            return trace
        forced |= hidden


def _hides_graph_code(trace: Trace, test: ast.If | ast.IfExp, frame: Frame) -> bool:
    is_main = "__name__" in frame.module.source(test.test)
    if is_main or any(graph_values_in(*trace.values(part)) for part in ast.walk(test.test)):
        return False
    arms = [test.body, test.orelse] if isinstance(test, ast.If) else [[test.body], [test.orelse]]
    unseen = [arm for arm in arms if arm and arm[0] not in trace.steps and arm[0] not in trace.sightings]
    held = {binding.name for binding in frame.history if graph_values_in(binding.value)}
    for node in (node for arm in unseen for part in arm for node in ast.walk(part)):
        if isinstance(node, ast.Name) and (
            node.id in held or _GRAPH_CODE.fullmatch(node.id) or node.id == "self"
        ):
            return True
    # What follows a branch that always returned was hidden too.
    if not isinstance(test, ast.If):
        return False
    block = block_of(test)
    return any(following not in trace.steps for following in block[block.index(test) + 1 :][:1])


def _uses_graph(function: Function, instance: Value | None) -> bool:
    """Whether a function that nothing calls would be left using graph values that are gone."""
    module = function.outer.module
    if isinstance(instance, Instance):
        held = {name for name, binding in instance.slots.items() if graph_values_in(binding.value)}
        return any(isinstance(node, ast.Attribute) and node.attr in held for node in ast.walk(function.node))
    if function.owner:
        return False
    held = {name for name, binding in function.outer.slots.items() if graph_values_in(binding.value)}
    index = module.index
    reads = (
        scope.owner(name)
        for name in held
        for read, scope in index.reads.get(name, ())
        if contains(function.node, read)
    )
    return any(owner and owner.node is function.outer.node for owner in reads)
