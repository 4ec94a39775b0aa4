"""The modules of a project, and who imports whom."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, wraps
from pathlib import Path
from typing import Any, TypeVar

from tf1migrate.analysis.module import Module

T = TypeVar("T")

_LARGE = 300_000  # characters
_TENSORFLOW = re.compile("tensorflow")
_LASTING: set[str] = set()
_LOCAL: set[str] = set()
_UNKNOWN: Any = object()


class Project:
    """One version of every file. Modules are parsed only when something asks for their tree."""

    def __init__(self, root: Path, modules: Iterable[Module], writable: frozenset[Path]) -> None:
        self.root = root
        self.modules = {module.path: module for module in modules}
        self.writable = writable
        self.side_files: dict[Path, str] = {}  # requirements.txt and the like; plans may edit them too
        self._found: dict[tuple[str, str, int], Path | None] = {}
        self._located: dict[tuple[Path, str], Path | None] = {}
        self._imports: dict[Path, list[Module]] = {}
        self._importers: dict[Module, list[Module]] = {}
        self._facts: dict[Hashable, Any] = {}
        self.local_facts: dict[Module, dict[Hashable, Any]] = {}
        self.summaries: dict[tuple[str, Path], Any] = {}  # see spread.py, as for `runner`
        self.runner: Callable[..., list[Any]] | None = None
        self._layout = self  # resolves imports for every later version, which has no other files
        self.original = self  # before any stage edited it

    def with_modules(self, changed: Iterable[Module], kept: Iterable[Module] | None = None) -> Project:
        """The next version. With `kept`, it has no other modules than those and the changed ones."""
        fresh = {module.path: module for module in changed}
        project = Project(self.root, self.modules.values() if kept is None else kept, self.writable)
        project.modules |= fresh
        stale = self._with_borrowers(set(fresh), project.modules)
        for path, module in project.modules.items():
            for name in () if path in fresh else _LASTING if path in stale else _LASTING | _LOCAL:
                if (found := self.summaries.get((name, path), _UNKNOWN)) is not _UNKNOWN:
                    project.summaries[name, path] = found
            if module in self.local_facts and path not in stale:
                project.local_facts[module] = dict(self.local_facts[module])
        project._layout = self._layout
        project.side_files = self.side_files
        project.original = self.original
        return project

    def _with_borrowers(self, paths: set[Path], among: Iterable[Path]) -> set[Path]:
        """These files, and all in which a name may get its meaning from them, as `tf` may from a star."""
        stale = list(paths)
        borrowers: dict[Path | None, list[Path]] = defaultdict(list)
        for path in among:
            taken = self.summaries.get((taken_names.__qualname__, path))
            stale += [path] if taken is None else []  # not worth a parse to find out
            for source, _ in taken or ():
                borrowers[source].append(path)
        for lender in stale:
            stale += borrowers.pop(lender, ())
        return set(stale)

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

    def mentioning(self, pattern: re.Pattern[str]) -> list[Module]:
        """The modules whose text matches, and that parse: the cheap first test of every stage."""
        return [module for module in self.modules.values() if module.matches(pattern) and module.parses]

    def find(self, importer: Module, name: str, level: int = 0) -> Path | None:
        """The file, or the folder of a package without `__init__.py`, that an import names."""
        return self._layout._find_from(importer.folder, name, level)

    def submodule(self, package: Path, name: str) -> Path | None:
        key, layout = (package, name), self._layout
        if key not in layout._located:
            folder = package.parent if package.name == "__init__.py" else package
            layout._located[key] = layout._at(folder / name)
        return layout._located[key]

    def imports(self, module: Module) -> list[Module]:
        """The project's modules that running this one may load, their packages included."""
        if module.path not in self._imports:
            paths = imported_paths(self, module)
            found = (self.modules.get(path) for path in paths if path)
            itself = self.modules.get(module.path)
            self._imports[module.path] = [other for other in found if other and other is not itself]
        return self._imports[module.path]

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
            return sum(len(m.text) for m in self.closure([entry], self.imports) if m.matches(_TENSORFLOW))

        return self.fact((_LARGE, entry), size) > _LARGE

    def imported_by(self, module: Module, statement: ast.Import | ast.ImportFrom) -> list[Module]:
        """The project's modules that one import statement loads."""
        return [self.modules[p] for p in self._imported_paths(module, [statement]) if p in self.modules]

    def _imported_paths(
        self, module: Module, statements: list[ast.Import | ast.ImportFrom]
    ) -> Iterator[Path | None]:
        for node in statements:
            if isinstance(node, ast.Import):
                names, level = [alias.name for alias in node.names], 0
            else:
                names = [f"{node.module or ''}.{alias.name}".strip(".") for alias in node.names]
                level = node.level
                if level:
                    yield self.find(module, "", level)
            for name in names:
                parts = name.split(".")
                yield from (self.find(module, ".".join(parts[:n]), level) for n in range(1, len(parts) + 1))

    def _find_from(self, folder: Path, name: str, level: int) -> Path | None:
        key = (str(folder), name, level)  # equal paths are slow to compare
        if key not in self._found:
            self._found[key] = self._search(folder, name, level)
        return self._found[key]

    def _search(self, folder: Path, name: str, level: int) -> Path | None:
        parts = name.split(".") if name else []
        if level:
            return self._at([folder, *folder.parents][min(level - 1, len(folder.parents))].joinpath(*parts))
        if len(parts) > 1:
            package = self._find_from(folder, ".".join(parts[:-1]), 0)
            return package and self.submodule(package, parts[-1])
        if name in ("tensorflow", "numpy", "absl"):
            return None
        for base in (folder, *folder.parents):
            if found := self.submodule(base, name):
                return found
            if base == self.root.parent:
                break
        # Reached through sys.path or an installed layout: trust the name only if it is unique.
        matches = self._top_level.get(name, [])
        return matches[0] if len(matches) == 1 else None

    def _at(self, stem: Path) -> Path | None:
        for path in (stem / "__init__.py", stem.parent / f"{stem.name}.py"):
            if module := self.modules.get(path):
                return module.path  # tables find the very same object fastest
        return stem if stem in self._folders else None

    @cached_property
    def _folders(self) -> set[Path]:
        folders = {path.parent for path in self.modules}
        folders |= {above for folder in folders for above in folder.parents}
        return folders - set(self.root.parents)

    @cached_property
    def _top_level(self) -> dict[str, list[Path]]:
        names = defaultdict(list)
        for path in self.modules:
            stem = path.parent if path.name == "__init__.py" else path.with_suffix("")
            if path.suffix == ".py" and stem.parent / "__init__.py" not in self.modules:
                names[stem.name].append(path)
        return names

    @cached_property
    def _import_words(self) -> dict[str, list[Module]]:
        words = defaultdict(list)
        for module in self.modules.values():
            for word in import_words(self, module):
                words[word].append(module)
        return words


