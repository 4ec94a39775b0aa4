"""The modules of a project, and who imports whom."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.module_resolver import ModuleResolver
from tf1migrate.analysis.scopes import Function

T = TypeVar("T")


class Project:
    """One version of every file. Modules are parsed only when something asks for their tree."""

    def __init__(self, root: Path, modules: Iterable[Module], writable: frozenset[Path]) -> None:
        self.root = root
        self.modules = {module.path: module for module in modules}
        self.writable = writable
        self.side_files: dict[Path, str] = {}  # requirements.txt and the like; plans may edit them too
        self.earliest: Project | None = None  # None if no stage has edited it
        self._resolver = ModuleResolver(root, self.modules)
        self._imports: dict[Module, list[Module]] = {}
        self._importers: dict[Module, list[Module]] = {}
        self._facts: dict[Hashable, Any] = {}

    @property
    def original(self) -> Project:
        """The project before any stage edited it."""
        return self.earliest or self

    def with_modules(self, changed: Iterable[Module], kept: Iterable[Module] | None = None) -> Project:
        """The next version. With `kept`, it has no other modules than those and the changed ones."""
        fresh = {module.path: module for module in changed}
        project = Project(self.root, self.modules.values() if kept is None else kept, self.writable)
        project.modules |= fresh
        project._resolver = self._resolver
        project.side_files = self.side_files
        project.earliest = self.original
        return project

    def fact(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Something that is worked out once for this version of the project."""
        if key not in self._facts:
            self._facts[key] = work_out()
        found: T = self._facts[key]
        return found

    def defines(self, name: str) -> bool:
        """Whether the user's own code has a function or a method of this name."""
        original = self.original
        modules = (m for m in original.modules.values() if name in m.text and m.parses)
        functions = (node for m in modules for node in m.index.scopes if isinstance(node, Function))
        return original.fact((Function, name), lambda: any(node.name == name for node in functions))

    def find(self, importer: Module, name: str, level: int = 0) -> Path | None:
        """The file, or the folder of a package without `__init__.py`, that an import names."""
        return self._resolver.find(importer.folder, name, level)

    def submodule(self, package: Path, name: str) -> Path | None:
        return self._resolver.submodule(package, name)

    def imports(self, module: Module) -> list[Module]:
        """The project's modules that running this one may load, their packages included."""
        if module not in self._imports:
            found = (self.modules.get(path) for path in imported_paths(self, module))
            itself = self.modules.get(module.path)
            self._imports[module] = [other for other in found if other and other is not itself]
        return self._imports[module]

    def importers(self, module: Module) -> list[Module]:
        if module not in self._importers:
            self._importers[module] = self._find_importers(module)
        return self._importers[module]

    def _find_importers(self, module: Module) -> list[Module]:
        path = module.path
        is_package = path.name == "__init__.py"
        candidates = dict.fromkeys(self._import_words.get(path.parent.name if is_package else path.stem, ()))
        if is_package:
            folder = os.path.join(path.parent, "")
            candidates |= {
                other: None for other in self.modules.values() if str(other.path).startswith(folder)
            }
        return [other for other in candidates if module in self.imports(other)]

    def closure(self, start: Iterable[Module], step: Callable[[Module], list[Module]]) -> list[Module]:
        """Everything that `imports` or `importers` leads to, the start included."""
        found = list(dict.fromkeys(start))
        seen = set(found)
        for module in found:
            if not seen.issuperset(others := step(module)):
                found += [other for other in others if other not in seen]
                seen.update(others)
        return found

    def imported_by(self, module: Module, statement: ast.Import | ast.ImportFrom) -> list[Module]:
        """The project's modules that one import statement loads."""
        return [self.modules[p] for p in self._imported_paths(module, [statement]) if p in self.modules]

    def _imported_paths(self, module: Module, statements: list[ast.Import | ast.ImportFrom]) -> list[Path]:
        along, folder, found = self._resolver.along, module.folder, []
        for node in statements:
            if isinstance(node, ast.Import):
                for alias in node.names:
                    found += along(folder, alias.name)
            elif node.level or along(folder, node.module or ""):
                found += along(folder, "", node.level) if node.level else ()
                for alias in node.names:
                    found += along(folder, f"{node.module or ''}.{alias.name}".strip("."), node.level)
        return found

    @cached_property
    def _import_words(self) -> dict[str, list[Module]]:
        words = defaultdict(list)
        for module in self.modules.values():
            for word in module.import_words:
                words[word].append(module)
        return words


ModuleFact = Callable[[Project, Module], T]


def per_module(work_out: ModuleFact[T]) -> ModuleFact[T]:
    """Marks a `fact` about one module."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        return project.fact((work_out, module), lambda: work_out(project, module))

    return remembered


def of_own_text(work_out: ModuleFact[T]) -> ModuleFact[T]:
    """Marks a fact that no other module's text bears on, so it holds until its own module is edited."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        if work_out not in module.facts:
            module.facts[work_out] = work_out(project, module)
        found: T = module.facts[work_out]
        return found

    return remembered


@of_own_text
def imported_paths(project: Project, module: Module) -> list[Path]:
    return list(dict.fromkeys(project._imported_paths(module, module.index.imports if module.parses else [])))


@of_own_text
def read_names(project: Project, module: Module) -> dict[str, bool]:
    """The names that a module reads, and whether its own top level binds each."""
    return {name: name in module.index.top.bindings for name in module.index.reads} if module.parses else {}


@of_own_text
def defined_names(project: Project, module: Module) -> list[str]:
    """Its top-level functions and classes."""
    return [s.name for s in (module.tree.body if module.parses else ()) if hasattr(s, "decorator_list")]  # type: ignore[attr-defined]


@of_own_text
def taken_names(project: Project, module: Module) -> list[tuple[Path | None, list[str]]]:
    """The source and the names of each `from ... import ...`."""
    return [
        (project.find(module, node.module or "", node.level), [alias.name for alias in node.names])
        for node in (module.index.imports if module.parses else ())
        if isinstance(node, ast.ImportFrom)
    ]


@of_own_text
def alias_names(project: Project, module: Module) -> set[str]:
    """The names that may stand for something of another module, and `*` if any may."""
    return module.index.aliases if module.parses else set()
