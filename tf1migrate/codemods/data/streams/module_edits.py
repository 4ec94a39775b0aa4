"""Collect the edits of one plan. A later edit of a node, or of what holds it, overrides an earlier one."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, count, takewhile
from textwrap import indent

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.core.edits import (
    Edit,
    Insert,
    InsertAfter,
    Plan,
    Remove,
    Replace,
    block,
    hole,
    moved,
    original,
)
from tf1migrate.core.findings import Finding
from tf1migrate.core.imports import readable


def suite(header: str, lines: Iterable[str]) -> str:
    """A compound statement, or one clause of it."""
    return f"{header}:\n" + indent("\n".join(lines), "    ")


class ModuleEdits:
    def __init__(self, module: Module, taken: set[tuple[ast.AST, str]]) -> None:
        self.module = module
        self._taken = taken  # new names by scope, shared with the stage's other plans
        self._edits: dict[ast.AST, Edit] = {}
        self._before: dict[ast.stmt, list[tuple[str, bool]]] = defaultdict(list)
        self._after: dict[ast.stmt, list[str]] = defaultdict(list)
        self._holes: dict[str, ast.AST] = {}
        self._moved: set[ast.stmt] = set()

    def blocked(self, node: ast.AST, reason: str) -> Blocked:
        return Blocked(self.module.location(node), reason)

    def new_name(self, near: ast.AST, *wishes: str) -> str:
        """A name that hides nothing, for a variable of the function that `near` is in."""
        name = next(self._free_names(near, wishes))
        self._taken.add((self.module.index.scope_of(near).node, name))
        return name

    def unused_name(self, near: ast.AST, wish: str, others: Container[str]) -> str:
        """For a parameter of a new function, which the next such function may have too."""
        return next(name for name in self._free_names(near, [wish]) if name not in others)

    def _free_names(self, near: ast.AST, wishes: Sequence[str]) -> Iterator[str]:
        index = self.module.index
        scope = index.scope_of(near)
        has_star = "*" in index.top.bindings
        for name in chain(wishes, (f"{wishes[0]}_{number}" for number in count(2))):
            is_used = (
                scope.owner(name) or has_star and any(not s.owner(name) for _, s in index.reads.get(name, ()))
            )
            if not is_used and (scope.node, name) not in self._taken:
                yield name

    def code(self, node: ast.expr) -> str:
        """Stands for an expression, or for what has replaced it so far."""
        if isinstance(edit := self._edits.get(node), Replace):
            return edit.code
        if isinstance(node, ast.Name):
            return node.id
        if isinstance(node, ast.Starred):
            return f"*{self.code(node.value)}"
        return self._noted(original(node), node)

    def kept(self, node: ast.expr) -> str:
        """Stands for an expression inside one that is replaced, with whatever replaces it later."""
        return self._noted(hole(node), node)

    def block(self, statements: list[ast.stmt]) -> str:
        """Stands for statements inside one that is replaced."""
        self._holes |= {block([statement]): statement for statement in statements}
        return block(statements)

    def move(self, statements: list[ast.stmt]) -> str:
        self._moved.update(statements)
        self._holes |= {moved([statement]): statement for statement in statements}
        return moved(statements)

    def spelled(self, code: str) -> str:
        """Much as it will read, to be compared or measured."""
        for name, node in self._holes.items():
            code = code.replace(name, ast.unparse(node)) if name in code else code
        return readable(code)

    def add(self, node: ast.AST, edit: Edit) -> None:
        self._edits[node] = edit

    def replace(self, node: ast.AST, code: str) -> None:
        self.add(node, Replace(node, code))

    def remove(self, node: ast.AST) -> None:
        self.add(node, Remove(node))

    def put_before(self, statement: ast.stmt, code: str, above_comments: bool = False) -> None:
        self._before[statement].append((self._spaced(statement, code), above_comments))

    def put_after(self, statement: ast.stmt, code: str) -> None:
        self._after[statement].insert(0, self._spaced(statement, code))

    def put_last(self, statement: ast.stmt, code: str) -> None:
        """After the statement, and after all that has been put there."""
        self._after[statement].append(self._spaced(statement, code))

    def definition(self, near: ast.stmt, header: str, lines: Iterable[str]) -> str:
        return suite(header, lines) + self._gap(near)

    def finished(self) -> list[Edit]:
        """Those that are not in code which a later one left out."""
        found = [*self._insertions(), *self._edits.items()]
        while True:
            code = " ".join(edit.code for _, edit in found)
            kept = {name: node for name, node in self._holes.items() if name in code}
            live = [(node, edit) for node, edit in found if self._is_live(node, kept)]
            if len(live) == len(found):
                return [edit for _, edit in live]
            found = live

    def _noted(self, name: str, node: ast.AST) -> str:
        self._holes[name] = node
        return name

    def _is_live(self, node: ast.AST, kept: dict[str, ast.AST]) -> bool:
        if hole(node) in kept if isinstance(node, ast.expr) else node in kept.values():
            return True
        holders = takewhile(lambda above: above not in kept.values(), ancestors(node))
        return not any(isinstance(self._edits.get(above), Replace | Remove) for above in holders)

    def _insertions(self) -> Iterator[tuple[ast.AST, Edit]]:
        for statement, pieces in self._before.items():
            codes = [code for code, _ in pieces]
            above = [n + 1 for n, (_, is_above) in enumerate(pieces) if is_above or statement in self._moved]
            split = max(above, default=0)
            if codes[:split]:
                yield statement, Insert(statement, "\n".join(codes[:split]) + "\n")
            if codes[split:]:
                yield statement, Replace(statement, "\n".join([*codes[split:], block([statement])]))
        for statement, codes in self._after.items():
            yield statement, InsertAfter(statement, "\n".join(codes))

    def _spaced(self, statement: ast.stmt, code: str) -> str:
        return self._gap(statement) + code if code.startswith("def ") else code

    def _gap(self, statement: ast.stmt) -> str:
        """The blank lines that are usual beside a definition."""
        return "\n\n" if statement in self.module.tree.body else "\n"


class PlanEdits(dict[Module, ModuleEdits]):
    def __init__(self, taken: set[tuple[ast.AST, str]]) -> None:
        self.taken = taken

    def __missing__(self, module: Module) -> ModuleEdits:
        edits = self[module] = ModuleEdits(module, self.taken)
        return edits

    def plan(self, rule: str, findings: list[Finding]) -> Plan:
        return Plan(rule, {module.path: edits.finished() for module, edits in self.items()}, findings)
