"""The statements of a new function, and the function that they make up."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property

from tf1migrate.analysis.interpreter.values import Node
from tf1migrate.codemods.sessions.layout import Lines, finished, is_code
from tf1migrate.codemods.sessions.plan.shared import Shared


@dataclass(eq=False)
class Item:
    lines: Lines
    time: int
    taped: Lines = field(default_factory=list)  # come first, and are recorded even if `lines` are not
    nodes: list[Node] = field(default_factory=list)  # that it evaluates for the run
    leads: dict[ast.stmt, Lines] = field(default_factory=dict)  # the comments above its old statement
    is_compound: bool = False
    is_shared: bool = False  # a call of what several functions have in common
    is_watch: bool = False
    is_recorded: bool = False  # by the gradient tape

    def all_lines(self, shared: Shared) -> Lines:
        return [*self.lead(shared), *self.taped, *self.lines]

    def lead(self, shared: Shared) -> Lines:
        shared.shown.update(statement for statement in self.leads if not self.is_compound)
        return [line for lead in self.leads.values() for line in lead]

    @cached_property
    def code(self) -> str:
        return "\n".join(line for line in (*self.taped, *self.lines) if is_code(line))

    @property
    def rebinds_outer(self) -> bool:
        return any(isinstance(node, ast.Global | ast.Nonlocal) for node in ast.walk(self.tree))

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(finished([*self.taped, *self.lines]))

    @cached_property
    def reads(self) -> set[str]:
        names = {n.id for n in ast.walk(self.tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        changed = (n.target for n in ast.walk(self.tree) if isinstance(n, ast.AugAssign))
        return names | {target.id for target in changed if isinstance(target, ast.Name)}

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
