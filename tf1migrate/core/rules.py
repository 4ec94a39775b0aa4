"""A rule's name and its page in `tf1migrate explain`."""

from __future__ import annotations

from dataclasses import dataclass

from tf1migrate.core.findings import Finding, Level, Location

REGISTRY: dict[str, Rule] = {}


@dataclass(frozen=True)
class Rule:
    """Creating a rule registers it. Names are public: once released, they never change."""

    name: str
    summary: str
    why: str
    before: str = ""
    after: str = ""
    recipe: str = ""  # what a person does about this rule's leftovers

    def __post_init__(self) -> None:
        if REGISTRY.setdefault(self.name, self) is not self:
            raise ValueError(f"two rules are named {self.name}")

    def finding(
        self, level: Level, location: Location, message: str, cause: Location | None = None, topic: str = ""
    ) -> Finding:
        return Finding(self.name, level, location, message, cause, topic)
