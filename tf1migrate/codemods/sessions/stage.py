"""Lift each program that can be lifted whole, and say of the others what stands in the way."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tf1migrate.analysis.callgraph.parts import Need
from tf1migrate.analysis.modes import (
    entry_points_of,
    graph_reason,
    is_entry_point,
    program,
)
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.project.runtime_flags import keras_reason
from tf1migrate.codemods.sessions.blocked import each_of
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.precheck import (
    check_not_a_test,
    check_reach,
    is_worth_tracing,
    session_in,
)
from tf1migrate.codemods.sessions.printing import Printed, printed
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.codemods.sessions.tracing import checked_trace
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.guard import failed
from tf1migrate.core.options import Options

if TYPE_CHECKING:
    from tf1migrate.codemods.sessions.program import Lift


_STAYS = "this program stays in graph mode, because of {cause}"


class _Attempt(NamedTuple):
    plans: Sequence[Plan] = ()
    others: Sequence[Path] = ()  # programs that load a module which changes, and so must be lifted with these
    is_lifted: bool = False


def lift_graphs(project: Project, options: Options) -> Iterator[Plan]:
    if not options.enables(SESSIONS.name):
        return
    programs = sorted(_candidates(project), key=lambda entry: entry.path)
    settled: set[Path] = set()
    for entry in (entry for entry in programs if entry.path not in settled):
        others: list[Path] = []
        attempt = _attempt(project, entry, options.target)
        while attempt.others:
            if early := next((other for other in attempt.others if other in settled), None):
                reason = "this program shares a module that would have to change"
                attempt = _refusal(project, entry, Obstacle.SHARED_CODE.at(Location(early), reason))
            else:
                others += attempt.others
                attempt = _attempt(project, entry, options.target, others)
        if attempt.plans:
            settled.update([entry.path, *(others if attempt.is_lifted else ())])
            yield from attempt.plans


def _candidates(project: Project) -> set[Module]:
    """The entry points that load a module with a Session in it."""

    def find() -> set[Module]:
        loaders = project.closure(
            (m for m in project.modules.values() if session_in(project, m)), project.importers
        )
        return {module for module in loaders if is_entry_point(project, module)}

    return project.fact(_candidates, find)


def _attempt(project: Project, entry: Module, target: str, others: Sequence[Path] = ()) -> _Attempt:
    try:
        if others or is_worth_tracing(project, entry):
            return _lift(project, [entry, *map(project.modules.__getitem__, others)], target)
    except Refusal as blocked:
        return _refusal(project, entry, blocked)
    except Exception as error:
        return _Attempt([failed(entry.path, error)])
    return _Attempt()


def _lift(project: Project, group: list[Module], target: str) -> _Attempt:
    for entry in group:
        check_not_a_test(entry)
        check_reach(project, entry)
    planned = _planned(project, group, target)
    if planned is None or isinstance(planned, list):
        return _Attempt(others=planned or ())
    return _Attempt([planned], is_lifted=True)


def _planned(project: Project, group: list[Module], target: str) -> Plan | list[Path] | None:
    """The plan, or the other programs that it has to take in. None if these run no graph."""
    if (trace := checked_trace(project, group)) is None:
        return None
    # Many runs never get here, and start faster without the rest of the lift.
    from tf1migrate.codemods.sessions.program import plan_lift

    lift = plan_lift(project, trace)
    edits = lift if isinstance(lift, dict) else lift.edits
    by_path = {module.path: own for module, own in edits.items()}
    loaders = dict.fromkeys(entry for module in edits for entry in entry_points_of(project, module))
    if others := [entry.path for entry in loaders if entry in _candidates(project) and entry not in group]:
        return others
    if outside := sorted(by_path.keys() - project.writable):
        raise Obstacle.SHARED_CODE.at(
            Location(outside[0]), "this file has to change too, but is not being rewritten"
        )
    result = printed(project, edits, None if isinstance(lift, dict) else _related(project, group))
    if broken := next((path for path in by_path if not result.new.modules[path].parses), None):
        raise Obstacle.OUT_OF_SCOPE.at(Location(broken), "an f-string in this file cannot hold the new code")
    entries = [result.new.modules[entry.path] for entry in group]
    if isinstance(lift, dict):
        return _preparation(result, entries, by_path, target)
    _check_result(result, entries, lift, target)
    message = "the Session and its graph are now eager code"
    findings = [SESSIONS.finding(Level.MIGRATED, place, message) for place in lift.sessions]
    return Plan(SESSIONS.name, by_path, [*findings, *lift.findings])


def _preparation(
    result: Printed, entries: list[Module], edits: dict[Path, list[Edit]], target: str
) -> Plan | list[Path] | None:
    """Plainer TF1 is only written if the lift that it makes way for will succeed."""
    try:
        following = _planned(result.new, entries, target)
    except Refusal as blocked:
        for obstacle in each_of(blocked):
            obstacle.location = result.original(obstacle.location)
        raise
    return Plan(SESSIONS.name, edits, prepares=True) if isinstance(following, Plan) else following


def _check_result(result: Printed, entries: list[Module], lift: Lift, target: str) -> None:
    for entry in entries:
        # The `tf.layers` calls that are left have no weights, and will not need Keras 2.
        loaded = result.old.closure([result.old.modules[entry.path]], result.old.imports)
        uses_keras = any(
            "keras" in module.import_words or "keras" in module.index.attributes for module in loaded
        )
        if lift.needs_keras_3 and (target != "latest" or uses_keras and keras_reason(result.new, entry)):
            raise Obstacle.KERAS_2.at(
                lift.sessions[0], "its eager form needs Keras 3, and the program runs on Keras 2"
            )
        if reason := graph_reason(result.new, entry):
            raise Obstacle.GRAPH_ONLY_CALL.at(
                result.original(reason), "the program can reach this, which needs graph mode"
            )


def _related(project: Project, group: list[Module]) -> Iterable[Module]:
    """What bears on these programs' mode. To ask about all files for each program takes quadratic time."""
    if any(program(project, entry).has(Need.PLUGINS) for entry in group):
        return project.modules.values()
    return project.closure(group, lambda module: project.imports(module) + project.importers(module))


def _refusal(project: Project, entry: Module, blocked: Refusal) -> _Attempt:
    """A finding for each reason, at the first place where it holds."""
    place = Location(entry.path, (session_in(project, entry) or Location(entry.path)).line)
    firsts: dict[str, Refusal] = {}
    for obstacle in each_of(blocked):
        firsts.setdefault(obstacle.reason, obstacle)
    findings = [
        SESSIONS.finding(Level.COMPAT, place, f"{_STAYS}: {one.reason}", one.location, one.obstacle.code)
        for one in firsts.values()
    ]
    return _Attempt([Plan(SESSIONS.name, findings=findings)])
