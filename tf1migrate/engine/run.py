"""Migrate paths, and write the result."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.collector import collecting_seldom
from tf1migrate.core.options import Options
from tf1migrate.core.result import Result, merged
from tf1migrate.engine.intake import Intake
from tf1migrate.engine.outcome import Outcome
from tf1migrate.engine.stages import STAGES
from tf1migrate.engine.suppression import Suppressions
from tf1migrate.engine.workspace import Decide, Workspace
from tf1migrate.source.discovery import Tree, discover, real_path
from tf1migrate.source.limits import room_to_recurse
from tf1migrate.source.reading import Files, read
from tf1migrate.source.side_files import is_side_file


def migrate(
    paths: Sequence[Path],
    options: Options,
    *,
    decide: Decide | None = None,
    progress: Callable[[int, int], None] | None = None,
    overrides: Mapping[Path, bytes] | None = None,
) -> Result:
    """Work out the migration. Nothing is written.

    `decide` is asked about each plan that edits a file. `progress` is told the steps done and their
    total. `overrides` gives the content of files, which need not exist, in place of what is on disk.
    """
    overrides = {real_path(path): data for path, data in (overrides or {}).items()}
    trees = discover(paths, options.exclude, overrides)
    done, total = 0, sum(len(tree.chosen) for tree in trees) * len(STAGES)

    def step(tree: Tree) -> None:
        nonlocal done
        done += len(tree.chosen)
        if progress:
            progress(done, total)

    with room_to_recurse(), collecting_seldom():
        return merged(
            [_migrate(tree, read(tree, overrides), options, decide, partial(step, tree)) for tree in trees]
        )


def _migrate(
    tree: Tree, files: Files, options: Options, decide: Decide | None, step: Callable[[], None]
) -> Result:
    workspace = Workspace(_project(tree, files), files.documents, options, decide)
    Intake(tree, files, workspace).run()
    for stage in STAGES if tree.chosen else ():
        workspace.run(stage)
        step()
    return Outcome(tree, workspace, files).result()


def _project(tree: Tree, files: Files) -> Project:
    texts = {path: document.text for path, document in files.documents.items()}
    side_files = {path: text for path, text in texts.items() if is_side_file(path)}
    writable = frozenset(
        path
        for path in tree.chosen & texts.keys() - tree.links
        if not Suppressions(texts[path], path not in side_files).whole_file
    )
    project = Project(
        tree.root, [Module(p, text) for p, text in texts.items() if p not in side_files], writable
    )
    project.side_files = side_files
    return project


def write(result: Result, backs_up: bool = True) -> None:
    """Replace the changed files. Those that cannot be written count as unchanged, and give an error."""
    from tf1migrate.source.saving import save

    save(result, backs_up)
