"""Lift each program that can be lifted whole, and say of the others what stands in the way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.modes import (
    entry_points_of,
    graph_reason,
    is_entry_point,
    program,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.precheck import check_names, check_no_session, is_worth_tracing, session_in
from tf1migrate.codemods.sessions.refusals import each_of, refuse
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.codemods.sessions.tracing import trace_of
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import failed
from tf1migrate.core.options import Options

_STAYS = "this program stays in graph mode, because of {cause}"


class _Attempt(NamedTuple):
    plans: Sequence[Plan] = ()
    others: Sequence[Path] = ()  # programs that load a module which changes, and so must be lifted with these
    is_lifted: bool = False


def lift_graphs(project: Project, options: Options) -> Iterator[Plan]:
    if not options.enables(SESSIONS.name):
        return
    programs = sorted(session_programs(project), key=lambda entry: entry.path)
    settled: set[Path] = set()
    for entry in (entry for entry in programs if entry.path not in settled):
        others: list[Path] = []
        attempt = _attempt(project, entry)
        while attempt.others:
            if early := next((other for other in attempt.others if other in settled), None):
                reason = "this program shares a module that would have to change"
                attempt = _refusal(project, entry, Obstacle.SHARED_CODE.at(Location(early), reason))
            else:
                others += attempt.others
                attempt = _attempt(project, entry, others)
        if attempt.plans:
            settled.update([entry.path, *(others if attempt.is_lifted else ())])
            yield from attempt.plans


def session_programs(project: Project) -> set[Module]:
    """The entry points that load a module with a Session in it."""

    def find() -> set[Module]:
        loaders = project.closure(
            (m for m in project.modules.values() if session_in(project, m)), project.importers
        )
        return {module for module in loaders if is_entry_point(project, module)}

    return project.fact(session_programs, find)


def _attempt(project: Project, entry: Module, others: Sequence[Path] = ()) -> _Attempt:
    try:
        if others or is_worth_tracing(project, entry):
            return _lift(project, [entry, *map(project.modules.__getitem__, others)])
    except Refusal as blocked:
        return _refusal(project, entry, blocked)
    except Exception as error:
        return _Attempt([failed(entry.path, error)])
    return _Attempt()


def _lift(project: Project, group: list[Module]) -> _Attempt:
    refuse(refusal for entry in group for refusal in check_names(project, entry))
    if (trace := trace_of(project, group)) is None:
        refuse(check_no_session(project, group[0]))
        return _Attempt()
    # Many runs never get here, and start faster without the rest of the lift.
    from tf1migrate.codemods.sessions.emit.lift import emit
    from tf1migrate.codemods.sessions.lift import plan_lift

    plan = emit(plan_lift(project, trace))
    loaders = {entry for path in plan.edits for entry in entry_points_of(project, project.modules[path])}
    if others := loaders.intersection(session_programs(project)).difference(group):
        return _Attempt(others=sorted(entry.path for entry in others))
    outside = sorted(plan.edits.keys() - project.writable)
    reason = "this file has to change too, but is not being rewritten"
    refuse(Obstacle.SHARED_CODE.at(Location(path), reason) for path in outside)
    related = [module.path for module in _related(project, group)]
    plan.objection = partial(_objection, project, group, related)
    return _Attempt([plan], is_lifted=True)


def _objection(old: Project, group: list[Module], paths: list[Path], new: Project) -> Finding | None:
    """Code that the trace never came to may still keep a lifted program in graph mode."""
    related = new.with_modules([], (new.modules[path] for path in paths))
    for entry in group:
        if place := graph_reason(related, related.modules[entry.path]):
            reason = "the program can reach this, which needs graph mode"
            return _finding(old, entry, Obstacle.GRAPH_ONLY_CALL.at(_original(old, new, place), reason))
    return None


def _original(old: Project, new: Project, place: Location) -> Location:
    """The line of the old text that a line of the new one is, or took the place of."""
    first, second = old.modules[place.path], new.modules[place.path]
    if first is second:
        return place
    before, after = ([line.strip() for line in module.lines] for module in (first, second))
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after, False).get_opcodes():
        if new_start < place.line <= new_end:
            return Location(place.path, max(1, min(start + place.line - new_start, end)))
    return place


def _related(project: Project, group: list[Module]) -> Iterable[Module]:
    """What bears on these programs' mode. To ask about all files for each program takes quadratic time."""
    if any(program(project, entry).has(Need.PLUGINS) for entry in group):
        return project.modules.values()
    return project.closure(group, lambda module: project.imports(module) + project.importers(module))


def _refusal(project: Project, entry: Module, blocked: Refusal) -> _Attempt:
    """A finding for each reason, at the first place where it holds."""
    firsts: dict[str, Refusal] = {}
    for obstacle in each_of(blocked):
        firsts.setdefault(obstacle.reason, obstacle)
    return _Attempt(
        [Plan(SESSIONS.name, findings=[_finding(project, entry, one) for one in firsts.values()])]
    )


def _finding(project: Project, entry: Module, refusal: Refusal) -> Finding:
    place = Location(entry.path, (session_in(project, entry) or Location(entry.path)).line)
    message = f"{_STAYS}: {refusal.reason}"
    return SESSIONS.finding(Level.COMPAT, place, message, refusal.location, refusal.obstacle.code)
