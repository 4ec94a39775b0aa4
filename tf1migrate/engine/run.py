"""Migrate paths, and write the result."""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.memory import collected_by_hand
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.share import ALONE, Share
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import is_debugging
from tf1migrate.core.options import Options
from tf1migrate.core.result import FileResult, Result
from tf1migrate.engine.intake import Intake
from tf1migrate.engine.outcome import Finished, Outcome
from tf1migrate.engine.stack import with_deep_stack
from tf1migrate.engine.stages import STAGES
from tf1migrate.engine.suppression import Suppressions
from tf1migrate.engine.workspace import Decide, Workspace
from tf1migrate.source import git
from tf1migrate.source.discovery import Tree, discover, is_side_file, real_path, shown
from tf1migrate.source.document import Unreadable
from tf1migrate.source.reading import Files, read
from tf1migrate.source.writing import replace_files

CHARACTERS_PER_WORKER = 150_000  # with less to do, starting a process costs more than it saves
_MOST_WORKERS = 8  # each has all the text, and its own trees of the files that many programs load
_ATTEMPTS = 5  # with workers that die; after that, the run goes on without any


class _Done(NamedTuple):
    files: list[Finished]  # only those that its process owns
    together: set[frozenset[Path]]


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
    result = Result()
    done, total = 0, sum(len(tree.chosen) for tree in trees) * len(STAGES)

    def step(tree: Tree) -> None:
        nonlocal done
        done += len(tree.chosen)
        if progress:
            progress(min(done, total), total)

    for tree in trees:
        files = read(tree, overrides)
        with collected_by_hand():
            shares = None if decide else in_parallel(tree, files, options, partial(step, tree))
            shares = shares or [migrate_share(tree, files, options, ALONE, partial(step, tree), decide)]
        done_files = (finished.result(files, tree.root) for share in shares for finished in share.files)
        told = (file for file in done_files if file.changed or file.findings or not is_side_file(file.path))
        result.files += sorted(told, key=lambda file: file.path)
        result.together += joined([*shares[0].together, *files.undone])
        result.errors += files.errors
        result.scraps[tree.root] = files.scraps
    return result


def migrate_share(
    tree: Tree,
    files: Files,
    options: Options,
    share: Share,
    step: Callable[[], None],
    decide: Decide | None = None,
) -> _Done:
    workspace = Workspace(_project(tree, files, share), files.documents, options, decide)

    def run() -> list[Finished]:
        Intake(tree, files, workspace).run()
        for stage in STAGES if tree.chosen else ():
            workspace.run(stage)
            step()
        return Outcome(workspace, files).results(tree.chosen)

    return _Done(with_deep_stack(run), workspace.together)


def in_parallel(tree: Tree, files: Files, options: Options, step: Callable[[], None]) -> list[_Done] | None:
    """The result of each worker; None if the work is better done in this process."""
    texts = {path: document.text for path, document in files.documents.items()}
    work = sum(len(text) for path, text in texts.items() if path in tree.chosen and "tensorflow" in text)
    size = min(options.jobs, work // CHARACTERS_PER_WORKER, _MOST_WORKERS)
    # A fork copies any lock that another thread holds.
    if size < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
        return None
    from tf1migrate.engine.crew import Crew, CrewFailed

    weights = {path: (len(text), text.count("tf.")) for path, text in texts.items()}  # to parse, and to edit
    suspects = set()
    for _ in range(_ATTEMPTS):
        try:
            return Crew(weights, size).run(
                lambda member: migrate_share(tree, files, options, member, member.report_step), step
            )
        except CrewFailed as error:
            if error.path is None:
                if is_debugging():
                    raise
                break
            if error.path in suspects:
                del files.documents[error.path]
                files.unreadable[error.path] = Unreadable("each process that worked on it died; exclude it")
            suspects.add(error.path)
    return None


def _project(tree: Tree, files: Files, share: Share) -> Project:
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
    project.side_files, project.share = side_files, share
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
