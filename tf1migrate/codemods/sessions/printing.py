"""Print a plan in memory, to see whether the program that it gives is free of graph mode."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.edits import Edit
from tf1migrate.core.findings import Location


@dataclass
class Printed:
    old: Project
    new: Project

    def original(self, place: Location) -> Location:
        """The line of the old text that a line of the new one is, or took the place of."""
        old, new = (project.modules.get(place.path) for project in (self.old, self.new))
        if not (old and new) or old is new:
            return place
        before, after = ([line.strip() for line in module.lines] for module in (old, new))
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        for _, start, end, new_start, new_end in matcher.get_opcodes():
            if new_start < place.line <= new_end:
                return Location(place.path, max(1, min(start + place.line - new_start, end)))
        return place


def printed(
    project: Project, edits: Mapping[Module, Sequence[Edit]], kept: Iterable[Module] | None = None
) -> Printed:
    from tf1migrate.cst.apply import edited_text  # libcst is slow to import

    modules = [
        Module(module.path, edited_text(module.text, module.nodes, own)) for module, own in edits.items()
    ]
    return Printed(project, project.with_modules(modules, kept))
