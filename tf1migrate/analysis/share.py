"""This process's share of the files, and its line to the processes that have the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from tf1migrate.analysis.module import Module

T = TypeVar("T")


class Share:
    """A process on its own, which has every file. `engine/crew.py` has the other kind."""

    has_company = False

    def owns(self, path: Path) -> bool:
        return True

    def take_over(self, paths: Iterable[Path]) -> None:
        """Become the owner of these files. Each process must call this, and before any file is edited."""

    def work_on(
        self, modules: Iterable[Module], work: Callable[[Module], T], spare: Iterable[Module] = ()
    ) -> dict[Module, T]:
        """Do the work for the modules that it owns, and then for any `spare` ones of them that still wait."""
        return {module: work(module) for module in modules}

    def exchange(self, topic: str, message: T) -> list[T]:
        """The message of every process. Each must ask, about the same topics and in the same order."""
        return [message]

    def give_way(self) -> None:
        """From here on, let the process that writes the files go first."""


ALONE = Share()
