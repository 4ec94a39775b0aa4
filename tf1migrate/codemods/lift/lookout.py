"""See early that a program cannot be lifted, since following a long one to its end takes seconds."""

from __future__ import annotations

from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.lift.blocked import BlockedBeforeSession
from tf1migrate.codemods.lift.checks.trace import check_trace
from tf1migrate.codemods.lift.prospects import opens_session
from tf1migrate.core.findings import Location

_PATIENCE = 8000  # further steps in which to come upon a Session
_LONG_SHOT_STEPS = 5000  # the same from the start, for a large program whose script has none itself


class Lookout:
    """Watches a long trace as it grows, and ends it by raising Blocked."""

    def __init__(self, project: Project, entries: list[Module]) -> None:
        self._opens_session = opens_session(entries[0])
        self._is_long_shot = len(entries) == 1 and project.is_large(entries[0]) and not self._opens_session
        self._lost_at: int | None = None

    def __call__(self, trace: Trace, time: int, is_over: bool) -> None:
        has_session = any(node.op == "session" for node in trace.nodes)
        if self._is_long_shot and time > _LONG_SHOT_STEPS and not has_session:
            raise BlockedBeforeSession(Location(trace.entry.path), "no Session is in sight")
        try:
            check_trace(trace)
        except Blocked as blocked:
            # Two looks must agree, since a `with` may be still to come for something just made.
            if self._lost_at is None and not is_over:
                self._lost_at = time
            elif has_session or self._opens_session:
                raise
            elif is_over or time > (self._lost_at or 0) + _PATIENCE:
                raise BlockedBeforeSession(blocked.location, blocked.reason) from None
        else:
            self._lost_at = None
