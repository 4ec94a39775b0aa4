"""The modules of a project, and who imports whom."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.module_resolver import ModuleResolver
from tf1migrate.analysis.share import ALONE

T = TypeVar("T")

_LARGE = 300_000  # characters
_DEFINITION = re.compile(r"def\s+(\w+)")
_LASTING: set[Summary[Any]] = set()
_LOCAL: set[Summary[Any]] = set()


class Project:
    """One version of every file. Modules are parsed only when something asks for their tree."""

    def __init__(self, root: Path, modules: Iterable[Module], writable: frozenset[Path]) -> None:
        self.root = root
        self.modules = {module.path: module for module in modules}
        self.writable = writable
        self.side_files: dict[Path, str] = {}  # requirements.txt and the like; plans may edit them too
        self.share = ALONE
        self.summaries: dict[Summary[Any], dict[Module, Any]] = defaultdict(dict)
        self.surveyed: dict[Summary[Any], set[Module]] = defaultdict(set)  # every process has those
        self.local_facts: dict[Module, dict[Hashable, Any]] = {}
        self.earliest: Project | None = None  # None if no stage has edited it
        self._resolver = ModuleResolver(root, self.modules)
        self._imports: dict[Module, list[Module]] = {}
        self._importers: dict[Module, list[Module]] = {}
        self._facts: dict[Hashable, Any] = {}

    @property
    def original(self) -> Project:
        """The project before any stage edited it."""
        return self.earliest or self

    @cached_property
    def numbered(self) -> tuple[list[Module], dict[Module, int]]:
        """The modules in the order that they have in every process, and the place of each."""
        modules = list(self.modules.values())
        return modules, {module: number for number, module in enumerate(modules)}

    def with_modules(self, changed: Iterable[Module], kept: Iterable[Module] | None = None) -> Project:
        """The next version. With `kept`, it has no other modules than those and the changed ones."""
        fresh = {module.path: module for module in changed}
        project = Project(self.root, self.modules.values() if kept is None else kept, self.writable)
        project.modules |= fresh
        unedited = set(project.modules.values()).difference(fresh.values())
        unaffected = unedited - self._borrowers(fresh, unedited)
        for kind in (_LASTING | _LOCAL).intersection(self.summaries):
            known, valid = self.summaries[kind], unedited if kind in _LASTING else unaffected
            project.summaries[kind] = {module: known[module] for module in valid if module in known}
            project.surveyed[kind] = valid & self.surveyed[kind]
        project.local_facts = {m: dict(self.local_facts[m]) for m in unaffected if m in self.local_facts}
        project._resolver = self._resolver
        project.side_files = self.side_files
        project.earliest = self.original
        return project

    def keep_imports_of(self, earlier: Project) -> None:
        """Take over who imports whom from the version before, unless an edit has changed that."""
        now = dict(zip(earlier.modules.values(), self.modules.values(), strict=True))
        known = earlier.summaries[imported_paths]
        if all(old is new or known.get(old) == imported_paths(self, new) for old, new in now.items()):
            for table, kept in ((self._imports, earlier._imports), (self._importers, earlier._importers)):
                table |= {now[module]: [*map(now.__getitem__, others)] for module, others in kept.items()}

    def _borrowers(self, lenders: Iterable[Path], among: Iterable[Module]) -> set[Module]:
        """The modules in which a name may get its meaning from these files, as `tf` may from a star."""
        known = self.summaries[taken_names]
        found = [module for module in among if module not in known]  # not worth a parse to find out
        takers: dict[Path | None, list[Module]] = defaultdict(list)
        for module in among:
            for source, _ in known.get(module, ()):
                takers[source].append(module)
        found += (module for lender in lenders for module in takers.pop(lender, ()))
        for module in found:
            found += takers.pop(module.path, ())
        return set(found)

    def fact(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Something that is worked out once for this version of the project."""
        if key not in self._facts:
            self._facts[key] = work_out()
        found: T = self._facts[key]
        return found

    def local_fact(self, kind: Hashable, module: Module, work_out: Callable[[], T]) -> T:
        """A fact that lasts as long as a `local_summary` does, and may hold nodes of its own module."""
        facts = self.local_facts.setdefault(module, {})
        if kind not in facts:
            facts[kind] = work_out()
        found: T = facts[kind]
        return found

    def forget_facts(self) -> None:
        self._facts.clear()

    def says(self, pattern: str) -> bool:
        """Whether any text matches. A pattern that starts with plain text is ten times as fast as `a|b`."""

        def search() -> bool:
            compiled = re.compile(pattern)
            return any(module.matches(compiled) for module in self.modules.values())

        return self.fact(pattern, search)

    def defines(self, name: str) -> bool:
        """Whether the user's own code may have a function or a method of this name."""
        return name in self.original._function_names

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

    def is_large(self, entry: Module) -> bool:
        """Whether a program loads so much TensorFlow code that a trace of it would be mostly of a library."""

        def size() -> int:
            return sum(len(m.text) for m in self.closure([entry], self.imports) if m.names_tensorflow)

        return self.fact((_LARGE, entry), size) > _LARGE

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
    def _function_names(self) -> set[str]:
        return {name for module in self.modules.values() for name in _DEFINITION.findall(module.text)}

    @cached_property
    def _import_words(self) -> dict[str, list[Module]]:
        words = defaultdict(list)
        for module in self.modules.values():
            for word in import_words(self, module):
                words[word].append(module)
        return words


