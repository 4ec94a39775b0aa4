"""The way out of a change that cannot be exact: its stage drops the plan and reports the reason."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.core.findings import Location


class Blocked(Exception):
    def __init__(self, place: Step | Node | Location, reason: str) -> None:
        super().__init__(reason)
        self.location = place if isinstance(place, Location) else place.location
        self.reason = reason
