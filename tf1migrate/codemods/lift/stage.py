"""Lift each program that can be lifted whole, and say of the others what stands in the way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from os.path import commonprefix

from tf1migrate.analysis.modes import entry_points_of, graph_reason
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.spread import for_each
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.rules import SESSIONS
from tf1migrate.core.edits import Edit, Plan, Span, replace
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options

_OPENS_SESSION = re.compile(r"Session\s*\(|\.managed_session\s*\(")
_SAVER = re.compile(r"\bSaver\s*\(")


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
        if isinstance(refusal, Plan):
            settled.update([entry] if refusal.findings else [])
            yield refusal
        else:
            yield from guarded(entry.path, _plan, project, entry, list(entries), settled)


def _quick_refusal(project: Project, entry: Module) -> Plan | None:
    """Most long programs show early that they cannot be lifted, and following them takes seconds."""
    from tf1migrate.analysis.graph.scout import lost_trace
    from tf1migrate.codemods.lift.checks import check_trace

    has_session = entry.matches(_OPENS_SESSION)
    with suppress(Exception):  # it is raised again, under a guard, by the lift itself
        if trace := lost_trace(project, entry, has_session):
            try:
                check_trace(trace)
            except Blocked as blocked:
                has_session |= any(node.op == "session" for node in trace.nodes)
                return Plan(SESSIONS.name, findings=[_leftover(project, entry, blocked)] * has_session)
    return None


def _plan(project: Project, entry: Module, candidates: list[Module], settled: set[Module]) -> Iterator[Plan]:
    from tf1migrate.codemods.lift.program import (
        lift,  # most runs meet no Session, and start faster without it
    )

    group = [entry]
    try:
        while lifted := lift(project, group):
            # A module that changes must suit every program that loads it.
            others = [
                e
                for module in lifted.texts
                for e in entry_points_of(project, module)
                if e in candidates and e not in group
            ]
            if not others:
                break
            if early := next((other for other in others if other in settled), None):
                raise Blocked(
                    Location(early.path),
                    "a module that has to change is shared with this program, which is not lifted",
                )
            group += dict.fromkeys(others)
        if lifted is None:
            return
        for module in lifted.texts:
            if module.path not in project.writable:
                raise Blocked(
                    Location(module.path), "this file has to change too, but is not among those to rewrite"
                )
        changed = project.with_modules(Module(module.path, text) for module, text in lifted.texts.items())
        loaders = {e.path for module in lifted.texts for e in entry_points_of(project, module)} | {
            e.path for e in group
        }
        for path in sorted(loaders):
            is_lifted = any(member.path == path for member in group)
            if is_lifted and (reason := graph_reason(changed, changed.modules[path])):
                raise Blocked(
                    reason
                    if changed.modules[reason.path] is project.modules[reason.path]
                    else Location(reason.path),
                    "code that the program can reach still needs graph mode",
                )
    except Blocked as blocked:
        settled.add(entry)
        yield Plan(SESSIONS.name, findings=[_leftover(project, entry, blocked)])
        return
    settled.update(group)
    findings = [
        SESSIONS.finding(Level.MIGRATED, place, "the Session and its graph are now eager code")
        for place in lifted.sessions
    ]
    edits = {module.path: [_edit(module.text, text)] for module, text in lifted.texts.items()}
    yield Plan(SESSIONS.name, edits, [*findings, *lifted.findings])


def _leftover(project: Project, entry: Module, blocked: Blocked) -> Finding:
    opening = _OPENS_SESSION.search(entry.text)
    place = Location(entry.path, entry.line_of(opening.start()) if opening else 1)
    message = f"this program stays in graph mode, because of {{cause}}: {blocked.reason}"
    return SESSIONS.finding(
        Level.COMPAT, place, message, blocked.location, re.sub(r"`(?!tf\.).*?`", "a name", blocked.reason)
    )


def _edit(old: str, new: str) -> Edit:
    start = len(commonprefix([old, new]))
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))
    return replace(Span(start, len(old) - end), new[start : len(new) - end])
