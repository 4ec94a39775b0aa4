"""The lists that hold an example, or an enqueue, for each thread."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.origins import called_word, taker_of
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.variables import Variables, following, home_of, shared
from tf1migrate.core.edits import Unwrap
from tf1migrate.source.syntax import block_of


@dataclass(frozen=True)
class Copies:
    """Threads that each run the same code come to one dataset, so the list gives way to one of its items."""

    whole: ast.expr | ast.For
    one: ast.expr
    count: ast.expr | None = None
    empty: ast.Assign | None = None  # the `examples = []` that a loop appends to
    firsts: tuple[ast.Subscript, ...] = ()  # each `examples[0]`

    @property
    def discarded(self) -> set[ast.AST]:
        if self.empty:
            return set()
        return set(ast.walk(self.whole)) - set(ast.walk(self.one)) - {self.whole}

    def keep_one(self, edits: ModuleEdits) -> None:
        if self.empty and isinstance(self.whole, ast.For):
            edits.remove(self.empty)
            edits.add(self.whole, Unwrap(self.whole))
            edits.replace(
                self.whole.body[-1], f"{edits.code(self.empty.targets[0])} = {edits.kept(self.one)}"
            )
        else:
            edits.replace(self.whole, edits.kept(self.one))
        for first in self.firsts:
            edits.replace(first, edits.code(first.value))


def copies_in(edits: ModuleEdits, given: ast.expr) -> Copies | None:
    """For the expression through which a join or a runner gets the list."""
    if not isinstance(given, ast.Name):
        return copied(given)
    variables = Variables(edits.module, home_of(given))
    bindings = variables.scope.bindings.get(given.id, [])
    others = [use for use in variables.uses(given.id) if use is not given and not _is_joined(use)]
    firsts = tuple(a for use in others if isinstance(a := parent(use), ast.Subscript) and _is_first(a))
    if len(bindings) != 1:
        return None
    if len(others) == 1 and not firsts:
        return _appended(parent(bindings[0]), others[0], variables)
    found = copied(getattr(parent(bindings[0]), "value", None)) if len(firsts) == len(others) else None
    return found and Copies(found.whole, found.one, found.count, firsts=firsts)


def appended_to(edits: ModuleEdits, given: ast.expr) -> list[ast.expr]:
    """What a list is given, if it starts empty, and is only appended to and joined."""
    if not isinstance(given, ast.Name):
        return []
    variables = Variables(edits.module, home_of(given))
    starts = [
        getattr(parent(binding), "value", None) for binding in variables.scope.bindings.get(given.id, [])
    ]
    items = [_item_of(use) for use in variables.uses(given.id) if use is not given and not _is_joined(use)]
    is_plain = len(starts) == 1 and starts[0] and ast.unparse(starts[0]) == "[]"
    found = [item for item in items if item and home_of(item) is home_of(given)]
    return found if is_plain and len(found) == len(items) else []


def copied(copies: ast.AST | None) -> Copies | None:
    """`[x, x]`, `[x] * n` or `[x for _ in range(n)]`."""
    listed, count = copies, None
    if isinstance(copies, ast.BinOp) and isinstance(copies.op, ast.Mult):
        is_first = isinstance(copies.left, ast.List)
        listed, count = (copies.left, copies.right) if is_first else (copies.right, copies.left)
    if (
        isinstance(copies, ast.expr)
        and isinstance(listed, ast.List)
        and len(set(map(ast.dump, listed.elts))) == 1
    ):
        return None if isinstance(listed.elts[0], ast.Starred) else Copies(copies, listed.elts[0], count)
    if isinstance(copies, ast.ListComp) and len(copies.generators) == 1:
        [loop] = copies.generators
        names = {node.id for node in ast.walk(copies.elt) if isinstance(node, ast.Name)}
        is_unread = isinstance(loop.target, ast.Name) and loop.target.id not in names
        if _is_count(loop.iter) and not loop.ifs and is_unread:
            return Copies(copies, copies.elt, _count_of(loop.iter))
    return None


def _item_of(use: ast.Name) -> ast.expr | None:
    """The `x` of a statement `use.append(x)`."""
    call = getattr(statement_of(use), "value", None)
    is_append = isinstance(statement_of(use), ast.Expr) and called_word(call) == "append"
    is_own = isinstance(call, ast.Call) and call.func is parent(use) and len(call.args) == 1
    return call.args[0] if is_append and is_own and isinstance(call, ast.Call) else None


def _appended(empty: ast.AST | None, use: ast.Name, variables: Variables) -> Copies | None:
    """`examples = []`, then a counted loop that ends in `examples.append(x)`."""
    append, item = statement_of(use), _item_of(use)
    loop = parent(append)
    if not (item and isinstance(empty, ast.Assign) and isinstance(loop, ast.For)):
        return None
    is_plain = loop in block_of(empty) and not loop.orelse and loop.body[-1] is append
    if not (is_plain and ast.unparse(empty.value) == "[]" and _is_count(loop.iter)):
        return None
    # No pass may differ from another: by the counter, by what an earlier one left, or by a jump.
    varying = variables.written(loop.target, *loop.body[:-1])
    jumps = any(isinstance(node, ast.Break | ast.Continue) for node in ast.walk(loop))
    is_counted = shared(variables.assigned(loop.target), variables.needed(following(loop)))
    if jumps or is_counted or shared(varying, variables.needed(loop.body)):
        return None
    return Copies(loop, item, _count_of(loop.iter), empty)


def _is_count(items: ast.expr) -> bool:
    return called_word(items) in ("range", "xrange")


def _count_of(numbers: ast.expr) -> ast.expr | None:
    given: list[ast.expr] = getattr(numbers, "args", [])
    return given[0] if len(given) == 1 else None


def _is_first(item: ast.Subscript) -> bool:
    return isinstance(item.ctx, ast.Load) and ast.unparse(item.slice) == "0"


def _is_joined(use: ast.Name) -> bool:
    return called_word(taker_of(use)).endswith("batch_join")
