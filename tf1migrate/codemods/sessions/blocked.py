"""The kinds of `Blocked` that the lift acts on, and the check that a line always means one thing."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from typing import TypeVar

from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.core.findings import Location

T = TypeVar("T", bound=Hashable)


class NeedsVariables(Blocked):
    """The program can be lifted only if its layers make their variables before the first step."""


class NeedsSlicing(Blocked):
    """The program can be lifted only if a helper is split, so that each run calls just its own part."""

    def __init__(self, place: Node, reason: str, helper: ast.AST) -> None:
        super().__init__(place, reason)
        self.helper = helper


class BlockedBeforeSession(Blocked):
    """The program may open no Session at all."""


class NeedsOwnStatement(Blocked):
    """The program can be lifted only if calls that build part of the graph stand alone."""


def agreed(answers: Iterable[T], place: Step | Node | Location, what: str) -> T:
    """Code that runs several times is rewritten once, so every time must call for the same text."""
    distinct = list(dict.fromkeys(answers))
    if len(distinct) != 1:
        raise Blocked(place, f"{what} is not the same each time that this line runs")
    return distinct[0]
