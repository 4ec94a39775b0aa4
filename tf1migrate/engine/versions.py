"""Step a project from one version to the next, holding the trees of only one."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from weakref import WeakKeyDictionary

from tf1migrate.analysis.memory import spare_all, sweep
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.nodes import unlink
from tf1migrate.analysis.project import Project

_DRAFTS: WeakKeyDictionary[Project, dict[Path, Module]] = WeakKeyDictionary()


def draft(project: Project, path: Path, text: str) -> Module:
    """A module for a new text. If that text is taken, so is the tree that its check has built."""
    drafts = _DRAFTS.setdefault(project, {})
    if path in drafts:
        free_tree(project, drafts[path])
    drafts[path] = Module(path, text)
    return drafts[path]


def forget_facts(project: Project) -> None:
    """Facts hold syntax nodes, so they must go before any tree does."""
    project.forget_facts()
    project.original.forget_facts()
    sweep()


def free_tree(project: Project, module: Module) -> None:
    project.local_facts.pop(module, None)
    project.original.local_facts.pop(module, None)
    unlink(module.__dict__.get("nodes", []))
    for cached in ("nodes", "outline", "index", "lines"):
        module.__dict__.pop(cached, None)


def advanced(project: Project, changed: Mapping[Path, str], side_files: dict[Path, str]) -> Project:
    forget_facts(project)  # a process that made no edit itself has not yet
    drafts = _DRAFTS.pop(project, {})
    modules = []
    for path, text in changed.items():
        free_tree(project, project.modules[path])
        module = drafts.get(path)
        modules.append(module if module and module.text == text else Module(path, text))
        modules[-1].parses = True  # it has been checked
    later = project.with_modules(modules)
    later.side_files, later.share = side_files, project.share
    spare_all()
    return later