Summary = Callable[[Project, Module], T]


def summary(work_out: Summary[T]) -> Summary[T]:
    """Marks a fact about one module that is plain data, with no syntax node or Module in it."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        known: dict[Module, T] = project.summaries[remembered]
        if module not in known:
            known[module] = work_out(project, module)
        return known[module]

    return remembered


def local_summary(work_out: Summary[T]) -> Summary[T]:
    """A summary that holds until its module is edited, or one that it imports names from."""
    _LOCAL.add(remembered := summary(work_out))
    return remembered


def lasting_summary(work_out: Summary[T]) -> Summary[T]:
    """A summary that no other module's text bears on, so it holds until its own module is edited."""
    _LASTING.add(remembered := summary(work_out))
    return remembered


@lasting_summary
def import_words(project: Project, module: Module) -> set[str]:
    """At least the words of every import statement. A module is not parsed for this."""
    if not module.is_indexed:
        return module.import_words
    statements = module.index.imports
    names = [getattr(statement, "module", None) or "" for statement in statements]
    return set(".".join(names + [alias.name for s in statements for alias in s.names]).split("."))


@lasting_summary
def imported_paths(project: Project, module: Module) -> list[Path]:
    return list(dict.fromkeys(project._imported_paths(module, module.index.imports if module.parses else [])))


@lasting_summary
def read_names(project: Project, module: Module) -> dict[str, bool]:
    """The names that a module reads, and whether its own top level binds each."""
    return {name: name in module.index.top.bindings for name in module.index.reads} if module.parses else {}


@lasting_summary
def defined_names(project: Project, module: Module) -> list[str]:
    """Its top-level functions and classes."""
    return [s.name for s in (module.tree.body if module.parses else ()) if hasattr(s, "decorator_list")]  # type: ignore[attr-defined]


@lasting_summary
def taken_names(project: Project, module: Module) -> list[tuple[Path | None, list[str]]]:
    """The source and the names of each `from ... import ...`."""
    return [
        (project.find(module, node.module or "", node.level), [alias.name for alias in node.names])
        for node in (module.index.imports if module.parses else ())
        if isinstance(node, ast.ImportFrom)
    ]


@lasting_summary
def alias_names(project: Project, module: Module) -> set[str]:
    """The names that may stand for something of another module, and `*` if any may."""
    return module.index.aliases if module.parses else set()
