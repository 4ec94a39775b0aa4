"""Step a project from one version to the next, holding the trees of only one. Every process does the same."""

from __future__ import annotations

import gc
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.source.limits import MAX_DEPTH

_FRAMES_PER_LEVEL = 12
_WORTH_COLLECTING = 300_000  # characters of source, which make about 10 MB of trees
_DRAFTS: WeakKeyDictionary[Project, dict[Path, Module]] = WeakKeyDictionary()


@contextmanager
def roomy() -> Iterator[None]:
    """Let rules recurse down to the nesting limit, and keep the collector from going over trees again."""
    limit, thresholds = sys.getrecursionlimit(), gc.get_threshold()
    sys.setrecursionlimit(max(limit, MAX_DEPTH * _FRAMES_PER_LEVEL))
    gc.set_threshold(100_000, 50, 100)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        gc.set_threshold(*thresholds)


def set_parses(project: Project, verdicts: Mapping[Path, bool]) -> None:
    for path, parses in verdicts.items():
        project.modules[path].parses = parses


def draft(project: Project, path: Path, text: str) -> Module:
    """A module for a new text. If that text is taken, so is the tree that its check has built."""
    module = _DRAFTS.setdefault(project, {})[path] = Module(path, text)
    return module


def release(project: Project, paths: Collection[Path]) -> None:
    """Free the trees of files that are about to change, before their new texts are parsed."""
    project.forget_facts()
    project.original.forget_facts()
    freed = 0
    for module in map(project.modules.__getitem__, paths):
        for cached in ("index", "lines", "line_starts"):
            module.__dict__.pop(cached, None)
        freed += len(module.text) if module.__dict__.pop("tree", None) else 0
    if freed > _WORTH_COLLECTING:
        gc.collect()  # nodes know their parents, so only the collector can free them


def advanced(project: Project, changed: Mapping[Path, str], side_files: dict[Path, str]) -> Project:
    drafts = _DRAFTS.pop(project, {})
    modules = []
    for path, text in changed.items():
        module = drafts.get(path)
        modules.append(module if module and module.text == text else Module(path, text))
        modules[-1].parses = True  # it has been checked
    project = project.with_modules(modules)
    project.side_files = side_files
    return project
