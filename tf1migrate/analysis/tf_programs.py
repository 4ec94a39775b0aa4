"""The files of the programs that use TensorFlow. The rules for other libraries edit no others."""

from __future__ import annotations

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import tensorflow_modules
from tf1migrate.core.imports import SUPPORT


def program_modules(project: Project) -> list[Module]:
    """Those that use it, those that import these, and all that any of them import."""

    def find() -> list[Module]:
        users = project.closure(tensorflow_modules(project), project.importers)
        found = (m for m in project.closure(users, project.imports) if m.parses and m.folder.name != SUPPORT)
        return sorted(found, key=lambda module: module.path)

    return project.fact(program_modules, find)


def program_groups(project: Project) -> list[list[Module]]:
    """The same files, in groups that imports link."""
    modules = program_modules(project)
    left, groups = set(modules), []

    def neighbours(module: Module) -> list[Module]:
        return [other for other in (*project.imports(module), *project.importers(module)) if other in left]

    for module in modules:
        if module in left:
            groups.append(project.closure([module], neighbours))
            left.difference_update(groups[-1])
    return groups


def program_origins(project: Project) -> Origins:
    paths = [module.path for module in program_modules(project.original)]
    return project.fact(program_origins, lambda: Origins(project, [project.modules[path] for path in paths]))
