"""The settings of one migration."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    select: frozenset[str] = frozenset()  # empty: every rule
    ignore: frozenset[str] = frozenset()
    exclude: tuple[str, ...] = ()  # patterns as in .gitignore
    target: str = "latest"  # or "2.15", the last release with Estimator
    pad_value: str | None = None  # as typed on the command line
    todo: bool = False
    jobs: int = 1
    adds_files: bool = True  # False where only one file can be returned, so there is no `tf1_support`

    def enables(self, rule: str) -> bool:
        return rule not in self.ignore and (not self.select or rule in self.select)
