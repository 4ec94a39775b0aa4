"""What a migration means for one entry point."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from tf1migrate.core.findings import Finding, Level


class Cause(NamedTuple):
    """Leftovers that a program reaches and that have one root, by the first of them."""

    finding: Finding
    places: int = 1
    unless: str = ""  # the condition under which blocked code runs, if the program can do without it
    is_listed: bool = True  # False if the findings leave it out: it is ignored, or outside PATH

    @property
    def level(self) -> Level:
        return Level.REVIEW if self.unless else self.finding.level


class Program(NamedTuple):
    path: Path
    causes: tuple[Cause, ...] = ()  # blocked code first
    install: tuple[str, ...] = ()  # beside TensorFlow
    uses_checkpoints: bool = False
    is_test: bool = False

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(cause.unless for cause in self.causes if cause.unless))

    @property
    def verdict(self) -> Level:
        """Blocked code behind a condition outranks compat, whose promise is that the program runs."""
        worst = max((cause.level for cause in self.causes), default=Level.MIGRATED)
        return Level.REVIEW if self.conditions and worst is not Level.BLOCKED else worst

    @property
    def checkpoints_load(self) -> bool | None:
        """Whether it can read what it saved on TF1; None if it has no checkpoints."""
        return self.verdict is not Level.BLOCKED if self.uses_checkpoints else None
