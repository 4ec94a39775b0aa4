"""Put back what the last rewrite changed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from tf1migrate.core.content import Content
from tf1migrate.core.imports import SUPPORT
from tf1migrate.core.result import FileResult
from tf1migrate.source import backups, journal
from tf1migrate.source.backups import Backup, BackupEntry, BackupError
from tf1migrate.source.discovery import discover, shown
from tf1migrate.source.locking import sole_writer
from tf1migrate.source.state import project_key
from tf1migrate.source.writing import replace_files

_IMPORTED = r"\b{}(?:\.(\w+)|\s+import\s*(\([^)]*\)|.*))"
_FROM_SUPPORT = re.compile(_IMPORTED.format(SUPPORT))
_FROM_SIBLING = re.compile(_IMPORTED.format(r"from (?:\.(?=\s))?"))


@dataclass
class Undone:
    restored: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    edited: dict[Path, Path] = field(default_factory=dict)  # each with the backup that holds its old content
    in_use: list[Path] = field(default_factory=list)  # support files that remaining code imports
    errors: list[str] = field(default_factory=list)


def undo(path: Path) -> Undone | None:
    """Undo, under a real path, the last rewrite that changed something there. None if none is kept."""
    undone, pending = Undone(), _last_rewrite(path)
    for backup in pending:
        try:
            with sole_writer(backup.root):
                _undo(backup, path, undone)
        except OSError as error:
            undone.errors.append(f"cannot write in {shown(backup.root)}: {error.strerror}")
    return undone if pending else None


def _last_rewrite(path: Path) -> list[Backup]:
    """Its backups, and those of the interrupted runs that it finished; newest first."""
    found: list[Backup] = []
    resumed: set[str] = set()
    for run, files in groupby(backups.stored(), key=lambda file: file.stem):
        if not found or run in resumed:
            some = [one for one in _loaded(files, path) if any(_is_under(e, path) for e in one.entries)]
            found += some
            resumed.update(run for backup in some for run in backup.resumes)
    return found


def _loaded(files: Iterable[Path], path: Path) -> Iterator[Backup]:
    for file in files:
        try:
            yield backups.load(file)
        except BackupError:
            if file.parent.name in map(project_key, (path, *path.parents)):  # else it is another project's
                raise


def _is_under(entry: BackupEntry, path: Path) -> bool:
    return entry.path.is_relative_to(path)


def _undo(backup: Backup, path: Path, undone: Undone) -> None:
    now = {entry.path: _content(entry.path) for entry in backup.entries}
    digests = {file: content and content.digest for file, content in now.items()}
    groups, made = [], []
    for group in backup.groups:
        is_named = any(_is_under(entry, path) for entry in group)
        files = []
        for entry in group:
            content = now[entry.path]
            if content is None or content.digest != entry.after:
                is_back = content.digest == entry.before if content else entry.before is None
                if is_named and not is_back:
                    undone.edited[entry.path] = backup.file
            elif entry.before is None:
                made.append(entry.path)
            elif is_named:
                files.append(FileResult(entry.path, content, backup.content(entry.before)))
        groups += [files] if files else []
    restored, errors = replace_files(groups)
    undone.restored += sorted(restored)
    undone.errors += errors
    for file in restored:
        undone.edited.pop(file, None)
    tree = discover([backup.root])[0]
    in_use = _in_use(made, tree.files)
    undone.in_use += sorted(file for file in in_use if file.is_relative_to(path))
    for file in sorted(set(made) - in_use):
        _remove(file, undone)
    settled = {*restored, *undone.removed}
    if all(entry.path in settled or digests[entry.path] == entry.before for entry in backup.entries):
        backups.discard(backup.file)
        for scrap in tree.scraps:  # of this run, if it was cut off
            if journal.run_of(scrap) == backup.run:
                scrap.unlink()
    for folder in {entry.path.parent for entry in backup.entries if entry.before is None}:
        with suppress(OSError):  # unless it is empty
            folder.rmdir()


def _content(path: Path) -> Content | None:
    """None unless it is still a plain file, and in its place."""
    if os.path.realpath(path) != str(path) or not path.is_file():
        return None
    return Content(path.read_bytes()).set_aside()


def _in_use(made: list[Path], code: list[Path]) -> set[Path]:
    """The support files that are still imported, by a file that stays or by one another."""
    used: set[Path] = set()
    for folder in {file.parent for file in made}:
        staying = [file for file in folder.glob("*.py") if file not in made]
        users = (file for file in code if file.is_relative_to(folder.parent))
        names = {file.stem for file in staying}.union(*(_imported(file, _FROM_SUPPORT) for file in users))
        pending = [folder / f"{name}.py" for name in names]
        while pending:
            if (file := pending.pop()) not in used and file.is_file():
                used.add(file)
                pending += [folder / f"{name}.py" for name in ("__init__", *_imported(file, _FROM_SIBLING))]
    return used.intersection(made)


def _imported(file: Path, pattern: re.Pattern[str]) -> set[str]:
    """By its text, since a file that was edited need not parse. A name too many only keeps a file."""
    try:
        text = file.read_text("latin-1")
    except OSError:
        return set()
    return {name for found in pattern.findall(text) for name in re.findall(r"\w+", " ".join(found))}


def _remove(file: Path, undone: Undone) -> None:
    try:
        file.unlink()
    except OSError as error:
        undone.errors.append(f"cannot remove {shown(file)}: {error.strerror}")
        return
    undone.removed.append(file)
    cache = file.with_name("__pycache__")
    with suppress(OSError):
        for compiled in cache.glob(f"{file.stem}.*.pyc"):
            compiled.unlink()
        cache.rmdir()
