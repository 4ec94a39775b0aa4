"""A trace that ends soon after it shows that a rule cannot use the program."""

from __future__ import annotations

import ast
from collections.abc import Callable

from tf1migrate.analysis.graph.machine import TooLarge
from tf1migrate.analysis.graph.program import run_program
from tf1migrate.analysis.graph.statements import Interpreter
from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project

_FIRST_LOOK = 2000  # steps; a program that takes fewer is left to the rule
PATIENCE = 8000  # further steps in which to come upon a Session


def opens_session(trace: Trace) -> bool:
    return any(node.op == "session" for node in trace.nodes)


class _Scout(Interpreter):
    def __init__(
        self, project: Project, entry: Module, is_lost: Callable[[Trace], bool], has_session: bool
    ) -> None:
        super().__init__(project, entry, frozenset())
        self._is_lost = is_lost
        self._patience = 0 if has_session else PATIENCE
        self._next_look = _FIRST_LOOK
        self._lost_at: int | None = None
        self.gave_up = False

    def _begin(self, statement: ast.stmt) -> None:
        if self.time > self._next_look:
            self._next_look = self.time * 5 // 4
            # Two looks must agree, since a `with` may be still to come for something just made.
            if not self._is_lost(self.trace):
                self._lost_at = None
            elif self._lost_at is None:
                self._lost_at = self.time
            elif self.time > self._lost_at + self._patience or opens_session(self.trace):
                self.gave_up = True
                raise TooLarge
        super()._begin(statement)


def lost_trace(
    project: Project, entry: Module, is_lost: Callable[[Trace], bool], has_session: bool
) -> Trace | None:
    """The trace of a long program, up to a little past where `is_lost` holds. None for any other program.

    Unless the program is known to have a Session, the trace goes on for a while in search of one.
    """
    scout = _Scout(project, entry, is_lost, has_session)
    trace = run_program(scout, None)
    trace.complete |= scout.gave_up  # as far as it goes
    return trace if scout.time > _FIRST_LOOK and is_lost(trace) else None
