"""Lift each program that can be lifted whole, and say of the others what stands in the way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from os.path import commonprefix
from typing import TYPE_CHECKING

from tf1migrate.analysis.graph.scout import lost_trace, opens_session
from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.modes import entry_points_of, graph_reason, with_texts
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.spread import for_each
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.rules import CHECKPOINTS, SESSIONS
from tf1migrate.core.edits import Edit, Plan, Span, replace
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options

if TYPE_CHECKING:
    from tf1migrate.codemods.lift.program import Lifted

_OPENS_SESSION = re.compile(r"Session\s*\(|\.managed_session\s*\(")
_READS_CHECKPOINT = re.compile(r"\.restore\(|import_meta_graph|CheckpointReader|init_from_checkpoint")


def lift_graphs(project: Project, options: Options) -> Iterator[Plan]:
    if not options.enables(SESSIONS.name):
        return
    openers = [module for module in project.modules.values() if _OPENS_SESSION.search(module.text)]
    entries = dict.fromkeys(entry for module in openers for entry in entry_points_of(project, module))
    programs = sorted((e for e in entries if "TestCase" not in e.text), key=lambda module: module.path)
    refusals = for_each(project, _quick_refusal, [(entry, ()) for entry in programs])
    settled: set[Module] = set()
    for entry, refusal in zip(programs, refusals, strict=True):
        if entry in settled:
            continue
        if refusal and not isinstance(refusal, Exception):
            settled.update([entry] if refusal[0].findings else [])
            yield from refusal
        else:
            yield from guarded(entry.path, _plan, project, entry, list(entries), settled)


def _quick_refusal(project: Project, entry: Module) -> list[Plan]:
    """Most long programs show early that they cannot be lifted, and following them takes seconds."""

    def refuse() -> Iterator[Plan]:
        has_session = entry.matches(_OPENS_SESSION)
        trace = lost_trace(project, entry, lambda trace: bool(_obstacle(trace)), has_session)
        if trace and (blocked := _obstacle(trace)):
            is_reported = has_session or opens_session(trace)
            yield Plan(SESSIONS.name, findings=[_leftover(entry, blocked)] if is_reported else [])

    return guarded(entry.path, refuse)


def _obstacle(trace: Trace) -> Blocked | None:
    from tf1migrate.codemods.lift.checks import check_trace

    try:
        check_trace(trace)
    except Blocked as blocked:
        return blocked
    return None


def _plan(project: Project, entry: Module, candidates: list[Module], settled: set[Module]) -> Iterator[Plan]:
    group = [entry]
    try:
        lifted = _lift_with_others(project, group, candidates, settled)
        if lifted is None:
            return
        _check_result(project, group, lifted.texts)
    except Blocked as blocked:
        settled.add(entry)
        yield Plan(SESSIONS.name, findings=[_leftover(entry, blocked)])
        return
    settled.update(group)
    message = "the Session and its graph are now eager code"
    findings = [SESSIONS.finding(Level.MIGRATED, place, message) for place in lifted.sessions]
    findings += _old_readers(project, lifted)
    edits = {module.path: [_edit(module.text, text)] for module, text in lifted.texts.items()}
    yield Plan(SESSIONS.name, edits, [*findings, *lifted.findings])


def _lift_with_others(
    project: Project, group: list[Module], candidates: list[Module], settled: set[Module]
) -> Lifted | None:
    """A module that changes must suit every program that loads it, so those join the group."""
    # Most runs meet no Session, and start faster without the lift.
    from tf1migrate.codemods.lift.program import lift

    while lifted := lift(project, group):
        loaders = (entry for module in lifted.texts for entry in entry_points_of(project, module))
        others = [entry for entry in dict.fromkeys(loaders) if entry in candidates and entry not in group]
        if not others:
            break
        if early := next((other for other in others if other in settled), None):
            raise Blocked(Location(early.path), "this program shares a module that would have to change")
        group += others
    return lifted


def _check_result(project: Project, group: list[Module], texts: dict[Module, str]) -> None:
    for module in texts:
        if module.path not in project.writable:
            raise Blocked(Location(module.path), "this file has to change too, but is not being rewritten")
    changed = with_texts(project, texts)
    for entry in group:
        if reason := graph_reason(changed, changed.modules[entry.path]):
            line = changed.modules[reason.path].lines[reason.line - 1].strip()
            old = [text.strip() for text in project.modules[reason.path].lines]
            place = Location(reason.path, old.index(line) + 1 if line in old else 1)
            raise Blocked(place, "the program can reach this, which needs graph mode")


def _old_readers(project: Project, lifted: Lifted) -> list[Finding]:
    """Another script may restore, by TF1's names, what this one now saves under other keys."""
    if not lifted.saves:
        return []
    folder = lifted.saves[0].path.parent
    for module in project.modules.values():
        reader = (
            module not in lifted.texts
            and module.path.parent == folder
            and _READS_CHECKPOINT.search(module.text)
        )
        if reader:
            cause = Location(module.path, module.line_of(reader.start()))
            message = (
                "this now saves under TF2's keys; if {cause} reads these files, it must use a Checkpoint too"
            )
            return [CHECKPOINTS.finding(Level.REVIEW, lifted.saves[0], message, cause)]
    return []


def _leftover(entry: Module, blocked: Blocked) -> Finding:
    opening = _OPENS_SESSION.search(entry.text)
    place = Location(entry.path, entry.line_of(opening.start()) if opening else 1)
    message = f"this program stays in graph mode, because of {{cause}}: {blocked.reason}"
    return SESSIONS.finding(
        Level.COMPAT, place, message, blocked.location, re.sub(r"`(?!tf\.).*?`", "`...`", blocked.reason)
    )


def _edit(old: str, new: str) -> Edit:
    start = len(commonprefix([old, new]))
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))
    return replace(Span(start, len(old) - end), new[start : len(new) - end])
