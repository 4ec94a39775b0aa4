"""One queue call in the text, with the nodes that it made."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits


@dataclass
class QueueCall:
    call: ast.Call
    nodes: list[Node]
    edits: ModuleEdits

    def __post_init__(self) -> None:
        if any(isinstance(a, ast.Starred) for a in self.call.args) or any(
            not k.arg for k in self.call.keywords
        ):
            raise self.blocked("hides its arguments behind `*` or `**`")
        if self.argument("shared_name"):
            raise self.blocked("shares its queue with other sessions")

    @property
    def op(self) -> str:
        return self.nodes[0].op

    def blocked(self, reason: str) -> Blocked:
        return self.edits.blocked(self.call, reason)

    def argument(self, parameter: str) -> ast.expr | None:
        """None also where the call passes None."""
        found = self.nodes[0].sources.get(parameter)
        return None if isinstance(found, ast.Constant) and found.value is None else found

    def required(self, *parameters: str) -> ast.expr:
        if found := next(filter(None, map(self.argument, parameters)), None):
            return found
        raise self.blocked(f"lacks the argument `{parameters[0]}`")

    def code(self, parameter: str) -> str:
        found = self.argument(parameter)
        return self.edits.code(found) if found else ""

    def is_set(self, parameter: str, default: int) -> bool:
        """Whether the call passes anything but this default."""
        found = self.argument(parameter)
        return found is not None and not (isinstance(found, ast.Constant) and found.value == default)

    def flag(self, parameter: str, default: bool) -> bool | None:
        """None if it is decided when the program runs."""
        found = self.nodes[0].sources.get(parameter)
        return default if found is None else bool(found.value) if isinstance(found, ast.Constant) else None
