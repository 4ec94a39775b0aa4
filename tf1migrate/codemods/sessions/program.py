"""Plan the lift of the programs that start at some entry points. Nothing here prints or reads new text."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.sessions import translators
from tf1migrate.codemods.sessions.blocked import Gathering, NeedsOwnStatement, NeedsSlicing, NeedsVariables
from tf1migrate.codemods.sessions.checks import unseen
from tf1migrate.codemods.sessions.checks.files import check_meta_files
from tf1migrate.codemods.sessions.checks.graph import check_graph, check_twins
from tf1migrate.codemods.sessions.checks.timing import check_timing
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.emit.files import ModuleWriter, names_called_by
from tf1migrate.codemods.sessions.normalize.apply import Respelling, respell, with_calls_apart
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.plan.hoisting import hoist_state
from tf1migrate.codemods.sessions.plan.shared import Hoist, Shared
from tf1migrate.codemods.sessions.runs.calls import Runs
from tf1migrate.codemods.sessions.runs.iterators import Iterators
from tf1migrate.codemods.sessions.runs.sites import RunStep, Sites
from tf1migrate.codemods.sessions.steps.function_table import Library
from tf1migrate.codemods.sessions.steps.step_functions import Draft
from tf1migrate.codemods.sessions.translators.sessions import plan_timed_saves
from tf1migrate.core.edits import Edit
from tf1migrate.core.findings import Finding, Location

for _translator in iter_modules(translators.__path__):
    import_module(f"{translators.__name__}.{_translator.name}")

_ROUNDS = 12


@dataclass(frozen=True)
class Lift:
    functions: list[Draft]  # the new ones
    runs: list[RunStep]  # each that computes something, with its function
    hoists: list[Hoist]  # what is still made once, of the statements that move
    edits: dict[Module, list[Edit]]
    sessions: list[Location]
    findings: list[Finding]
    needs_keras_3: bool


def plan_lift(project: Project, trace: Trace) -> Lift | Respelling:
    """The lift, or edits that have to make way for it. Raises Blocked if there is no exact one."""
    if respelling := respell(trace):
        return respelling
    # The plainest form comes first. An attempt that fails may say what the next has to do.
    builds_early, sliced = False, set[ast.AST]()
    while True:
        shared = Shared(project, trace, builds_early, sliced)
        try:
            return _settled(shared)
        except NeedsOwnStatement:
            if respelling := with_calls_apart(shared):
                return respelling
            raise
        except NeedsVariables:
            if builds_early:
                raise
            builds_early = True
        except NeedsSlicing as need:
            if need.helper in sliced:
                raise
            sliced.add(need.helper)


def _settled(shared: Shared) -> Lift:
    obstacles = Gathering()
    for check in (
        check_graph,
        check_timing,
        check_meta_files,
        plan_timed_saves,
        _check_randomness,
        hoist_state,
    ):
        with obstacles:
            check(shared)
    obstacles.raise_all()
    sites, edits = _fixed_point(shared)
    shared.edited = set(edits)
    with obstacles:
        check_twins(shared)
    with obstacles:
        unseen.check_unseen_code(shared, shared.project)
    for module, own in edits.items():
        with obstacles:
            unseen.check_builtins(module, (name for edit in own for name in names_called_by(edit)))
    obstacles.raise_all()
    return Lift(
        sites.library.functions,
        list(sites.steps.values()),
        list(shared.hoists.values()),
        edits,
        list(dict.fromkeys(node.location for node in shared.trace.nodes if node.op == Op.SESSION)),
        list(shared.findings),
        shared.needs_keras_3,
    )


def _check_randomness(shared: Shared) -> None:
    shared.randomness.check()


def _fixed_point(shared: Shared) -> tuple[Sites, dict[Module, list[Edit]]]:
    """Planning one part finds things that another has to keep or pass on, so plan until nothing is new."""
    for _ in range(_ROUNDS):
        size, hoists = shared.size, len(shared.hoists)
        try:
            planned = _round(shared)
        except Refusal:
            if len(shared.hoists) == hoists:
                raise
            # Two parts may have disagreed only because a new name came between them.
            shared.threaded.clear()
            continue
        if shared.size == size:
            return planned
    raise Obstacle.TOO_LARGE.at(
        shared.trace.frames[0].steps[-1], "the parts of this program depend on each other too deeply"
    )


def _round(shared: Shared) -> tuple[Sites, dict[Module, list[Edit]]]:
    writer, obstacles = ResidueWriter(shared), Gathering()
    sites = Sites(shared, writer, Library(shared))
    sites.plan()
    writer.runs = Runs(writer, sites, Iterators(sites))
    writers = [ModuleWriter(writer, module, obstacles) for module in _involved(shared)]
    edits = {one.module: own for one in writers if (own := one.edits())}
    obstacles.raise_all()
    return sites, edits


def _involved(shared: Shared) -> list[Module]:
    trace = shared.trace
    found = {node.step.frame.module for node in trace.nodes} | {run.step.frame.module for run in trace.runs}
    found |= {frame.module for frame in trace.frames if any(map(shared.placement.is_dropped, frame.history))}
    found |= {f.caller.frame.module for f in trace.frames if f.caller and f.module in found}
    return [module for module in shared.modules.values() if module in found]
