"""A trace that ends soon after a graph value gets out of sight, for rules that need the whole graph."""

from __future__ import annotations

import ast
from typing import Any

from tf1migrate.analysis.graph.machine import TooLarge
from tf1migrate.analysis.graph.program import run_program
from tf1migrate.analysis.graph.statements import Interpreter
from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.graph.values import Node, Role
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project

_SMALL = 2000  # steps; a program that takes fewer is always followed to its end
PATIENCE = 10_000  # steps after the escape in which to come upon a Session


class _Scout(Interpreter):
    has_session = False
    lost_at: int | None = None
    gave_up = False
    _escapes_seen = 0

    def node(self, op: str, *arguments: Any, **keywords: Any) -> Node:
        self.has_session |= op == "session"
        return super().node(op, *arguments, **keywords)

    def _begin(self, statement: ast.stmt) -> None:
        if self.lost_at is None:
            fresh, self._escapes_seen = self.trace.escapes[self._escapes_seen :], len(self.trace.escapes)
            if any(not e.nodes or any(node.role is not Role.SHAPE for node in e.nodes) for e in fresh):
                self.lost_at = self.time
        elif self.time > (_SMALL if self.has_session else self.lost_at + PATIENCE):
            self.gave_up = True
            raise TooLarge
        super()._begin(statement)


def lost_trace(project: Project, entry: Module, has_session: bool) -> Trace | None:
    """The start of a long program, up to a little past its first escape. None for any other program.

    Unless the program is known to have a Session, the trace goes on for a while in search of one.
    """
    scout = _Scout(project, entry, frozenset())
    scout.has_session = has_session
    trace = run_program(scout, None)
    trace.complete = True  # as far as it goes
    return trace if scout.gave_up else None
