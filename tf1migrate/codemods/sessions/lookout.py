"""See early that a program cannot be lifted, since following a long one to its end takes seconds."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.blocked import BlockedBeforeSession
from tf1migrate.codemods.sessions.checks.trace import check_trace
from tf1migrate.codemods.sessions.precheck import opens_session

_PATIENCE = 8000  # further steps in which to come upon a Session


class Lookout:
    """Watches a long trace as it grows, and ends it by raising Blocked."""

    def __init__(self, entry: Module) -> None:
        self._opens_session = opens_session(entry)
        self._lost_at: int | None = None

    def __call__(self, trace: Trace, time: int, is_over: bool) -> None:
        has_session = any(node.op == "session" for node in trace.nodes)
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
