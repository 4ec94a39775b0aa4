"""One walk over a syntax tree that records scopes and the nodes that rules look up."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tf1migrate.source.syntax import ancestors, children_from_last, parent, statement_of

__all__ = ["Function", "Index", "Scope", "ancestors", "bound_name", "function_of", "parent", "statement_of"]

Function = ast.FunctionDef | ast.AsyncFunctionDef
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPING = {*_FUNCTIONS, *_COMPREHENSIONS, ast.ClassDef}
_STATEMENTS_THAT_BIND = (ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.ExceptHandler)
_NOTABLE = {*_SCOPING, *_STATEMENTS_THAT_BIND, ast.MatchAs, ast.MatchStar, ast.MatchMapping}


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def function_of(node: ast.AST) -> Function | ast.Lambda | None:
    return next((above for above in ancestors(node) if isinstance(above, _FUNCTIONS)), None)


def class_of(node: ast.AST) -> ast.ClassDef | None:
    return next((above for above in ancestors(node) if isinstance(above, ast.ClassDef)), None)


def own_returns(function: ast.AST) -> list[ast.Return]:
    """Not those of the functions inside it."""
    return [n for n in ast.walk(function) if isinstance(n, ast.Return) and function_of(n) is function]


def is_main_block(statement: ast.stmt) -> bool:
    test = statement.test if isinstance(statement, ast.If) else None
    if not isinstance(test, ast.Compare) or not isinstance(test.ops[0], ast.Eq):
        return False
    return any(getattr(side, "value", None) == "__main__" for side in (test.left, *test.comparators))


@dataclass(eq=False, slots=True)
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
    def __init__(self, nodes: list[Any]) -> None:
        self.top = Scope(nodes[0], None)
        self.scopes: dict[ast.AST, Scope] = {nodes[0]: self.top}
        self.reads: dict[str, list[tuple[ast.Name, Scope]]] = defaultdict(list)
        self.attributes: dict[str, list[ast.Attribute]] = defaultdict(list)  # by the name after the dot
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self.aliases: set[str] = set()  # names that are imported, or assigned a dotted name, in any scope
        self._variables: dict[str, dict[Scope | None, list[ast.Name]]] = {}
        self._walk(iter(nodes), self.top, None)
        self.reads, self.attributes = dict(self.reads), dict(self.attributes)
        for scope in self.scopes.values():
            for name in scope.declared_outside & scope.bindings.keys():
                if scope.outer is not None:
                    owner = scope.outer.owner(name) or self.top
                    owner.bindings.setdefault(name, []).extend(scope.bindings.pop(name))

    def scope_of(self, node: ast.AST) -> Scope:
        above: Any = parent(node)
        while above is not None and type(above) not in _SCOPING:
            above = above.parent
        return self.scopes.get(above, self.top)

    def uses(self, *words: str) -> list[ast.expr]:
        """The reads of variables of these names, and then the attributes."""
        reads: list[ast.expr] = [read for word in words for read, _ in self.reads.get(word, ())]
        return reads + [attribute for word in words for attribute in self.attributes.get(word, ())]

    def reads_of(self, owner: Scope | None, name: str) -> list[ast.Name]:
        """Every read of one scope's variable, those of inner functions included."""
        if name not in self._variables:
            self._variables[name] = defaultdict(list)
            for read, scope in self.reads.get(name, ()):
                self._variables[name][scope.owner(name)].append(read)
        return list(self._variables[name][owner])

    def reads_like(self, name: ast.Name) -> list[ast.Name]:
        """Every read of the same variable."""
        return self.reads_of(self.scope_of(name).owner(name.id), name.id)

    def is_taken(self, name: str) -> bool:
        return name in self.reads or any(name in scope.bindings for scope in self.scopes.values())

    def _walk(self, nodes: Iterator[Any], scope: Scope, last: ast.AST | None) -> None:
        """Take in the nodes up to `last`."""
        reads, attributes = self.reads, self.attributes
        for node in nodes:
            kind = type(node)
            if kind is ast.Name:
                if type(node.ctx) is ast.Load:
                    reads[node.id].append((node, scope))
                else:
                    self._bind_name(node, scope)
            elif kind is ast.Attribute:
                attributes[node.attr].append(node)
            elif kind in _NOTABLE:
                if kind in _SCOPING:
                    node = self._enter(node, scope, nodes)
                else:
                    self._bind(node, scope)
            if node is last:
                return

    def _bind_name(self, node: Any, scope: Scope) -> None:
        above = node.parent
        while type(above) is ast.NamedExpr and isinstance(scope.node, _COMPREHENSIONS):
            scope = scope.outer or self.top
        scope.bindings.setdefault(node.id, []).append(node)
        if type(above) is ast.Assign and type(above.value) in (ast.Name, ast.Attribute):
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

    def _enter(self, node: Any, scope: Scope, nodes: Iterator[Any]) -> ast.AST:
        """Take in a scope; return its last node. Defaults, bases and a first iterable are outside it."""
        inner = self.scopes[node] = Scope(node, scope)
        stretches: list[tuple[Scope, ast.AST]]
        if isinstance(node, _COMPREHENSIONS):
            first = node.generators[0]
            stretches = [(inner, first.target), (scope, first.iter)]
            stretches += [(inner, node)] if first.ifs or len(node.generators) > 1 else []
        elif isinstance(node, ast.ClassDef):
            stretches = [(scope, base) for base in (*node.bases, *node.keywords)] + [(inner, node.body[-1])]
        else:
            stretches = [
                (scope, node.args),
                (inner, node.body if type(node.body) is not list else node.body[-1]),
            ]
            given = node.args
            for parameter in (*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg):
                if parameter:
                    inner.bindings.setdefault(parameter.arg, []).append(parameter)
        if name := getattr(node, "name", None):
            scope.bindings.setdefault(name, []).append(node)
        for owner, end in stretches:
            self._walk(nodes, owner, last := _last_below(end))
        return last


def _last_below(node: ast.AST) -> ast.AST:
    while children := children_from_last(node):
        node = children[0]
    return node
