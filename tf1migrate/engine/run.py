"""Migrate paths, and write the result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.groups import joined
from tf1migrate.core.options import Options
from tf1migrate.core.result import FileResult, Result, merged
from tf1migrate.engine.intake import Intake
from tf1migrate.engine.outcome import Outcome
from tf1migrate.engine.stages import STAGES
from tf1migrate.engine.suppression import Suppressions
from tf1migrate.engine.workspace import Decide, Workspace
from tf1migrate.source import git
from tf1migrate.source.discovery import Tree, discover, is_side_file, real_path, shown
from tf1migrate.source.limits import room_to_recurse
from tf1migrate.source.reading import Files, read
from tf1migrate.source.writing import replace_files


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

    with room_to_recurse():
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


def write(result: Result) -> None:
    """Replace the changed files. Those that cannot be written count as unchanged, and give an error."""
    changed = {file.path: file for file in result.files if file.changed}
    unrestorable = git.unrestorable(changed)
    by_project: dict[Path | None, list[list[FileResult]]] = defaultdict(list)
    for paths in joined([*result.together, *(frozenset([path]) for path in changed)]):
        if group := [changed[path] for path in sorted(paths) if path in changed]:
            by_project[group[0].root].append(group)
    for root in dict.fromkeys([*by_project, *result.scraps]):
        failures = replace_files(by_project[root])
        for files, reason in failures:
            result.errors.append(reason)
            for file in files:
                file.after, file.findings_after, file.changes = file.before, file.findings, []
        for scrap in result.scraps.pop(root) if root in result.scraps and not failures else ():
            with suppress(OSError):
                scrap.unlink()
    result.written = True
    if lost := [path for path in unrestorable if changed[path].changed]:
        names = ", ".join(map(shown, lost[:3])) + (f" and {len(lost) - 3} more" if len(lost) > 3 else "")
        result.warnings.append(f"overwrote files that git cannot restore: {names}")
