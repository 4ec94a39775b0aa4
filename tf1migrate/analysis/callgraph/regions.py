"""Divide a module into regions: stretches of code that run together or not at all."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from tf1migrate.analysis.callgraph.conditions import Condition, chosen, holds, is_periodic
from tf1migrate.analysis.callgraph.definitions import is_plain_global
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of, called_word, last_word
from tf1migrate.analysis.scopes import Function, parent

_EXITS = ("exit", "_exit", "quit")
_COMPLAINTS = ("print", "print_help", "print_usage", "error", "fatal", "critical", "warning")
_MISSING = {"AttributeError", "ImportError", "ModuleNotFoundError"}


@dataclass(eq=False, slots=True)
class Region:
    condition: Condition | None = None
    choices: list[Sequence[Region]] = field(default_factory=list)  # of each, at least one arm runs
    options: list[Region] = field(default_factory=list)  # these may run, or not
    needs: Sequence[Region] = ()  # it runs only if all of these do
    refuses: bool = False  # it stops the program with a complaint, so no useful run goes this way
    has_fallback: bool = False  # one side of a `try` that copes with a missing name

    def runs(self, other: Region) -> None:
        self.choices.append((other,))

    def option(self, condition: Condition) -> Region:
        self.options.append(arm := Region(condition))
        return arm

    def choice(self, *conditions: Condition | None) -> list[Region]:
        self.choices.append(arms := list(map(Region, conditions)))
        return arms


class Regions:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.load = Region()
        # What runs when a function is called, a class is made, or a top-level variable is used.
        self.uses: dict[ast.AST, Region] = defaultdict(Region)
        self._of: dict[ast.AST, Region] = {}
        self._entries: dict[ast.AST, Region] = {}
        self._starts: list[tuple[tuple[int, int], ast.stmt]] = []
        if module.parses:
            self._of[module.tree] = self.load
            self._divide(module.tree.body, self.load)
        self._starts.sort(key=itemgetter(0))

    def statement_at(self, line: int, column: int) -> ast.stmt | None:
        position = bisect_right(self._starts, (line, column), key=itemgetter(0))
        return self._starts[position - 1][1] if position else None

    def around(self, node: ast.AST) -> Region:
        """The region in which a node is evaluated."""
        while node not in self._of:
            above = parent(node)
            assert above is not None
            if isinstance(above, ast.Lambda) and node is above.body:
                return self.using(above)
            if isinstance(above, ast.IfExp) and node is not above.test:
                arms = self._branches(above.test, self.around(above))
                self._of[above.body], self._of[above.orelse] = arms
            elif isinstance(above, ast.BoolOp) and node is not above.values[0]:
                earlier = above.values[above.values.index(node) - 1]  # type: ignore[arg-type]
                arms = self._branches(earlier, self.around(earlier))
                self._of[node] = arms[isinstance(above.op, ast.Or)]
            else:
                node = above
        return self._of[node]

    def using(self, value: ast.AST) -> Region:
        """The region in which a function or a class is put to work, given the place that names it."""
        above = parent(value)
        if call_of(value):
            return self.around(value)
        if isinstance(above, ast.Dict | ast.List | ast.Tuple | ast.Set):
            if value not in self._entries and value not in getattr(above, "keys", ()):
                self._offer(above)
            return self._entries.get(value) or self.around(value)
        if isinstance(above, ast.Assign) and is_plain_global(above):
            return self.uses[above]
        if isinstance(above, ast.arguments) and isinstance(owner := parent(above), Function):
            return self.uses[owner].option(Condition(f"`{owner.name}` is left to its default"))
        return self.around(value)

    def _offer(self, table: ast.Dict | ast.List | ast.Tuple | ast.Set) -> None:
        values = table.values if isinstance(table, ast.Dict) else table.elts
        labels = table.keys if isinstance(table, ast.Dict) else values
        conditions = (chosen(label or value) for label, value in zip(labels, values, strict=True))
        self._entries.update(zip(values, self.using(table).choice(*conditions), strict=True))

    def _branches(self, test: ast.expr, region: Region) -> list[Region]:
        if is_periodic(test):
            return [*region.choice(None), *region.choice(None)]
        return region.choice(holds(self.module, test, True), holds(self.module, test, False))

    def _divide(self, block: Sequence[ast.stmt], region: Region) -> Region:
        """Returns the region in which the block ends, since an early `return` makes the rest conditional."""
        for statement in block:
            first = [*getattr(statement, "decorator_list", ()), statement][0]
            self._starts.append(((first.lineno, min(first.col_offset, statement.col_offset)), statement))
            self._of[statement] = region
            if isinstance(statement, Function):
                self._divide(statement.body, self.uses[statement])
            elif isinstance(statement, ast.If):
                region = self._divide_if(statement, region)
            elif isinstance(statement, ast.With | ast.AsyncWith):
                region = self._divide(statement.body, region)
            elif isinstance(statement, ast.Match):
                for case in statement.cases:
                    self._divide(case.body, region.option(chosen(case.pattern)))
            elif hasattr(statement, "handlers"):
                self._divide_try(statement, region)  # type: ignore[arg-type]
            else:
                for inner in ("body", "orelse"):
                    self._divide(getattr(statement, inner, ()), region)
        return region

    def _divide_if(self, statement: ast.If, region: Region) -> Region:
        blocks, arms = (statement.body, statement.orelse), self._branches(statement.test, region)
        going_on, is_left = [], False
        for block, arm in zip(blocks, arms, strict=True):
            end = self._divide(block, arm)
            arm.refuses = _refuses(block)
            leaves = bool(block) and _leaves(block[-1])
            is_left = is_left or not arm.refuses and (leaves or end is not arm)
            going_on += [] if leaves else [end]
        if not is_left:
            return region
        rest = Region()
        for end in going_on:
            end.runs(rest)
        return rest

    def _divide_try(self, statement: ast.Try, region: Region) -> None:
        fallbacks = [handler for handler in statement.handlers if _is_fallback(statement, handler)]
        body, *others = region.choice(None, *map(_raised, fallbacks))
        for arm in (body, *others):
            arm.has_fallback = bool(fallbacks)
        self._divide([*statement.body, *statement.orelse], body)
        for handler in statement.handlers:
            arm = (
                others[fallbacks.index(handler)] if handler in fallbacks else region.option(_raised(handler))
            )
            self._divide(handler.body, arm)
        self._divide(statement.finalbody, region)


def _called(statement: ast.stmt) -> str:
    return called_word(statement.value) if isinstance(statement, ast.Expr) else ""


def _leaves(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Return | ast.Raise | ast.Continue | ast.Break) or (
        _called(statement) in _EXITS
    )


def _refuses(block: Sequence[ast.stmt]) -> bool:
    if not block or not _leaves(last := block[-1]):
        return False
    only_complains = all(_called(statement) in _COMPLAINTS for statement in block[:-1])
    gives_up = isinstance(last, ast.Return) and last.value is None and len(block) > 1
    return isinstance(last, ast.Raise) or only_complains and (gives_up or _called(last) in _EXITS)


def _is_fallback(statement: ast.Try, handler: ast.ExceptHandler) -> bool:
    caught = set(map(last_word, getattr(handler.type, "elts", [handler.type])))
    is_probe = all(isinstance(inner, ast.Import | ast.ImportFrom) for inner in statement.body)
    catches = bool(caught & _MISSING) or is_probe and bool(caught & {"", "Exception", "BaseException"})
    return catches and not _refuses(handler.body)


def _raised(handler: ast.ExceptHandler) -> Condition:
    return Condition(f"`{ast.unparse(handler.type)}` is raised" if handler.type else "an error is raised")
