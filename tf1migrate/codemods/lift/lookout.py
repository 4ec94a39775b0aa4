"""See early that a program cannot be lifted, since following a long one to its end takes seconds."""

from __future__ import annotations

from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.codemods.lift.blocked import Blocked, BlockedBeforeSession
from tf1migrate.codemods.lift.checks import check_trace

_PATIENCE = 8000  # further steps in which to come upon a Session


class Lookout:
    """Watches a long trace as it grows, and ends it by raising Blocked."""

    def __init__(self) -> None:
        self._lost_at: int | None = None

    def __call__(self, trace: Trace, time: int, is_over: bool) -> None:
        try:
            check_trace(trace)
        except Blocked as blocked:
            # Two looks must agree, since a `with` may be still to come for something just made.
            if self._lost_at is None and not is_over:
                self._lost_at = time
            elif any(node.op == "session" for node in trace.nodes):
                raise
            elif is_over or time > (self._lost_at or 0) + _PATIENCE:
                raise BlockedBeforeSession(blocked.location, blocked.reason) from None
        else:
            self._lost_at = None
