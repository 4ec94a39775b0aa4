"""What statements read and write. A variable is a dotted path, so `self.image` and `self.size` are two."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import Scope, ancestors, bound_name, parent
from tf1migrate.source.syntax import block_of, start_of, walk

SELF = {"self"}  # whether code that is given it reads a spent example from it, only the trace can tell
_CHANGING_METHODS = {"append", "extend", "insert", "update", "add", "setdefault", "pop", "sort", "reverse"}
_NAMING = (ast.FunctionDef, ast.ClassDef, ast.alias)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


def path_of(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        base = path_of(node.value)
        return base and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def is_within(path: str, others: Iterable[str]) -> bool:
    return any(f"{path}.".startswith(f"{other}.") for other in others)


def shared(paths: Iterable[str], others: Collection[str]) -> set[str]:
    """The paths that are one of the others, a part of one, or the whole of one."""
    return {p for p in paths if is_within(p, others) or any(other.startswith(f"{p}.") for other in others)}


def falls_through(block: Sequence[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return falls_through(last.body) or falls_through(last.orelse)
    return falls_through(last.body) if isinstance(last, ast.With) else not isinstance(last, _JUMPS)


def following(statement: ast.stmt) -> list[ast.stmt]:
    """The statements that come after one, to the end of its function."""
    found: list[ast.stmt] = []
    for node in (statement, *ancestors(statement)):
        if node is not statement and isinstance(node, ast.FunctionDef | ast.ClassDef):
            break
        if isinstance(node, ast.stmt):
            block = block_of(node)
            found += block[block.index(node) + 1 :]
    return found


def ahead(statement: ast.stmt) -> list[ast.stmt]:
    """Those that follow it, as far as they can be reached from it."""
    found = [statement]
    for later in following(statement):
        if not falls_through(found):
            break
        found.append(later)
    return found[1:]


def preceding(statement: ast.stmt) -> list[ast.stmt]:
    """The statements of its function that run before one, in order."""
    found: list[ast.stmt] = []
    for node in (statement, *ancestors(statement)):
        if node is not statement and isinstance(node, ast.FunctionDef | ast.ClassDef):
            break
        if isinstance(node, ast.stmt):
            block = block_of(node)
            found[:0] = block[: block.index(node)]
    return found


class Variables:
    """The variables that one function, or a module's own code, can see."""

    def __init__(self, module: Module, home: ast.AST) -> None:
        self.index = module.index
        self.scope = module.index.scopes[home]
        self._visible: set[Scope | None] = {None}
        scope: Scope | None = self.scope
        while scope:
            self._visible.add(scope)
            scope = scope.outer

    def reads(self, *nodes: ast.AST) -> set[str]:
        return {
            path
            for top, path in self._paths(nodes)
            if isinstance(top.ctx, ast.Load) or isinstance(parent(top), ast.AugAssign)
        }

    def assigned(self, *nodes: ast.AST) -> set[str]:
        found = {path for top, path in self._paths(nodes) if not isinstance(top.ctx, ast.Load)}
        for inner in (inner for node in nodes for inner in walk(node) if isinstance(inner, _NAMING)):
            if self.index.scope_of(inner) is self.scope:
                found.add(bound_name(inner) if isinstance(inner, ast.alias) else inner.name)
        return found

    def written(self, *nodes: ast.AST) -> set[str]:
        """What is assigned, and what is changed in place."""
        found = self.assigned(*nodes)
        for top, path in self._paths(nodes):
            above, (owner, _, last) = parent(top), path.rpartition(".")
            while isinstance(above, ast.Subscript) and isinstance(parent(above), ast.Subscript):
                above = parent(above)
            if isinstance(above, ast.Subscript) and not isinstance(above.ctx, ast.Load):
                found.update([path] if top not in walk(above.slice) else [])
            elif (
                isinstance(above, ast.Call)
                and last in _CHANGING_METHODS
                and isinstance(parent(above), ast.Expr)
            ):
                found.update([owner] if owner else [])
        return found

    def needed(self, block: Sequence[ast.stmt], defined: set[str] | None = None) -> set[str]:
        """What the statements may read before they assign it. `defined` gains what they surely assign."""
        defined = set() if defined is None else defined
        found: set[str] = set()
        for statement in block:
            inputs, outputs, arms = _parts(statement)
            found |= {path for path in self.reads(*inputs) if not is_within(path, defined)}
            defined |= self.assigned(*outputs)
            ends = []
            for arm in arms:
                found |= self.needed(arm, end := set(defined))
                ends += [end] if falls_through(arm) else []
            defined |= set.intersection(*ends) if ends else set()
        return found

    def is_bound_before(self, name: str, statement: ast.stmt) -> bool | None:
        """None if that depends on the path to the statement."""
        bindings, earlier = self.scope.bindings.get(name, []), preceding(statement)
        self.needed(earlier, surely := set[str]())
        if name in surely or any(isinstance(binding, ast.arg) for binding in bindings):
            return True
        around = [above for above in ancestors(statement) if isinstance(above, ast.For | ast.While | ast.Try)]
        headers = [item for above in ancestors(statement) for item in getattr(above, "items", ())]
        return None if name in self.assigned(*earlier, *around, *headers) else False

    def uses(self, name: str) -> list[ast.Name]:
        """Every read of this scope's variable, those of inner functions included."""
        return self.index.reads_of(self.scope, name)

    def _paths(self, nodes: Iterable[ast.AST]) -> Iterator[tuple[ast.Name | ast.Attribute, str]]:
        for name in (inner for node in nodes for inner in walk(node) if isinstance(inner, ast.Name)):
            if self.index.scope_of(name).owner(name.id) in self._visible:
                top: ast.Name | ast.Attribute = name
                while isinstance(above := parent(top), ast.Attribute):
                    top = above
                yield top, path_of(top) or name.id


