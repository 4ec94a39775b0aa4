"""The list of examples that `batch_join` and `shuffle_batch_join` take, one for each thread."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.data.queues.queue_call import QueueCall
from tf1migrate.codemods.data.streams.variables import Variables, following, home_of, shared
from tf1migrate.core.edits import Unwrap
from tf1migrate.source.syntax import block_of


@dataclass(frozen=True)
class Copies:
    """Threads that each run the same code come to one dataset, so the list gives way to one of its items."""

    whole: ast.expr | ast.For
    one: ast.expr
    empty: ast.Assign | None = None  # the `examples = []` that a loop appends to

    @property
    def discarded(self) -> set[ast.AST]:
        if self.empty:
            return set()
        return set(ast.walk(self.whole)) - set(ast.walk(self.one)) - {self.whole}

    def keep_one(self, site: QueueCall) -> None:
        edits = site.edits
        if self.empty and isinstance(self.whole, ast.For):
            edits.remove(self.empty)
            edits.add(self.whole, Unwrap(self.whole))
            edits.replace(
                self.whole.body[-1], f"{edits.code(self.empty.targets[0])} = {edits.kept(self.one)}"
            )
        else:
            edits.replace(self.whole, edits.kept(self.one))


def copies_in(site: QueueCall, given: ast.expr) -> Copies | None:
    made: ast.AST | None = given
    if isinstance(given, ast.Name):
        variables = Variables(site.edits.module, home_of(given))
        bindings = variables.scope.bindings.get(given.id, [])
        others = [use for use in variables.uses(given.id) if not _is_joined(use)]
        if len(bindings) == len(others) == 1:
            return _appended(parent(bindings[0]), others[0], variables)
        made = getattr(parent(bindings[0]), "value", None) if len(bindings) == 1 and not others else None
    one = _copied(made)
    return Copies(made, one) if one and isinstance(made, ast.expr) else None


def _appended(empty: ast.AST | None, use: ast.Name, variables: Variables) -> Copies | None:
    """`examples = []`, then a counted loop that ends in `examples.append(x)`."""
    append = statement_of(use)
    loop, call = parent(append), getattr(append, "value", None)
    if not (isinstance(empty, ast.Assign) and isinstance(loop, ast.For) and isinstance(call, ast.Call)):
        return None
    is_plain = loop in block_of(empty) and not loop.orelse
    is_last = loop.body[-1] is append and ast.unparse(call.func) == f"{use.id}.append" and len(call.args) == 1
    if not (is_plain and is_last and ast.unparse(empty.value) == "[]" and _is_count(loop.iter)):
        return None
    # No pass may differ from another: by the counter, by what an earlier one left, or by a jump.
    varying = variables.written(loop.target, *loop.body[:-1])
    jumps = any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))
    is_counted = shared(variables.assigned(loop.target), variables.needed(following(loop)))
    return (
        None
        if jumps or is_counted or shared(varying, variables.needed(loop.body))
        else Copies(loop, call.args[0], empty)
    )


def _is_count(items: ast.expr) -> bool:
    return isinstance(items, ast.Call) and ast.unparse(items.func).endswith("range")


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
        names = {node.id for node in ast.walk(copies.elt) if isinstance(node, ast.Name)}
        if (
            _is_count(loop.iter)
            and not loop.ifs
            and isinstance(loop.target, ast.Name)
            and loop.target.id not in names
        ):
            return copies.elt
    return None
