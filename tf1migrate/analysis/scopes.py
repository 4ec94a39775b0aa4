"""One walk over a syntax tree that records parents, scopes and the nodes that rules look up."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

Function = ast.FunctionDef | ast.AsyncFunctionDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_DOTTED = (ast.Name, ast.Attribute)
_LEAF_FIELDS = {"ctx", "op", "ops", "id", "attr", "arg", "name", "asname", "type_comment", "kind", "module"}
_CHILD_FIELDS: dict[type, tuple[str, ...]] = {ast.Constant: ()}


def parent(node: ast.AST) -> ast.AST | None:
    """Known once the module's index has been built."""
    return node.__dict__.get("parent")


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while (above := parent(node)) is not None:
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
        self._nodes: list[ast.AST] = []
        self._walk(tree)
        self.reads, self.attributes = dict(self.reads), dict(self.attributes)
        for scope in self.scopes.values():
            for name in scope.declared_outside & scope.bindings.keys():
                if scope.outer is not None:
                    owner = scope.outer.owner(name) or self.top
                    owner.bindings.setdefault(name, []).extend(scope.bindings.pop(name))

    def scope_of(self, node: ast.AST) -> Scope:
        return next((self.scopes[above] for above in ancestors(node) if above in self.scopes), self.top)

    def is_taken(self, name: str) -> bool:
        return name in self.reads or any(name in scope.bindings for scope in self.scopes.values())

    def unlink(self) -> None:
        """Cut the links to parents, so that the tree can be freed without the slow cycle collector."""
        for node in self._nodes:
            node.__dict__.pop("parent", None)

    def _walk(self, tree: ast.Module) -> None:
        pending: list[tuple[Any, Scope]] = [(tree, self.top)]
        while pending:
            node, scope = pending.pop()
            self._nodes.append(node)
            kind = type(node)
            if kind is ast.Name:
                if type(node.ctx) is ast.Load:
                    self.reads[node.id].append((node, scope))
                else:
                    target = scope
                    while type(node.parent) is ast.NamedExpr and isinstance(target.node, _COMPREHENSIONS):
                        target = target.outer or self.top
                    target.bindings.setdefault(node.id, []).append(node)
                    if type(node.parent) is ast.Assign and type(node.parent.value) in _DOTTED:
                        self.aliases.add(node.id)
                continue
            if kind is ast.Attribute:
                self.attributes[node.attr].append(node)
            elif kind in _SCOPING:
                self._enter(node, scope, pending)
                continue
            elif kind in _BINDING:
                self._bind(node, scope)
            fields = _CHILD_FIELDS.get(kind)
            if fields is None:
                fields = _CHILD_FIELDS[kind] = tuple(
                    f for f in reversed(kind._fields) if f not in _LEAF_FIELDS
                )
            for name in fields:
                value = getattr(node, name, None)
                if type(value) is list:
                    for child in reversed(value):
                        if isinstance(child, ast.AST):
                            child.__dict__["parent"] = node
                            pending.append((child, scope))
                elif isinstance(value, ast.AST):
                    value.__dict__["parent"] = node
                    pending.append((value, scope))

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

    def _enter(self, node: Any, scope: Scope, pending: list[tuple[Any, Scope]]) -> None:
        """Queue a scope's children: defaults, decorators, bases and the first iterable belong outside it."""
        inner = self.scopes[node] = Scope(node, scope)
        if hasattr(node, "name"):
            scope.bindings.setdefault(node.name, []).append(node)
        children: list[tuple[ast.AST, Scope]] = []
        for child in ast.iter_child_nodes(node):
            child.__dict__["parent"] = node
            if isinstance(child, ast.arguments | ast.comprehension):
                self._nodes.append(child)
                for part in ast.iter_child_nodes(child):
                    part.__dict__["parent"] = child
                    if isinstance(part, ast.arg):
                        inner.bindings.setdefault(part.arg, []).append(part)
                    outside = isinstance(child, ast.arguments) or part is node.generators[0].iter
                    children.append((part, scope if outside else inner))
            else:
                inside = isinstance(child, ast.stmt) or not hasattr(node, "name")
                children.append((child, inner if inside else scope))
        pending.extend(reversed(children))


_SCOPING = {*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef}
_BINDING = {
    *(ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.ExceptHandler),
    *(ast.MatchAs, ast.MatchStar, ast.MatchMapping),
}
