"""Where a file's `tf1_support` goes, so that it imports however the file is started.

The package goes in a folder that is on `sys.path` whenever the file is loaded. For a package that is
installed or copied on its own, it goes inside that package.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.modes import is_entry_point
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.project import Project, of_original
from tf1migrate.core.imports import SUPPORT

_PACKAGING = ("setup.py", "setup.cfg", "pyproject.toml")

Import = ast.Import | ast.ImportFrom


class SupportHome(NamedTuple):
    folders: frozenset[Path]  # each gets a copy
    package: str | None  # what the file imports from; None if that depends on `__package__`


@of_original
def support_home(project: Project, module: Module) -> SupportHome:
    package = _top_package(project, module)
    on_top = [s for s in module.tree.body if isinstance(s, ast.Import | ast.ImportFrom)]
    starts = [] if _changes_path(project, module) else list(_starts(project, module, on_top))
    for folder in sorted(start.parent for start in starts if start.name == "__init__.py"):
        if folder != project.root and _stands_alone(project, folder):
            return SupportHome(frozenset([folder]), f"{folder.name}.{SUPPORT}")
    roots = _roots(project, module, package, set(map(_root_of, starts)))
    if package and package.parent in roots and _stands_alone(project, package):
        if len(roots) > 1:
            return SupportHome(frozenset([module.folder]), None)
        levels = len(module.path.relative_to(package).parts)
        return SupportHome(frozenset([package]), "." * levels + SUPPORT)
    inside = frozenset(root for root in roots if root.is_relative_to(project.root))
    return SupportHome(inside or frozenset([module.folder]), SUPPORT)


def _roots(project: Project, module: Module, package: Path | None, own: set[Path]) -> set[Path]:
    """Folders of which one is surely on `sys.path`. `own` are those that its own imports go through."""
    as_member = _package_roots(project, package) if package else set()
    if package and any(getattr(statement, "level", 0) for statement in module.index.imports):
        return as_member
    roots = set()
    if is_entry_point(project, module):
        roots = {module.folder, *(root for root in as_member if root.is_relative_to(project.root))}
    for importer in project.importers(module):
        for statement in importer.index.imports:
            if module in project.imported_by(importer, statement):
                starts = _starts(project, importer, [statement])
                roots |= {root for root in map(_root_of, starts) if root in module.path.parents} or as_member
    if certain := own & roots:
        return {min(certain)}
    return roots | own or as_member or {module.folder}


def _package_roots(project: Project, package: Path) -> set[Path]:
    """The folders from which a package is imported: the one above it, unless imports say otherwise."""

    def find() -> set[Path]:
        users = project.importers(project.modules[package / "__init__.py"])
        starts = (start for user in users for start in _starts(project, user, user.index.imports))
        above = (s for s in starts if package.is_relative_to(s.parent if s.name == "__init__.py" else s))
        return set(map(_root_of, above)) or {package.parent}

    return project.fact((_package_roots, package), find)


def _starts(project: Project, module: Module, statements: Iterable[Import]) -> Iterator[Path]:
    """What the first word of each absolute import is, where that is the project's."""
    for statement in statements:
        if isinstance(statement, ast.Import):
            names = [alias.name for alias in statement.names]
        else:
            names = [] if statement.level else [statement.module or ""]
        for word in (name.partition(".")[0] for name in names):
            if word not in sys.stdlib_module_names and (path := project.find(module, word)):
                yield path


def _root_of(start: Path) -> Path:
    return start.parent.parent if start.name == "__init__.py" else start.parent


def _top_package(project: Project, module: Module) -> Path | None:
    """Many a folder of scripts has an `__init__.py`, and is no package for that."""
    package = None
    reach = max((getattr(statement, "level", 0) for statement in module.index.imports), default=0)
    for level, folder in enumerate(module.path.parents, 1):
        init = project.modules.get(folder / "__init__.py")
        if init is None:
            break
        if level > reach and _is_on_path(project, folder) and (package or not project.importers(init)):
            break
        package = folder
    return package


def _is_on_path(project: Project, folder: Path) -> bool:
    """Whether a script in a folder imports its neighbours by their own names."""

    def find() -> bool:
        inside = (module for module in project.modules.values() if module.folder == folder)
        scripts = (module for module in inside if is_entry_point(project, module))
        starts = (start for script in scripts for start in _starts(project, script, script.index.imports))
        return folder in map(_root_of, starts)

    return project.fact((_is_on_path, folder), find)


def _stands_alone(project: Project, package: Path) -> bool:
    """Whether a package may be used without the folder around it."""
    above = [package.parent, *[package.parent.parent] * (package.parent.name == "src")]
    packaging = (folder / name for folder in above for name in _PACKAGING)
    if any(path in project.modules or path in project.side_files for path in packaging):
        return True
    users = project.importers(project.modules[package / "__init__.py"])
    return project.fact((_stands_alone, package), lambda: all(package in user.path.parents for user in users))


def _changes_path(project: Project, module: Module) -> bool:
    """If so, its imports may work only further down than where ours goes."""
    names = names_of(project, module)
    return any(names.resolve(node) == "sys.path" for node in module.index.attributes.get("path", ()))
