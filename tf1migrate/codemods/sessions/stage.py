"""Lift each program that can be lifted whole, and say of the others what stands in the way."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from os.path import commonprefix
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
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.project.runtime_flags import keras_reason
from tf1migrate.codemods.sessions.blocked import BlockedBeforeSession
from tf1migrate.codemods.sessions.precheck import (
    OPENS_SESSION,
    check_not_a_test,
    check_reach,
    is_worth_tracing,
    opens_session,
)
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.codemods.sessions.tracing import checked_trace
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.guard import failed
from tf1migrate.core.options import Options
from tf1migrate.core.splices import Span, Splice, replace

if TYPE_CHECKING:
    from tf1migrate.codemods.sessions.program import Lifted


class _Attempt(NamedTuple):
    plans: Sequence[Plan] = ()
    others: Sequence[Path] = ()  # programs that load a module which changes, and so must be lifted with these
    is_lifted: bool = False


def lift_graphs(project: Project, options: Options) -> Iterator[Plan]:
    if not options.enables(SESSIONS.name) or not any(map(opens_session, project.modules.values())):
        return
    programs = sorted(_candidates(project), key=lambda entry: entry.path)
    settled: set[Path] = set()
    for entry in (entry for entry in programs if entry.path not in settled):
        others: list[Path] = []
        attempt = _attempt(project, entry, options.target)
        while attempt.others:
            if early := next((other for other in attempt.others if other in settled), None):
                reason = "this program shares a module that would have to change"
                attempt = _refusal(entry, Blocked(Location(early), reason))
            else:
                others += attempt.others
                attempt = _attempt(project, entry, options.target, others)
        if attempt.plans:
            settled.update([entry.path, *(others if attempt.is_lifted else ())])
            yield from attempt.plans


def _candidates(project: Project) -> set[Module]:
    """The entry points that load a module with a Session in it."""

    def find() -> set[Module]:
        loaders = project.closure(filter(opens_session, project.modules.values()), project.importers)
        return {module for module in loaders if is_entry_point(project, module)}

    return project.fact(_candidates, find)


def _attempt(project: Project, entry: Module, target: str, others: Sequence[Path] = ()) -> _Attempt:
    try:
        if others or is_worth_tracing(project, entry):
            return _lift(project, [entry, *map(project.modules.__getitem__, others)], target)
    except Blocked as blocked:
        if opens_session(entry) or others or not isinstance(blocked, BlockedBeforeSession):
            return _refusal(entry, blocked)
    except Exception as error:
        return _Attempt([failed(entry.path, error)])
    return _Attempt()


def _lift(project: Project, group: list[Module], target: str) -> _Attempt:
    for entry in group:
        check_not_a_test(entry)
        check_reach(project, entry)
    if (trace := checked_trace(project, group)) is None:
        return _Attempt()
    # Many runs never get here, and start faster without the rest of the lift.
    from tf1migrate.codemods.sessions.program import lift

    lifted = lift(project, group, trace)
    if lifted is None:
        return _Attempt()
    loaders = dict.fromkeys(entry for module in lifted.texts for entry in entry_points_of(project, module))
    if others := [entry.path for entry in loaders if entry in _candidates(project) and entry not in group]:
        return _Attempt(others=others)
    _check_result(project, group, lifted, target)
    message = "the Session and its graph are now eager code"
    findings = [SESSIONS.finding(Level.MIGRATED, place, message) for place in lifted.sessions]
    edits = {module.path: [_edit(module.text, text)] for module, text in lifted.texts.items()}
    return _Attempt([Plan(SESSIONS.name, edits, [*findings, *lifted.findings])], is_lifted=True)


def _check_result(project: Project, group: list[Module], lifted: Lifted, target: str) -> None:
    for module in lifted.texts:
        if module.path not in project.writable:
            raise Blocked(Location(module.path), "this file has to change too, but is not being rewritten")
    texts = (Module(module.path, text) for module, text in lifted.texts.items())
    changed = project.with_modules(texts, _related(project, group))
    for entry in group:
        # The `tf.layers` calls that are left have no weights, and will not need Keras 2.
        uses_keras = any("keras" in module.text for module in project.closure([entry], project.imports))
        has_keras_2 = target != "latest" or uses_keras and keras_reason(changed, changed.modules[entry.path])
        if lifted.needs_keras_3 and has_keras_2:
            raise Blocked(lifted.sessions[0], "its eager form needs Keras 3, and the program runs on Keras 2")
        if reason := graph_reason(changed, changed.modules[entry.path]):
            line = changed.modules[reason.path].lines[reason.line - 1].strip()
            old = [text.strip() for text in project.modules[reason.path].lines]
            place = Location(reason.path, old.index(line) + 1 if line in old else 1)
            raise Blocked(place, "the program can reach this, which needs graph mode")


def _related(project: Project, group: list[Module]) -> Iterable[Module]:
    """What bears on these programs' mode. To ask about all files for each program takes quadratic time."""
    if any(program(project, entry).has(Need.PLUGINS) for entry in group):
        return project.modules.values()
    return project.closure(group, lambda module: project.imports(module) + project.importers(module))


def _refusal(entry: Module, blocked: Blocked) -> _Attempt:
    opening = OPENS_SESSION.search(entry.text)
    place = Location(entry.path, entry.line_of(opening.start()) if opening else 1)
    message = f"this program stays in graph mode, because of {{cause}}: {blocked.reason}"
    topic = re.sub(r"`(?!tf\.).*?`", "`...`", blocked.reason)
    finding = SESSIONS.finding(Level.COMPAT, place, message, blocked.location, topic)
    return _Attempt([Plan(SESSIONS.name, findings=[finding])])


def _edit(old: str, new: str) -> Splice:
    start = len(commonprefix([old, new]))
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))
    return replace(Span(start, len(old) - end), new[start : len(new) - end])
