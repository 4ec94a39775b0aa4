"""Lay out the statements that a slice holds, inside copies of the branches and loops around them."""

from __future__ import annotations

import ast
from collections import defaultdict

from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.sessions.plan.function_kinds import nodes_under
from tf1migrate.codemods.sessions.steps.items import Item
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.syntax import blocks_of
from tf1migrate.source.syntax import start_of


class Outline:
    def __init__(self, writer: SliceWriter) -> None:
        self.writer, self.program = writer, writer.program
        held = (
            above
            for statement in (*writer.wanted, *writer.extras)
            for above in (statement, *ancestors(statement))
        )
        self._held: dict[ast.AST | None, list[ast.stmt]] = defaultdict(list)  # by what they stand in
        for statement in sorted({s for s in held if isinstance(s, ast.stmt)}, key=start_of):
            self._held[parent(statement)].append(statement)

    def items(self) -> list[Item]:
        found = [item for frame in self.writer.unit.frames for item in self._block(frame.body)]
        return sorted(found, key=lambda item: item.time) if len(self.writer.unit.frames) > 1 else found

    def _block(self, block: list[ast.stmt]) -> list[Item]:
        items: list[Item] = []
        beside = self._held[parent(block[0])] if block else []
        for statement in (s for s in beside if start_of(block[0]) <= start_of(s) <= start_of(block[-1])):
            items += sorted(self.writer.extras.get(statement, {}).values(), key=lambda item: item.time)
            is_compound = blocks_of(statement) and not isinstance(statement, ast.FunctionDef | ast.ClassDef)
            if isinstance(statement, ast.ClassDef):
                continue
            if is_compound:
                items += self._compound(statement)
            elif statement in self.writer.wanted:
                steps = self.writer.steps_of(statement)
                aliases = [
                    f"{alias} = {name}" for alias, name in self.writer.aliases.get(statement, {}).items()
                ]
                lines = [*(self.writer.wanted[statement] or []), *aliases]
                nodes = [node for node in nodes_under(*steps) if self.writer.is_needed(node)]
                taped = self.writer.taped.get(statement, [])
                items.append(Item(self.program.copies, lines, steps[-1].time, taped, nodes, statement))
        return [item for item in items if item.lines or item.taped]

    def _compound(self, statement: ast.stmt) -> list[Item]:
        bodies = [self._block(block) for block in blocks_of(statement)]
        inner = [item for body in bodies for item in body]
        if not inner or self.writer.is_transparent(statement):
            return inner
        lines = self.writer.compound(
            statement, [[line for item in body for line in item.all_lines] for body in bodies]
        )
        nodes = [node for item in inner for node in item.nodes]
        return [Item(self.program.copies, lines, inner[-1].time, [], nodes, is_compound=True)]
