"""Replace files so that each is wholly old or wholly new, and each group all or none."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tf1migrate.core.result import FileResult
from tf1migrate.source import journal
from tf1migrate.source.discovery import shown

Group = Sequence[FileResult]


def replace_files(groups: Sequence[Group], run: str = "") -> tuple[set[Path], list[str]]:
    """Write the groups of one project. Returns the paths that were written, and why the others were not.

    A support file is a group of its own. It is written before the files that need it, and only for them.
    """
    transaction = _Transaction(run)
    support = [group for group in groups if group[0].is_support]
    users = [group for group in groups if not group[0].is_support]
    try:
        transaction.commit(transaction.prepare(support), transaction.prepare(users))
    finally:
        transaction.tidy(support)
    return transaction.written, [*sorted(transaction.errors), *transaction.torn]


def is_written(file: FileResult) -> bool:
    try:
        return file.path.read_bytes() == file.after
    except OSError:
        return False


def replace_whole(path: Path, data: bytes) -> None:
    """For a file that is no part of a project, such as a report."""
    path = Path(os.path.realpath(path))
    copy = path.with_name(journal.scrap_name(""))
    try:
        copy.write_bytes(data)
        _flushed(copy)
        if path.exists():
            _make_like(path, copy)
        os.replace(copy, path)
    finally:
        copy.unlink(missing_ok=True)


class _Transaction:
    def __init__(self, run: str) -> None:
        self.run = run
        self.scraps: list[Path] = []
        self.folders: list[Path] = []  # made for new files
        self.prepared: dict[Path, Path] = {}
        self.written: set[Path] = set()
        self.users: Sequence[Group] = ()
        self.errors: list[str] = []
        self.torn: list[str] = []

    def prepare(self, groups: Sequence[Group]) -> list[Group]:
        return self.surviving(self.surviving(groups, self.start_copy), self.finish_copy)

    def surviving(self, groups: Sequence[Group], step: Callable[[FileResult], None]) -> list[Group]:
        """The groups for all of whose files the step works."""
        left = []
        for group in groups:
            try:
                for file in group:
                    step(file)
                left.append(group)
            except OSError as error:
                self._fail(group, file, error)
        return left

    def start_copy(self, file: FileResult) -> None:
        """Put the new text beside its file. It takes half as long if all are started before any wait."""
        folder = file.path.parent
        if file.is_support:
            _require_own_folder(folder)
        if file.is_new and not folder.exists():
            _require_writable(folder.parent, "the folder above it")
            self.folders.append(folder)
            folder.mkdir()
        if not file.is_new:
            _require_writable(file.path, "it")
        _require_writable(folder, "its folder")
        self.prepared[file.path] = self._create(folder, [file.after], mode=0o666 if file.is_new else 0o600)

    def finish_copy(self, file: FileResult) -> None:
        """A full disk shows here at the latest, before anything is replaced."""
        copy = _flushed(self.prepared[file.path])
        if not file.is_new:
            _make_like(file.path, copy)

    def commit(self, support: Sequence[Group], groups: Sequence[Group]) -> None:
        """The journal leaves support files out: on their own they change nothing."""
        record = None
        if len(support) + sum(map(len, groups)) > 1 and groups:
            folder = groups[0][0].path.parent
            try:
                chunks = journal.chunks(folder, groups)
                record = _flushed(self._create(folder, chunks, journal.JOURNAL_SUFFIX))
            except OSError as error:
                for group in groups:
                    self._fail(group, group[0], error)
                return
            self.scraps.remove(record)  # an interruption from here on leaves it for the next run
        self.users = groups
        for group in (*support, *groups):
            self._replace(group)
        if record and not self.torn:
            self.scraps.append(record)

    def tidy(self, support: Sequence[Group]) -> None:
        """Take back the support files that were written for nothing, and remove what is temporary."""
        users = (file for group in self.users for file in group if file.needs)
        needed = {path for file in users if is_written(file) for path in file.needs}
        self._undo([file for [file] in support if file.path in self.prepared and file.path not in needed])
        for scrap in self.scraps:
            with suppress(OSError):
                scrap.unlink()
        for folder in self.folders:
            with suppress(OSError):
                folder.rmdir()

    def _replace(self, group: Group) -> None:
        file = group[0]
        try:
            for file in group:
                if lacking := sorted(file.needs - self.written):
                    raise OSError(errno.ENOENT, f"it needs {shown(lacking[0])}")
                is_as_read = not file.path.exists() if file.is_new else file.path.read_bytes() == file.before
                if file.path.is_symlink() or not is_as_read:
                    raise OSError(errno.EBUSY, "it was edited during the run")
            for file in group:
                os.replace(self.prepared[file.path], file.path)
            self.written.update(file.path for file in group)
        except OSError as error:
            self._fail(group, file, error)
            self._undo(group)
        except KeyboardInterrupt:
            self._undo(group)
            raise

    def _undo(self, group: Group) -> None:
        for file in group:
            try:
                if self.prepared[file.path].exists() or file.path.read_bytes() != file.after:
                    continue
                if file.is_new:
                    file.path.unlink()
                else:
                    _make_like(file.path, copy := _flushed(self._create(file.path.parent, [file.before])))
                    os.replace(copy, file.path)
                self.written.discard(file.path)
            except OSError:
                self.torn.append(f"cannot put {shown(file.path)} back; the next run will")

    def _fail(self, group: Group, file: FileResult, error: OSError) -> None:
        others = ", ".join(shown(other.path) for other in group if other is not file)
        also = f"; left as they were, because they change with it: {others}" if others else ""
        self.errors.append(f"cannot write {shown(file.path)}: {error.strerror}{also}")

    def _create(self, folder: Path, chunks: Iterable[bytes], suffix: str = "", mode: int = 0o600) -> Path:
        path = folder / journal.scrap_name(self.run, suffix)
        self.scraps.append(path)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            for chunk in chunks:
                stream.write(chunk)
            stream.flush()
            if hasattr(os, "posix_fadvise"):
                with suppress(OSError):  # only a hint, which makes Linux start on the disk
                    os.posix_fadvise(stream.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return path


def _flushed(path: Path) -> Path:
    with open(path, "r+b", buffering=0) as stream:
        os.fsync(stream.fileno())
    return path


def _make_like(original: Path, copy: Path) -> None:
    """Give a copy the original's owner, mode and extended attributes."""
    import shutil

    wanted, own = os.stat(original), os.stat(copy)
    if (wanted.st_uid, wanted.st_gid) != (own.st_uid, own.st_gid):
        with suppress(OSError):  # only root may give a file away
            os.chown(copy, -1, wanted.st_gid)
            os.chown(copy, wanted.st_uid, -1)
    shutil.copystat(original, copy)
    os.utime(copy)


def _require_writable(path: Path, what: str) -> None:
    """A rename would replace a read-only file, and root could write anywhere: honour the mode anyway."""
    any_writer = path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    if not any_writer or not os.access(path, os.W_OK):
        raise OSError(errno.EACCES, f"{what} is read-only")


def _require_own_folder(folder: Path) -> None:
    advice = "move that away, and run again"
    if folder.is_symlink() or (folder.exists() and not folder.is_dir()):
        kind = "a symbolic link" if folder.is_symlink() else "not a folder"
        raise OSError(errno.ENOTDIR, f"{shown(folder)} is {kind}; {advice}")
    if (module := folder.with_suffix(".py")).exists():
        raise OSError(errno.EEXIST, f"its package would hide {shown(module)}; {advice}")
