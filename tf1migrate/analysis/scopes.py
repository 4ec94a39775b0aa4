"""One walk over a syntax tree that records parents, scopes and the nodes that rules look up."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DOTTED = (ast.Name, ast.Attribute)
_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "type_comment", "kind", "module"}


def parent(node: ast.AST) -> ast.AST | None:
    """Known once the module's index has been built."""
    return getattr(node, "parent", None)


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while (above := getattr(node, "parent", None)) is not None:
        yield above
        node = above


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def statement_of(node: ast.AST) -> ast.stmt:
    return node if isinstance(node, ast.stmt) else next(n for n in ancestors(node) if isinstance(n, ast.stmt))


def function_of(node: ast.AST) -> Function | ast.Lambda | None:
    return next((above for above in ancestors(node) if isinstance(above, _FUNCTIONS)), None)


@dataclass(eq=False)
class Scope:
    node: ast.AST
    outer: Scope | None
    bindings: dict[str, list[ast.AST]] = field(default_factory=dict)  # Name, arg, alias, def or class nodes
    declared_outside: set[str] = field(default_factory=set)  # by `global` or `nonlocal`

    def owner(self, name: str) -> Scope | None:
        """The scope whose variable `name` is, seen from here; None for a builtin or an undefined name."""
        scope: Scope | None = self
        while scope is not None:
            if name in scope.bindings and (scope is self or not isinstance(scope.node, ast.ClassDef)):
                return scope
            scope = scope.outer
        return None


class Index:
    def __init__(self, tree: ast.Module) -> None:
        self.top = Scope(tree, None)
        self.scopes: dict[ast.AST, Scope] = {tree: self.top}
        self.reads: dict[str, list[tuple[ast.Name, Scope]]] = defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = defaultdict(list)  # by the name after the dot
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.aliases: set[str] = set()  # names that are imported, or assigned a dotted name, in any scope
        self._placed: list[Any] = []  # every node that has a line
        self._unplaced: list[Any] = []
        self._walk(tree)
        self.reads, self.attributes = dict(self.reads), dict(self.attributes)
        for scope in self.scopes.values():
            for name in scope.declared_outside & scope.bindings.keys():
                if scope.outer is not None:
                    owner = scope.outer.owner(name) or self.top
                    owner.bindings.setdefault(name, []).extend(scope.bindings.pop(name))

    def scope_of(self, node: ast.AST) -> Scope:
        above = parent(node)
        while above is not None and above not in self.scopes:
            above = getattr(above, "parent", None)
        return self.top if above is None else self.scopes[above]

    def is_taken(self, name: str) -> bool:
        return name in self.reads or any(name in scope.bindings for scope in self.scopes.values())

    def unlink(self) -> None:
        """Cut the links to parents, so that the tree can be freed without the slow cycle collector."""
        for node in (*self._placed, *self._unplaced):
            node.parent = None

    def shift_lines(self, shifts: Sequence[int | None]) -> None:
        """Move each node down by the shift of its first line. Those that have none are unlinked."""
        for node in self._placed:
            shift = shifts[node.lineno]
            if shift:
                node.lineno += shift
                node.end_lineno += shift
            elif shift is None:
                node.parent = None
        for node in self._unplaced:
            node.parent = None
        self._placed, self._unplaced = [], []

    def _walk(self, tree: ast.Module) -> None:
        """The hottest loop of a run, so the commonest kinds of node have lines of their own."""
        scope, reads, attributes, placed = self.top, self.reads, self.attributes, self._placed
        pending: list[Any] = [tree]  # nodes, and scopes that hold for the nodes below them
        while pending:
            node = pending.pop()
            kind = type(node)
            while kind is ast.Attribute:
                placed.append(node)
                attributes[node.attr].append(node)
                child = node.value
                child.parent = node
                node, kind = child, type(child)
            if kind is ast.Name:
                placed.append(node)
                if type(node.ctx) is ast.Load:
                    reads[node.id].append((node, scope))
                else:
                    self._bind_name(node, scope)
            elif kind is ast.Constant:
                placed.append(node)
            elif kind is Scope:
                scope = node
            elif kind in _SCOPING:
                placed.append(node)
                pending += self._enter(node, scope)
            else:
                (self._unplaced if kind in _UNPLACED else placed).append(node)
                if kind in _BINDING:
                    self._bind(node, scope)
                for name in _CHILD_FIELDS[kind]:
                    child = getattr(node, name)
                    if type(child) is list:
                        for item in child[::-1]:
                            if isinstance(item, ast.AST):
                                item.parent = node  # type: ignore[attr-defined]
                                pending.append(item)
                    elif isinstance(child, ast.AST):
                        child.parent = node  # type: ignore[attr-defined]
                        pending.append(child)

    def _bind_name(self, node: Any, scope: Scope) -> None:
        above = node.parent
        while type(above) is ast.NamedExpr and isinstance(scope.node, _COMPREHENSIONS):
            scope = scope.outer or self.top
        scope.bindings.setdefault(node.id, []).append(node)
        if type(above) is ast.Assign and type(above.value) in _DOTTED:
            self.aliases.add(node.id)

    def _bind(self, node: ast.AST, scope: Scope) -> None:
        if isinstance(node, ast.Import | ast.ImportFrom):
            self.imports.append(node)
            for alias in node.names:
                scope.bindings.setdefault(bound_name(alias), []).append(alias)
                self.aliases.add(bound_name(alias))
        elif isinstance(node, ast.Global | ast.Nonlocal):
            scope.declared_outside.update(node.names)
        elif name := getattr(node, "name", None) or getattr(node, "rest", None):
            scope.bindings.setdefault(name, []).append(node)

    def _enter(self, node: Any, scope: Scope) -> list[Any]:
        """A scope's children, last first. Defaults, decorators, bases and a first iterable are outside."""
        inner = self.scopes[node] = Scope(node, scope)
        is_named = hasattr(node, "name")
        if is_named:
            scope.bindings.setdefault(node.name, []).append(node)
        children: list[Any] = []
        for child in _children(node):
            if isinstance(child, ast.arguments | ast.comprehension):
                self._unplaced.append(child)
                for part in _children(child):
                    if type(part) is ast.arg:
                        inner.bindings.setdefault(part.arg, []).append(part)
                    outside = type(child) is ast.arguments or part is node.generators[0].iter
                    children += (scope if outside else inner, part)
            else:
                children += (inner if not is_named or isinstance(child, ast.stmt) else scope, child)
        return [scope, *reversed(children)]


def _children(node: Any) -> list[Any]:
    """In the order of their fields. Each is told its parent."""
    found = []
    for name in reversed(_CHILD_FIELDS[type(node)]):
        value = getattr(node, name)
        for child in value if type(value) is list else [value]:
            if isinstance(child, ast.AST):
                child.parent = node  # type: ignore[attr-defined]
                found.append(child)
    return found


def _kinds(base: type[ast.AST]) -> list[type[ast.AST]]:
    return [kind for below in base.__subclasses__() for kind in (below, *_kinds(below))]


_CHILD_FIELDS = {
    kind: tuple(name for name in reversed(kind._fields) if name not in _LEAF_FIELDS)
    for kind in _kinds(ast.AST)
}
_UNPLACED = {kind for kind in _CHILD_FIELDS if "end_lineno" not in kind._attributes}
_SCOPING = {*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef}
_BINDING = {
    *(ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.ExceptHandler),
    *(ast.MatchAs, ast.MatchStar, ast.MatchMapping),
}
