"""Migrate paths."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.options import Options
from tf1migrate.core.result import FileResult, Result
from tf1migrate.engine.stages import STAGES
from tf1migrate.engine.workspace import Workspace
from tf1migrate.source.document import load


def migrate(paths: Sequence[Path], options: Options) -> Result:
    """Work out the migration. Nothing is written."""
    result = Result()
    for path in paths:
        path = path.resolve()
        documents = [load(found) for found in (sorted(path.rglob("*.py")) if path.is_dir() else [path])]
        modules = [Module(document.path, document.text) for document in documents]
        root = path if path.is_dir() else path.parent
        workspace = Workspace(Project(root, modules, frozenset(m.path for m in modules)), options)
        for stage in STAGES:
            workspace.run(stage)
        for document in documents:
            findings = [f for f in workspace.findings if f.location.path == document.path]
            after = document.encode(workspace.project.modules[document.path].text)
            result.files.append(FileResult(document.path, document.data, after, findings, findings))
    return result


def write(result: Result) -> None:
    for file in result.files:
        if file.changed:
            file.path.write_bytes(file.after)
    result.written = True
