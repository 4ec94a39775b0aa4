"""Resolve dotted names to what they denote outside the project, through every kind of alias."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from typing import Any

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, alias_names
from tf1migrate.analysis.scopes import Scope, parent
from tf1migrate.catalog.symbols import lookup, tf1_name
from tf1migrate.core.imports import PREFIX, SUPPORT, module_of

_ALIAS_DEPTH = 12
V1 = "tensorflow.compat.v1"


def is_switch_to_v1(binding: ast.AST) -> bool:
    """Whether a binding is the target of `tf = tf.compat.v1`."""
    value = getattr(parent(binding), "value", None)
    is_candidate = isinstance(binding, ast.Name) and isinstance(value, ast.Attribute) and value.attr == "v1"
    return is_candidate and ast.unparse(value or binding) == f"{ast.unparse(binding)}.compat.v1"


def _is_computed(binding: ast.AST) -> bool:
    """Whether a name gets the result of a call, and so is more than an alias."""
    return isinstance(getattr(parent(binding), "value", None), ast.Call | ast.Subscript)


# The longest dotted name at one place, its first word, and its meaning, such as "tensorflow.train.Saver".
Reference = tuple[ast.expr, ast.Name, str]


class Names:
    def __init__(self, project: Project, module: Module) -> None:
        self.project = project
        self.module = module
        self._roots: dict[tuple[Scope | None, str], str | None] = {}

    def resolve(self, node: ast.AST, depth: int = 0) -> str | None:
        """The full name of an expression that is a chain of attributes on something imported."""
        attributes = []
        while isinstance(node, ast.Attribute):
            attributes.append(node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            return None
        root = self._root(self.module.index.scope_of(node).owner(node.id), node.id, depth)
        return root and ".".join([root, *reversed(attributes)])

    def references(self, *packages: str) -> Iterator[Reference]:
        """Every use of the given top-level packages, in no particular order."""
        index = self.module.index
        for name, reads in index.reads.items():
            if name not in index.aliases and not name.startswith(PREFIX) and "*" not in index.aliases:
                continue
            last_scope = start = None
            for root, scope in reads:
                if scope is not last_scope:
                    last_scope, start = scope, self._root(scope.owner(name), name, 0)
                    start = start if start and start.partition(".")[0] in packages else None
                if start:
                    node: Any = root
                    full = start
                    while type(node.parent) is ast.Attribute:
                        node = node.parent
                        full = f"{full}.{node.attr}"
                    yield node, root, full

    def meaning_at_top(self, name: str) -> str | None:
        """What a name denotes in the module's own scope."""
        return self._root(self.module.index.top.owner(name), name, 0)

    def meaning_in(self, owner: Scope | None, name: str) -> str | None:
        """What the variable of a scope denotes."""
        return self._root(owner, name, 0)

    def _root(self, owner: Scope | None, name: str, depth: int) -> str | None:
        key = (owner, name)
        if key not in self._roots:
            self._roots[key] = None  # `x = x.y` must not recurse
            if depth < _ALIAS_DEPTH:
                self._roots[key] = (
                    self._unbound(name, depth) if owner is None else self._bound(owner, name, depth)
                )
        return self._roots[key]

    def _bound(self, owner: Scope, name: str, depth: int) -> str | None:
        if name not in self.module.index.aliases:
            return None
        if len(bindings := owner.bindings[name]) == 1 and isinstance(bindings[0], ast.alias):
            return self._meaning(bindings[0], depth)
        meanings = [self._meaning(binding, depth) for binding in bindings]
        is_variable = any(not m and _is_computed(b) for m, b in zip(meanings, bindings, strict=True))
        if V1 in meanings and not is_variable or any(map(is_switch_to_v1, bindings)):
            return V1  # even beside a fallback to `import tensorflow` for old releases
        imports = [m for m, b in zip(meanings, bindings, strict=True) if m and isinstance(b, ast.alias)]
        if imports:  # `try: import x` beside `except ImportError: x = None`
            return imports[-1] if len(imports) == len(meanings) else imports[0]
        return meanings[0] if len(set(meanings)) == 1 else None

    def _meaning(self, binding: ast.AST, depth: int) -> str | None:
        statement = parent(binding)
        if isinstance(binding, ast.alias) and isinstance(statement, ast.Import):
            name = binding.name if binding.asname else binding.name.partition(".")[0]
            return None if self.project.find(self.module, name) else name
        if isinstance(binding, ast.alias) and isinstance(statement, ast.ImportFrom):
            return self._imported(statement, binding.name, depth)
        if isinstance(statement, ast.Assign) and binding in statement.targets:
            return self.resolve(statement.value, depth + 1)
        return None

    def _imported(self, statement: ast.ImportFrom, name: str, depth: int) -> str | None:
        if (statement.module or "").rpartition(".")[2] == SUPPORT:
            return f"{SUPPORT}.{name}"  # wherever it was placed
        path = self.project.find(self.module, statement.module or "", statement.level)
        if path is None:
            return None if statement.level else f"{statement.module}.{name}"
        source = self.project.modules.get(path)
        if source is None or name not in source.text and "*" not in source.text:
            return None
        if alias_names(self.project, source).isdisjoint((name, "*")):  # known without its tree
            return None
        return names_of(self.project, source)._root(source.index.top.owner(name), name, depth + 1)

    def _unbound(self, name: str, depth: int) -> str | None:
        if stood_for := module_of(name):
            return stood_for
        for alias in reversed(self.module.index.top.bindings.get("*", [])):
            statement = parent(alias)
            assert isinstance(statement, ast.ImportFrom)
            if self.project.find(self.module, statement.module or "", statement.level) and (
                found := self._imported(statement, name, depth)
            ):
                return found
            package = statement.module or ""
            is_ours = package.startswith("tensorflow") and not statement.level and not hasattr(builtins, name)
            if is_ours and lookup(tf1_name(f"{package}.{name}") or ""):
                return f"{package}.{name}"
        return None


def names_of(project: Project, module: Module) -> Names:
    """One resolver per module, so that what it has found out is shared."""
    return project.fact((Names, module), lambda: Names(project, module))
