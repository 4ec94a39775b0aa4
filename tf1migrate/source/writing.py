"""Replace files so that each is wholly old or wholly new, and each group all or none."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tf1migrate.core.result import FileResult
from tf1migrate.source import journal
from tf1migrate.source.discovery import shown

Group = Sequence[FileResult]


def replace_files(groups: Sequence[Group]) -> list[tuple[Group, str]]:
    """Write the groups of one project. Returns those that stay as they were, each with the reason."""
    transaction = _Transaction()
    try:
        written = transaction.surviving(groups, transaction.start_copy)
        transaction.commit(transaction.surviving(written, transaction.finish_copy))
    finally:
        for scrap in transaction.scraps:
            with suppress(OSError):
                scrap.unlink()
    return sorted(transaction.failed, key=lambda failure: (not failure[0], failure[1]))


class _Transaction:
    def __init__(self) -> None:
        self.scraps: list[Path] = []
        self.prepared: dict[Path, Path] = {}
        self.failed: list[tuple[Group, str]] = []
        self.torn = False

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
        if file.is_new:
            file.path.parent.mkdir(exist_ok=True)
            self.prepared[file.path] = self._create(file.path.parent, file.after, mode=0o666)
            return
        _require_writable(file.path)
        self.prepared[file.path] = self._create(file.path.parent, file.after)

    def finish_copy(self, file: FileResult) -> None:
        """A full disk shows here at the latest, before anything is replaced."""
        copy = _flushed(self.prepared[file.path])
        if not file.is_new:
            _make_like(file.path, copy)

    def commit(self, groups: Sequence[Group]) -> None:
        if sum(map(len, groups)) <= 1:
            for group in groups:
                self._replace(group)
            return
        folder = groups[0][0].path.parent
        try:
            record = _flushed(self._create(folder, journal.dumps(folder, groups), journal.JOURNAL_SUFFIX))
        except OSError as error:
            for group in groups:
                self._fail(group, group[0], error)
            return
        self.scraps.remove(record)  # an interruption from here on leaves it for the next run
        for group in groups:
            self._replace(group)
        if not self.torn:
            self.scraps.append(record)

    def _replace(self, group: Group) -> None:
        file = group[0]
        try:
            for file in group:
                is_as_read = not file.path.exists() if file.is_new else file.path.read_bytes() == file.before
                if file.path.is_symlink() or not is_as_read:
                    raise OSError(errno.EBUSY, "it was edited during the run")
            for file in group:
                os.replace(self.prepared[file.path], file.path)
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
                    _make_like(file.path, copy := _flushed(self._create(file.path.parent, file.before)))
                    os.replace(copy, file.path)
            except OSError:
                self.torn = True
                self.failed.append(([], f"cannot put {shown(file.path)} back; the next run will"))

    def _fail(self, group: Group, file: FileResult, error: OSError) -> None:
        others = ", ".join(shown(other.path) for other in group if other is not file)
        also = f"; left as they were, because they change with it: {others}" if others else ""
        self.failed.append((group, f"cannot write {shown(file.path)}: {error.strerror}{also}"))

    def _create(self, folder: Path, data: bytes, suffix: str = "", mode: int = 0o600) -> Path:
        path = folder / f"{journal.SCRAP_PREFIX}{os.urandom(6).hex()}{suffix}"
        self.scraps.append(path)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            stream.write(data)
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


def _require_writable(path: Path) -> None:
    """A rename would replace a read-only file, and root could write anywhere: honour the mode anyway."""
    for target, what in ((path, "it"), (path.parent, "its folder")):
        any_writer = target.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
        if not any_writer or not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, f"{what} is read-only")
