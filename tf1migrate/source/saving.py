"""Write a result: each project under its lock, and with its old content kept for `undo`."""

from __future__ import annotations

import errno
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tf1migrate.core.groups import joined
from tf1migrate.core.result import FileResult, Result
from tf1migrate.source import backups, git, journal
from tf1migrate.source.discovery import shown
from tf1migrate.source.locking import sole_writer
from tf1migrate.source.state import VARIABLE, state_folder
from tf1migrate.source.writing import Group, is_written, replace_files


def save(result: Result, backs_up: bool) -> None:
    changed = {file.path: file for file in result.files if file.changed}
    by_project: dict[Path, list[Group]] = defaultdict(list)
    for paths in joined([*result.together, *(frozenset([path]) for path in changed)]):
        if group := [changed[path] for path in sorted(paths) if path in changed]:
            by_project[group[0].root or group[0].path.parent].append(group)
    run, written = backups.new_run(), set()
    for root in dict.fromkeys([*by_project, *(root for root, scraps in result.scraps.items() if scraps)]):
        try:
            with sole_writer(root):
                written |= _save_project(result, run, root, by_project[root], backs_up)
        except OSError as error:
            result.errors.append(f"cannot write in {shown(root)}: {error.strerror}")
    for path in changed.keys() - written:
        file = changed[path]
        file.new, file.findings_after, file.changes = file.old, file.findings, []
        result.programs_after = []  # they were judged with this file's change
    result.files = [file for file in result.files if file.changed or not file.is_new]
    result.written = True
    if nested := _nested_repositories(changed[path] for path in written):
        names = ", ".join(map(shown, nested))
        result.warnings.append(f"changed files in submodules, which need commits of their own: {names}")
    if backs_up and written:
        backups.prune(run)


def _save_project(result: Result, run: str, root: Path, groups: Sequence[Group], backs_up: bool) -> set[Path]:
    """Returns the paths that were written."""
    scraps = result.scraps.get(root, [])
    journals = [scrap for scrap in scraps if scrap.suffix == journal.JOURNAL_SUFFIX]
    if not all(path.exists() for path in journals):  # What was read as a run cut off was one under way.
        raise OSError(errno.EBUSY, "another run wrote there during this one; run again")
    errors_before, backup = len(result.errors), None
    if backs_up and groups:
        try:
            backup = backups.save(run, root, groups, [journal.run_of(path) for path in journals])
        except OSError as error:
            groups = _restorable(result, groups, error)
    written, errors = replace_files(groups, run)
    result.errors += errors
    if backup and not written and not any(is_written(file) for group in groups for file in group):
        backups.discard(backup)
    if len(result.errors) == errors_before:
        for scrap in result.scraps.pop(root, ()):
            with suppress(OSError):
                scrap.unlink()
    return written


def _restorable(result: Result, groups: Sequence[Group], error: OSError) -> list[Group]:
    """With no backup, only what git holds may be replaced."""
    cause = f"cannot keep the old content in {state_folder()}: {error.strerror}"
    advice = f"set {VARIABLE} to a folder that can be written"
    lost = git.unrestorable(file.path for group in groups for file in group if not file.is_new)
    if lost:
        names = ", ".join(map(shown, lost[:3])) + (f" and {len(lost) - 3} more" if len(lost) > 3 else "")
        result.errors.append(f"{cause}; left as they were, since git cannot restore them: {names}; {advice}")
    else:
        result.warnings.append(f"{cause}; git can put this run back, but `undo` cannot; {advice}")
    held_back = set(lost)
    return [group for group in groups if held_back.isdisjoint(file.path for file in group)]


def _nested_repositories(files: Iterable[FileResult]) -> list[Path]:
    tree_of = cache(git.work_tree)
    trees = ((tree_of(file.path.parent), file.root and tree_of(file.root)) for file in files)
    return sorted({own for own, outer in trees if own and outer and own != outer})
