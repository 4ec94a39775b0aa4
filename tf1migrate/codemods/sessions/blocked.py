"""The refusals that the lift acts on or gathers, and the check that a line always means one thing."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable
from typing import TypeVar

from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.core.findings import Location

T = TypeVar("T", bound=Hashable)


class NeedsVariables(Refusal):
    """The program can be lifted only if its layers make their variables before the first step."""

    def __init__(self, place: Step | Node, reason: str) -> None:
        super().__init__(Obstacle.VARIABLE_CREATION, place, reason)


class NeedsSlicing(Refusal):
    """The program can be lifted only if a helper is split, so that each run calls just its own part."""

    def __init__(self, place: Node, reason: str, helper: ast.AST) -> None:
        super().__init__(Obstacle.MIXED_STATEMENT, place, reason)
        self.helper = helper


class NeedsOwnStatement(Refusal):
    """The program can be lifted only if calls that build part of the graph stand alone."""

    def __init__(self, place: Location, reason: str) -> None:
        super().__init__(Obstacle.MIXED_STATEMENT, place, reason)


def agreed(answers: Iterable[T], place: Step | Node | Location, what: str) -> T:
    """Code that runs several times is rewritten once, so every time must call for the same text."""
    distinct = list(dict.fromkeys(answers))
    if len(distinct) != 1:
        raise Obstacle.LINE_VARIES.at(place, f"{what} is not the same each time that this line runs")
    return distinct[0]


class Several(Refusal):
    """All that stands in the way. The first stands for them where only one is asked for."""

    def __init__(self, refusals: list[Refusal]) -> None:
        super().__init__(refusals[0].obstacle, refusals[0].location, refusals[0].reason)
        self.refusals = refusals


def each_of(refusal: Refusal) -> list[Refusal]:
    return refusal.refusals if isinstance(refusal, Several) else [refusal]


class Gathering:
    """In a `with` block, an obstacle is noted and the work goes on after the block."""

    def __init__(self) -> None:
        self._found: list[Refusal] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        asks_for_retry = isinstance(error, NeedsVariables | NeedsSlicing | NeedsOwnStatement)
        if not isinstance(error, Refusal) or asks_for_retry and not self._found:
            return False
        self._found += [] if asks_for_retry else each_of(error)
        return True

    def raise_all(self) -> None:
        if self._found:
            raise Several(self._found)