def summary(work_out: Callable[[Project, Module], T]) -> Callable[[Project, Module], T]:
    """Marks a fact about one module that is plain data, with no syntax node or Module in it."""

    @wraps(work_out)
    def remembered(project: Project, module: Module) -> T:
        if project.modules.get(module.path) is not module:
            return work_out(project, module)
        key = (work_out.__qualname__, module.path)
        found: T = project.summaries.get(key, _UNKNOWN)
        if found is _UNKNOWN:
            found = project.summaries[key] = work_out(project, module)
        return found

    return remembered


def local_summary(work_out: Callable[[Project, Module], T]) -> Callable[[Project, Module], T]:
    """A summary that holds until its module is edited, or one that it imports names from."""
    _LOCAL.add(work_out.__qualname__)
    return summary(work_out)


def lasting_summary(work_out: Callable[[Project, Module], T]) -> Callable[[Project, Module], T]:
    """A summary that no other module's text bears on, so it holds until its own module is edited."""
    _LASTING.add(work_out.__qualname__)
    return summary(work_out)


@lasting_summary
def import_words(project: Project, module: Module) -> set[str]:
    """At least the words of every import statement. A module is not parsed for this."""
    if "index" not in vars(module):
        return module.import_words
    statements = module.index.imports
    names = [getattr(statement, "module", None) or "" for statement in statements]
    return set(".".join(names + [alias.name for s in statements for alias in s.names]).split("."))


@lasting_summary
def imported_paths(project: Project, module: Module) -> list[Path | None]:
    return list(dict.fromkeys(project._imported_paths(module, module.index.imports))) if module.parses else []


@lasting_summary
def read_names(project: Project, module: Module) -> dict[str, bool]:
    """The names that a module reads, and whether its own top level binds each."""
    return {name: name in module.index.top.bindings for name in module.index.reads} if module.parses else {}


@lasting_summary
def taken_names(project: Project, module: Module) -> list[tuple[Path | None, list[str]]]:
    """The source and the names of each `from ... import ...`."""
    return [
        (project.find(module, node.module or "", node.level), [alias.name for alias in node.names])
        for node in (module.index.imports if module.parses else ())
        if isinstance(node, ast.ImportFrom)
    ]
