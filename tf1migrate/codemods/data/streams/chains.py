"""Code for a dataset: where it starts, and the methods that are called on it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass

from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits

Namer = Callable[[], str]  # gives a variable that is free to hold a dataset

_LONGEST_LINE = 92


@dataclass(frozen=True)
class Chain:
    start: str
    steps: tuple[str, ...] = ()  # such as ".batch(2)"; a new statement may begin at each

    @property
    def code(self) -> str:
        return self.start + "".join(self.steps)

    def then(self, *steps: str) -> Chain:
        return Chain(self.start, (*self.steps, *filter(None, steps)))

    def is_variable(self, edits: ModuleEdits) -> bool:
        return edits.spelled(self.code).isidentifier()

    def assigned_to(self, name: str, edits: ModuleEdits) -> str:
        """`name = chain`, as several statements where one would be long."""
        lines = [f"{name} = {self.start}"]
        for number, step in enumerate(self.steps):
            is_long = len(edits.spelled(lines[-1] + step)) > _LONGEST_LINE
            has_call = number or edits.spelled(self.start).endswith(")")
            if is_long and has_call and not _reads(edits.spelled("".join(self.steps[number:])), name):
                lines.append(f"{name} = {name}")
            lines[-1] += step
        return "\n".join(lines)

    def in_variable(self, edits: ModuleEdits, place: ast.AST, namer: Namer) -> str:
        """Assign it before the statement at `place`; returns the variable."""
        if self.is_variable(edits):
            return self.code
        name = namer()
        edits.put_before(statement_of(place), self.assigned_to(name, edits), hasattr(place, "body"))
        return name


def _reads(steps: str, path: str) -> bool:
    names = (node for node in ast.walk(ast.parse(f"_{steps}")) if isinstance(node, ast.Name | ast.Attribute))
    return path in map(ast.unparse, names)
