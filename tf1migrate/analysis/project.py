"""The modules of a project, and who imports whom."""

from __future__ import annotations

import ast
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import Any, TypeVar

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.module_resolver import ModuleResolver
from tf1migrate.analysis.plugins import plugin_paths
from tf1migrate.analysis.scopes import Function
from tf1migrate.core.findings import Location
from tf1migrate.core.imports import SUPPORT

T = TypeVar("T")


class Project:
    """One version of every file. Modules are parsed only when something asks for their tree."""

    def __init__(self, root: Path, modules: Iterable[Module], writable: frozenset[Path]) -> None:
        self.root = root
        self.modules = {module.path: module for module in modules}
        self.writable = writable
        self.side_files: dict[Path, str] = {}  # requirements.txt and the like; plans may edit them too
        self.earliest: Project | None = None  # None if no stage has edited it
        self.unfollowed: list[Location] = []  # values that `Origins` gave up on, for the engine to report
        self._resolver = ModuleResolver(root, self.modules)
        self._imports: dict[Module, list[Module]] = {}
        self._importers: dict[Module, list[Module]] = {}
        self._facts: dict[Hashable, Any] = {}
        self._lasting_facts: dict[Hashable, Any] = {}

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

    def original_fact(self, key: Hashable, work_out: Callable[[Project], T]) -> T:
        """Something about the original. It must hold no syntax node, as it outlasts the original's trees."""
        original = self.original
        if key not in original._lasting_facts:
            original._lasting_facts[key] = work_out(original)
        found: T = original._lasting_facts[key]
        return found

    def note_original_facts(self, modules: Iterable[Module]) -> None:
        """Ask each `of_original` question now, so that the answer will not take another parse."""
        for module in modules:
            for question in _OF_ORIGINAL:
                with suppress(Exception):  # it fails again for the rule that asks, and is reported there
                    question(self, module)

    def drop_tree(self, module: Module) -> None:
        """Free a module that is being replaced, with all the facts that may hold its nodes."""
        self._facts.clear()
        self.original._facts.clear()
        module.drop_tree()

    def defines(self, name: str) -> bool:
        """Whether the user's own code has a function or a method of this name."""
        modules = (m for m in self.original.modules.values() if name in m.text and m.parses)
        functions = (node for m in modules for node in m.index.scopes if isinstance(node, Function))
        return self.original_fact((Function, name), lambda _: any(node.name == name for node in functions))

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
        candidates |= dict.fromkeys(self._import_words.get("importlib", ()))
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
                # Our own import must not change what a second run takes a program to load.
                loads_package = node.level and not (node.module or "").endswith(SUPPORT)
                found += along(folder, "", node.level) if loads_package else ()
                for alias in node.names:
                    found += along(folder, f"{node.module or ''}.{alias.name}".strip("."), node.level)
        return found

    @cached_property
    def _import_words(self) -> dict[str, list[Module]]:
        words = defaultdict(list)
        for module in self.modules.values():
            for word in module.possible_import_words:
                words[word].append(module)
        return words


ModuleFact = Callable[[Project, Module], T]
_OF_ORIGINAL: list[ModuleFact[object]] = []


def per_module(work_out: ModuleFact[T]) -> ModuleFact[T]:
    """Marks a `fact` about one module."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        return project.fact((work_out, module), lambda: work_out(project, module))

    return remembered


@per_module
def loaded_by(project: Project, entry: Module) -> list[Module]:
    """A module and all that it imports at any depth, without those that do not parse."""
    return [module for module in project.closure([entry], project.imports) if module.parses]


@per_module
def users_of(project: Project, module: Module) -> list[Module]:
    """A module and all that import it at any depth."""
    return project.closure([module], project.importers)


@per_module
def loaded_with(project: Project, module: Module) -> list[Module]:
    """The modules of every program that loads this one."""
    return project.closure(users_of(project, module), project.imports)


def of_own_text(work_out: ModuleFact[T]) -> ModuleFact[T]:
    """Marks a fact that no other module's text bears on, so it holds until its own module is edited."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        if work_out not in module.facts:
            module.facts[work_out] = work_out(project, module)
        found: T = module.facts[work_out]
        return found

    return remembered


def of_own_names(work_out: ModuleFact[T]) -> ModuleFact[T]:
    """Marks a fact that holds until its module is edited, or one that it takes names from."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        sources = project.closure([module], partial(_name_sources, project))
        if module.facts.get((work_out, "sources")) != sources:
            module.facts[work_out] = work_out(project, module)
            module.facts[work_out, "sources"] = sources
        found: T = module.facts[work_out]
        return found

    return per_module(remembered)


@per_module
def _name_sources(project: Project, module: Module) -> list[Module]:
    paths = dict.fromkeys(path for path, _ in taken_names(project, module))
    return [project.modules[path] for path in paths if path in project.modules]


def of_original(work_out: ModuleFact[T]) -> ModuleFact[T]:
    """Marks an `original_fact` about one module, which may be given in any of its versions."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        before = project.original.modules.get(module.path, module)
        return project.original_fact((work_out, before), lambda original: work_out(original, before))

    _OF_ORIGINAL.append(remembered)
    return remembered


@of_own_text
def imported_paths(project: Project, module: Module) -> list[Path]:
    named = project._imported_paths(module, module.index.imports if module.parses else [])
    return list(dict.fromkeys([*named, *plugin_paths(project, module)]))


@of_original
def names_read_before(project: Project, module: Module) -> dict[str, bool]:
    """The names that a module read, and whether its own top level bound each."""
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