def _parts(statement: ast.stmt) -> tuple[Sequence[ast.AST], Sequence[ast.AST], list[list[ast.stmt]]]:
    """What a statement evaluates first, what it then assigns, and the ways in which it can go on."""
    if isinstance(statement, ast.If):
        return [statement.test], [], [statement.body, statement.orelse]
    if isinstance(statement, ast.While):
        return [statement.test], [], [statement.body, statement.orelse]
    if isinstance(statement, ast.For):
        return [statement.iter], [statement.target], [statement.body, statement.orelse]
    if isinstance(statement, ast.With):
        return statement.items, statement.items, [statement.body]
    if isinstance(statement, ast.Try):
        arms = [statement.body + statement.orelse, *(handler.body for handler in statement.handlers)]
        return [], [], [arm + statement.finalbody for arm in arms]
    return [statement], [statement], []


def home_of(node: ast.AST) -> ast.FunctionDef | ast.Module:
    """The function that a node is in, or else its module."""
    return next(above for above in ancestors(node) if isinstance(above, ast.FunctionDef | ast.Module))


def returns_of(function: ast.FunctionDef) -> list[ast.Return]:
    return [node for node in walk(function) if isinstance(node, ast.Return) and home_of(node) is function]


def is_unconditional(expression: ast.AST) -> bool:
    """Whether code can be put before its statement with no change in when it runs."""
    for above in ancestors(expression):
        if isinstance(above, ast.stmt):
            return not hasattr(above, "body")
        if isinstance(above, ast.Lambda | ast.IfExp | ast.BoolOp) or _repeats(above, expression):
            break
    return False


def between(first: ast.stmt, last: ast.stmt) -> list[ast.stmt]:
    """The statements that follow one and start before another."""
    return [statement for statement in following(first) if start_of(statement) < start_of(last)]


def _repeats(holder: ast.AST, expression: ast.AST) -> bool:
    """A comprehension evaluates its first iterable once, and all else for each item."""
    generators: list[ast.comprehension] = getattr(holder, "generators", [])
    return bool(generators) and generators[0].iter not in (expression, *ancestors(expression))
