"""Lift the programs that start at some entry points."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from importlib import import_module
from pkgutil import iter_modules

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions import translators
from tf1migrate.codemods.sessions.blocked import NeedsOwnStatement, NeedsSlicing, NeedsVariables
from tf1migrate.codemods.sessions.checks import unseen
from tf1migrate.codemods.sessions.checks.files import check_meta_files
from tf1migrate.codemods.sessions.checks.graph import check_graph, check_twins
from tf1migrate.codemods.sessions.checks.timing import check_timing
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.emit.files import ModuleWriter
from tf1migrate.codemods.sessions.normalize.apply import Respelling, respell, with_calls_apart
from tf1migrate.codemods.sessions.plan.hoisting import hoist_state
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.runs.calls import Runs
from tf1migrate.codemods.sessions.runs.iterators import Iterators
from tf1migrate.codemods.sessions.runs.sites import Sites
from tf1migrate.codemods.sessions.steps.function_table import Library
from tf1migrate.codemods.sessions.tracing import checked_trace
from tf1migrate.codemods.sessions.translators.sessions import plan_timed_saves
from tf1migrate.core.findings import Finding, Location

for _translator in iter_modules(translators.__path__):
    import_module(f"{translators.__name__}.{_translator.name}")

_ROUNDS = 12


@dataclass
class Lifted:
    texts: dict[Module, str]
    findings: list[Finding]
    sessions: list[Location]
    needs_keras_3: bool


def lift(project: Project, entries: list[Module], trace: Trace) -> Lifted | None:
    """None if the programs run no graph. Raises Blocked if they cannot be lifted exactly."""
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
    respelled, entries = project.with_modules(new.values()), [new.get(entry, entry) for entry in entries]
    try:
        trace = checked_trace(respelled, entries)
        lifted = lift(respelled, entries, trace) if trace else None
    except Blocked as blocked:
        raise Blocked(original(blocked.location), blocked.reason) from None
    return lifted and replace(
        lifted,
        texts={project.modules[module.path]: text for module, text in lifted.texts.items()},
        findings=[finding._replace(location=original(finding.location)) for finding in lifted.findings],
        sessions=[*map(original, lifted.sessions)],
    )


def _lifted(shared: Shared) -> Lifted:
    project, trace = shared.project, shared.trace
    check_graph(shared)
    check_timing(shared)
    check_meta_files(shared)
    shared.randomness.check()
    plan_timed_saves(shared)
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
