"""Find the project's own function, class, variable or module that a name stands for."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.module_resolver import ModuleResolver
from tf1migrate.analysis.scopes import Function, Scope, class_of, parent


class Definition(NamedTuple):
    module: Module
    node: Function | ast.ClassDef | ast.Assign


Meaning = Definition | Path  # a path is a module, or a package without `__init__.py`


class Definitions:
    def __init__(self, root: Path, modules: Mapping[Path, Module]) -> None:
        self.modules = modules
        self.resolver = ModuleResolver(root, modules)
        self._meanings: dict[tuple[Module, Scope | None, str], list[Meaning]] = {}
        self._lineages: dict[Definition, list[Definition]] = {}
        self._methods: dict[Definition, dict[str, Definition]] = {}

    def of_name(self, module: Module, scope: Scope, name: str) -> list[Meaning]:
        owner = scope.owner(name)
        if (key := (module, owner, name)) not in self._meanings:
            self._meanings[key] = []  # modules may import each other
            bindings = owner.bindings[name] if owner else module.index.top.bindings.get("*", [])
            found = (meaning for binding in bindings for meaning in self._bound(module, binding, name))
            self._meanings[key] = list(dict.fromkeys(found))
        return self._meanings[key]

    def of_chain(self, module: Module, scope: Scope, root: ast.Name) -> tuple[ast.expr, list[Meaning]]:
        """Follow `package.module.name` from its first word for as long as it names modules."""
        node: ast.expr = root
        meanings = self.of_name(module, scope, root.id)
        while isinstance(above := parent(node), ast.Attribute) and any(isinstance(m, Path) for m in meanings):
            packages = (meaning for meaning in meanings if isinstance(meaning, Path))
            node, meanings = above, [found for path in packages for found in self._member(path, above.attr)]
        return node, meanings

    def of_expression(self, module: Module, node: ast.expr) -> list[Meaning]:
        root = root_of(node)
        if not isinstance(root, ast.Name):
            return []
        end, meanings = self.of_chain(module, module.index.scope_of(root), root)
        return meanings if end is node else []

    def imported(self, module: Module, statement: ast.Import | ast.ImportFrom) -> Iterator[Path]:
        level, package = getattr(statement, "level", 0), getattr(statement, "module", None) or ""
        yield from self.resolver.along(module.folder, "", level) if level else ()
        for alias in statement.names:
            yield from self.resolver.along(module.folder, f"{package}.{alias.name}".strip("."), level)

    def bases(self, child: Definition) -> list[Definition]:
        written = getattr(child.node, "bases", ())
        return list(
            classes(meaning for base in written for meaning in self.of_expression(child.module, base))
        )

    def lineage(self, child: Definition) -> list[Definition]:
        """A class and its ancestors in the project, each before its own bases."""
        if child not in self._lineages:
            self._lineages[child] = [child]
            inherited = [ancestor for base in self.bases(child) for ancestor in self.lineage(base)]
            self._lineages[child] = [*dict.fromkeys(reversed([child, *inherited]))][::-1]
        return self._lineages[child]

    def methods(self, owner: Definition) -> dict[str, Definition]:
        """With those that it inherits and does not override."""
        if owner not in self._methods:
            self._methods[owner] = {
                name: Definition(module, binding)
                for module, node in reversed(self.lineage(owner))
                for name, bindings in module.scope(node).bindings.items()
                for binding in reversed(bindings)
                if isinstance(binding, Function)
            }
        return self._methods[owner]

    def _member(self, path: Path, name: str) -> list[Meaning]:
        module = self.modules.get(path)
        own = self.of_name(module, module.index.top, name) if module and module.parses else []
        submodule = self.resolver.submodule(path, name)
        return own or ([submodule] if submodule else [])

    def _bound(self, module: Module, binding: ast.AST, name: str) -> list[Meaning]:
        statement = parent(binding)
        if isinstance(binding, Function | ast.ClassDef):
            return [Definition(module, binding)]
        if isinstance(statement, ast.Assign) and is_plain_global(statement):
            aliased = self.of_expression(module, statement.value)
            return aliased or [Definition(module, statement)]
        if not isinstance(binding, ast.alias):
            return []
        if isinstance(statement, ast.ImportFrom):
            source = self.resolver.find(module.folder, statement.module or "", statement.level)
            return self._member(source, name if binding.name == "*" else binding.name) if source else []
        path = self.resolver.find(module.folder, binding.name if binding.asname else name)
        return [path] if path else []


def is_plain_global(statement: ast.Assign) -> bool:
    return isinstance(parent(statement), ast.Module) and all(type(t) is ast.Name for t in statement.targets)


def class_around(module: Module, node: ast.AST) -> Definition | None:
    return Definition(module, owner) if (owner := class_of(node)) else None


def root_of(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node


def classes(meanings: Iterable[Meaning]) -> Iterator[Definition]:
    return (m for m in meanings if isinstance(m, Definition) and isinstance(m.node, ast.ClassDef))
