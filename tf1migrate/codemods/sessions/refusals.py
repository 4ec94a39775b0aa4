"""Gather refusals, and check that a line always means one thing."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TypeVar

from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.core.findings import Location

T = TypeVar("T", bound=Hashable)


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


def refuse(found: Iterable[Refusal]) -> None:
    """Raise these, if there are any."""
    if refusals := list(found):
        raise Several(refusals)


class Gathering:
    """In a `with` block, an obstacle is noted and the work goes on after the block."""

    def __init__(self) -> None:
        self.found: list[Refusal] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, Refusal):
            self.found += each_of(error)
        return isinstance(error, Refusal)
