"""The list of examples that `batch_join` and `shuffle_batch_join` take, one for each thread."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.queues.site import Site
from tf1migrate.codemods.streams.variables import Variables, home_of
from tf1migrate.core.edits import Span


@dataclass(frozen=True)
class Copies:
    """Threads that each run the same code come to one dataset, so the list gives way to one of its items."""

    whole: ast.expr
    one: ast.expr

    @property
    def discarded(self) -> set[ast.AST]:
        return set(ast.walk(self.whole)) - set(ast.walk(self.one)) - {self.whole}

    def keep_one(self, site: Site) -> None:
        outer, inner = site.draft.module.span(self.whole), site.draft.module.span(self.one)
        site.draft.replace(self.whole, "", Span(outer.start, inner.start))
        site.draft.replace(self.whole, "", Span(inner.end, outer.end))


def copies_in(site: Site, given: ast.expr) -> Copies | None:
    made: ast.AST | None = given
    if isinstance(given, ast.Name):
        variables = Variables(site.draft.module, home_of(given))
        bindings = variables.scope.bindings.get(given.id, [])
        is_only_joined = all(_is_joined(use) for use in variables.uses(given.id))
        made = getattr(parent(bindings[0]), "value", None) if len(bindings) == 1 and is_only_joined else None
    one = _copied(made)
    return Copies(made, one) if one and isinstance(made, ast.expr) else None


def _is_joined(use: ast.Name) -> bool:
    above = parent(use)
    call = parent(above) if isinstance(above, ast.keyword) else above
    return isinstance(call, ast.Call) and ast.unparse(call.func).endswith("batch_join")


def _copied(copies: ast.AST | None) -> ast.expr | None:
    """The `x` of `[x, x]`, `[x] * n` or `[x for _ in range(n)]`."""
    if isinstance(copies, ast.BinOp) and isinstance(copies.op, ast.Mult):
        copies = copies.left
    if isinstance(copies, ast.List) and len(set(map(ast.dump, copies.elts))) == 1:
        return None if isinstance(copies.elts[0], ast.Starred) else copies.elts[0]
    if isinstance(copies, ast.ListComp) and len(copies.generators) == 1:
        [loop] = copies.generators
        is_count = isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func).endswith("range")
        names = {node.id for node in ast.walk(copies.elt) if isinstance(node, ast.Name)}
        if is_count and not loop.ifs and isinstance(loop.target, ast.Name) and loop.target.id not in names:
            return copies.elt
    return None
