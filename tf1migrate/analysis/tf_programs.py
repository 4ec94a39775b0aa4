"""The files of the programs that use TensorFlow. The rules for other libraries edit no others."""

from __future__ import annotations

from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import tensorflow_modules
from tf1migrate.core.imports import SUPPORT


def program_modules(project: Project) -> list[Module]:
    """Those that use it, those that import these, and all that any of them import.

    Chosen in the original, where every program still shows that it uses TensorFlow.
    """

    def find(original: Project) -> list[Path]:
        users = original.closure(tensorflow_modules(original), original.importers)
        loaded = original.closure(users, original.imports)
        return sorted(module.path for module in loaded if module.parses and module.folder.name != SUPPORT)

    return [project.modules[path] for path in project.original_fact(program_modules, find)]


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
    return project.fact(program_origins, lambda: Origins(project, program_modules(project)))
