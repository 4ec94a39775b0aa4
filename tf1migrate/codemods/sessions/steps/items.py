"""The statements of a new function."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property

from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.codemods.sessions.syntax import names_in
from tf1migrate.codemods.sessions.templates import Assignment, Copies, Lines, commented

TAPE = "tape"


@dataclass(eq=False)
class Item:
    copies: Copies
    lines: Lines
    time: int
    taped: Lines = field(default_factory=list)  # come first, and are recorded even if `lines` are not
    nodes: list[Node] = field(default_factory=list)  # that it evaluates for the run
    statement: ast.stmt | None = None  # the old one, whose comments it takes
    is_compound: bool = False
    is_shared: bool = False  # a call of what several functions have in common
    is_watch: bool = False
    is_recorded: bool = False  # by the gradient tape

    @property
    def all_lines(self) -> Lines:
        return commented(self.statement, [*self.taped, *self.lines])

    @cached_property
    def code(self) -> str:
        """Equal for items that do the same."""
        return self.copies.plain("\n".join([*self.taped, *self.lines]))

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.code)

    @cached_property
    def assignment(self) -> Assignment | None:
        """Its two sides, if all that it does is to bind one or more names."""
        found = None if self.taped else self.copies.assignment(self.lines)
        return found if found and found.names else None

    @cached_property
    def reads(self) -> set[str]:
        changed = (n.target for n in ast.walk(self.tree) if isinstance(n, ast.AugAssign))
        return names_in(self.tree) | {target.id for target in changed if isinstance(target, ast.Name)}

    @cached_property
    def writes(self) -> list[str]:
        found = []
        pending: list[ast.AST] = list(reversed(self.tree.body))
        while pending:
            node = pending.pop()
            if isinstance(node, ast.FunctionDef):
                found.append(node.name)
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                found.append(node.id)
            elif not isinstance(
                node, ast.Lambda | ast.ListComp | ast.DictComp | ast.GeneratorExp | ast.SetComp
            ):
                pending += reversed(list(ast.iter_child_nodes(node)))
        return list(dict.fromkeys(found))
