"""Replace files so that each is wholly old or wholly new, and each group all or none."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

from tf1migrate.core.result import FileResult
from tf1migrate.source import journal
from tf1migrate.source.discovery import shown

Group = Sequence[FileResult]
Work = Callable[[Group], Any]

_MANY_GROUPS = 64  # most of their time goes in waiting for the disk, so threads are worth starting
_THREADS = 4


def replace_files(groups: Sequence[Group], in_threads: bool = False) -> list[tuple[Group, str]]:
    """Write the groups of one project. Returns those that stay as they were, each with the reason."""
    transaction = _Transaction(_in_threads if in_threads and len(groups) >= _MANY_GROUPS else _in_turn)
    try:
        transaction.commit(list(compress(groups, transaction.for_all(transaction.prepare, groups))))
    finally:
        for scrap in transaction.scraps:
            with suppress(OSError):
                scrap.unlink()
    return sorted(transaction.failed, key=lambda failure: (not failure[0], failure[1]))


class _Transaction:
    def __init__(self, for_all: Callable[[Work, Sequence[Group]], list[Any]]) -> None:
        self.for_all = for_all
        self.scraps: list[Path] = []
        self.prepared: dict[Path, Path] = {}
        self.failed: list[tuple[Group, str]] = []
        self.torn = False

    def prepare(self, group: Group) -> bool:
        """Put each new text beside its file. A full disk shows here, before anything is replaced."""
        for file in group:
            try:
                _require_writable(file.path)
                self.prepared[file.path] = self._copy_with(file.path, file.after)
            except OSError as error:
                self._fail(group, file, error)
                return False
        return True

    def commit(self, groups: Sequence[Group]) -> None:
        if sum(map(len, groups)) <= 1:
            for group in groups:
                self._replace(group)
            return
        folder = groups[0][0].path.parent
        try:
            record = self._create(folder, journal.dumps(folder, groups), journal.JOURNAL_SUFFIX)
        except OSError as error:
            for group in groups:
                self._fail(group, group[0], error)
            return
        self.scraps.remove(record)  # an interruption from here on leaves it for the next run
        self.for_all(self._replace, groups)
        if not self.torn:
            self.scraps.append(record)

    def _replace(self, group: Group) -> None:
        file = group[0]
        try:
            for file in group:
                if file.path.is_symlink() or file.path.read_bytes() != file.before:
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
                if not self.prepared[file.path].exists() and file.path.read_bytes() == file.after:
                    os.replace(self._copy_with(file.path, file.before), file.path)
            except OSError:
                self.torn = True
                self.failed.append(([], f"cannot put {shown(file.path)} back; the next run will"))

    def _fail(self, group: Group, file: FileResult, error: OSError) -> None:
        others = ", ".join(shown(other.path) for other in group if other is not file)
        also = f"; left as they were, because they change with it: {others}" if others else ""
        self.failed.append((group, f"cannot write {shown(file.path)}: {error.strerror}{also}"))

    def _copy_with(self, path: Path, data: bytes) -> Path:
        """A file beside `path` with its owner, mode and extended attributes, and other content."""
        import shutil

        copy = self._create(path.parent, data)
        wanted, own = os.stat(path), os.stat(copy)
        if (wanted.st_uid, wanted.st_gid) != (own.st_uid, own.st_gid):
            with suppress(OSError):  # only root may give a file away
                os.chown(copy, -1, wanted.st_gid)
                os.chown(copy, wanted.st_uid, -1)
        shutil.copystat(path, copy)
        os.utime(copy)
        return copy

    def _create(self, folder: Path, data: bytes, suffix: str = "") -> Path:
        path = folder / f"{journal.SCRAP_PREFIX}{os.urandom(6).hex()}{suffix}"
        self.scraps.append(path)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        return path


def _in_turn(work: Work, groups: Sequence[Group]) -> list[Any]:
    return list(map(work, groups))


def _in_threads(work: Work, groups: Sequence[Group]) -> list[Any]:
    """Sooner done, for more CPU time. If it is interrupted, the groups under way are finished first."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(_THREADS)
    try:
        return list(pool.map(work, groups))
    finally:
        pool.shutdown(cancel_futures=True)


def _require_writable(path: Path) -> None:
    """A rename would replace a read-only file, and root could write anywhere: honour the mode anyway."""
    for target, what in ((path, "it"), (path.parent, "its folder")):
        any_writer = target.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
        if not any_writer or not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, f"{what} is read-only")
