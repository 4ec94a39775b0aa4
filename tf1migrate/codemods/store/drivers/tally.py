"""How often some nodes may have run by the time that a program reaches each statement."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Iterable

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.points_to.values import Callable_
from tf1migrate.analysis.scopes import is_main_block
from tf1migrate.codemods.store.drivers.roles import Roles, body_of

ENDLESS = 9  # a loop is taken to run this often

Count = int | None  # None where nothing can reach
Programs = dict[Module, list[Module]]  # what each entry point loads, itself first
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Tally:
    """Each of `marks` adds one, each of `releases` takes one off, and each of `resets` starts from none.

    A `with` statement releases as it ends, and resets only its own block.
    """

    def __init__(
        self,
        roles: Roles,
        programs: Programs,
        marks: Collection[ast.AST],
        releases: Collection[ast.AST] = (),
        resets: Collection[ast.AST] = (),
    ) -> None:
        self._roles, self._marks, self._releases, self._resets = roles, marks, releases, resets
        self.before: dict[ast.AST, int] = {}  # of each statement and call that can be reached
        self._after: dict[tuple[Callable_, int], int] = {}
        self._exits: list[list[Count]] = [[]]  # by `return`, `break` and `continue`
        for entry, modules in programs.items():
            count: Count = 0
            for module in reversed(modules):
                body = [s for s in module.tree.body if module is entry or not is_main_block(s)]
                count = self._block(body, count or 0)

    @property
    def worst(self) -> ast.AST | None:
        """A mark that may come after another."""
        return next((mark for mark in self._marks if self.before.get(mark)), None)

    def _block(self, body: Iterable[ast.AST], count: Count) -> Count:
        for node in body:
            count = None if count is None else self._node(node, count)
        return count

    def _node(self, node: ast.AST, count: int) -> Count:
        if type(node) in (ast.Name, ast.Constant):
            return count
        start, exits, earlier = count, self._exits[-1], len(self._exits[-1])
        after = self._inside(node, 0 if isinstance(node, ast.With) and node in self._resets else count)
        if isinstance(node, ast.With) and node in self._releases:  # also where a `return` ends it
            exits[earlier:] = [left and left - 1 for left in exits[earlier:]]
        if isinstance(node, ast.expr) and after is not None:
            start = after
        self.before[node] = max(start, self.before.get(node, 0))
        if after is None:
            return None
        if callees := self._roles.facts.callees.get(node):
            after = max(self._function(callee, after) for callee in callees)
        for callback in self._roles.facts.callbacks.get(node, ()):
            after = self._repeated(lambda now: self._function(callback, now), after)  # noqa: B023
        if node in self._resets:
            return start if isinstance(node, ast.With) else 0
        return max(0, min(ENDLESS, after + (node in self._marks) - (node in self._releases)))

    def _inside(self, node: ast.AST, count: int) -> Count:
        if type(node) in (ast.Call, ast.Attribute, ast.keyword):  # most nodes
            return self._block(self._roles.children(node), count)
        if isinstance(node, Callable_):
            return count
        if isinstance(node, ast.If | ast.IfExp):
            start = self._node(node.test, count)
            arms = [node.body, node.orelse] if isinstance(node, ast.If) else [[node.body], [node.orelse]]
            return _most(self._block(arm, start) for arm in arms)
        if isinstance(node, ast.Try):
            end = self._block(node.body, count)
            ends = [
                self._block(node.orelse, end),
                *(self._block(h.body, end or count) for h in node.handlers),
            ]
            return self._block(node.finalbody, _most([count, *ends]))
        if isinstance(node, ast.For):
            start = self._node(node.iter, count) or 0
            return self._block(node.orelse, self._repeated(lambda now: self._round(node.body, now), start))
        if isinstance(node, (ast.While, *_COMPREHENSIONS)):
            return self._repeated(lambda now: self._round(self._roles.children(node), now), count)
        after = self._block(self._roles.children(node), count)
        if isinstance(node, ast.Return | ast.Break | ast.Continue | ast.Raise):
            for exits in self._exits[-1:] if not isinstance(node, ast.Raise) else ():
                exits.append(after)
            return None
        return after

    def _round(self, body: Iterable[ast.AST], count: int) -> int:
        """A `return` in a loop counts as a `break`, which can only raise the counts."""
        self._exits.append([])
        end = self._block(body, count)
        return _most([end, *self._exits.pop()]) or 0

    def _repeated(self, one_round: Callable[[int], int], count: int) -> int:
        while (after := one_round(count)) > count:
            count = after
        return count

    def _function(self, function: Callable_, count: int) -> int:
        if (function, count) not in self._after:
            self._after[function, count] = count  # for recursion
            self._after[function, count] = self._round(body_of(function), count)
        return self._after[function, count]


def _most(counts: Iterable[Count]) -> Count:
    return max((count for count in counts if count is not None), default=None)
