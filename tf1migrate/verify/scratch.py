"""Copies of a project, in which its code may do as it likes."""

from __future__ import annotations

import copy
import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from tf1migrate.verify.outcome import VerifyError

LARGE_FILE_BYTES = 100 << 20
_MAX_STATE_BYTES = 1 << 20
MAX_TREE_BYTES = 2 << 30
_SKIPPED = {".git", ".hg", ".svn", ".tox", "__pycache__", "node_modules"}


class Tree:
    """The files of a project, less version control and environments."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, Path | bytes] = {}  # where each is, or what it holds
        self.folders: list[str] = []
        self.large: set[str] = set()
        total = 0
        for path, status in _walk(root, frozenset({root.resolve()})):
            name = path.relative_to(root).as_posix()
            if stat.S_ISDIR(status.st_mode):
                self.folders.append(name)
                continue
            self.files[name] = path
            if status.st_size > LARGE_FILE_BYTES:
                self.large.add(name)
            else:
                total += status.st_size
            if total > MAX_TREE_BYTES:
                raise VerifyError(f"{root} holds over 2 GiB, too much to copy; name the folder of the code")

    def changed(
        self, files: Mapping[str, Path | bytes], folders: Iterable[str], removed: Iterable[str]
    ) -> Tree:
        tree, gone = copy.copy(self), set(removed)
        tree.files = {name: file for name, file in self.files.items() if name not in gone} | dict(files)
        tree.folders = [*self.folders, *folders]
        tree.large = self.large - files.keys()
        return tree

    @cached_property
    def sources(self) -> dict[str, bytes]:
        return {name: _read(file) for name, file in self.files.items() if name.endswith(".py")}

    @cached_property
    def digest(self) -> str:
        """Of the Python files, whatever their line ends."""
        lines = [(name, source.splitlines()) for name, source in self.sources.items()]
        return hashlib.sha256(repr(lines).encode()).hexdigest()

    def mentions(self, pattern: str) -> bool:
        return any(re.search(pattern.encode(), source) for source in self.sources.values())


class Copy:
    """Links are copied as files, so that nothing can be written through them."""

    def __init__(
        self, tree: Tree, root: Path, links_large: bool = False, origins: Iterable[str] = ()
    ) -> None:
        """`links_large` is for where no write can pass a link. `origins` are the project's earlier places."""
        self.tree = tree
        self.root = root
        self._links_large = links_large
        self._origins = [os.fsencode(origin) + b"/" for origin in origins if origin]
        self._stamps: dict[str, tuple[int, int]] = {}
        self.reset()

    def reset(self) -> None:
        """Undo whatever was written here."""
        folders = set(self.tree.folders)
        for name in self.written():
            (self.root / name).unlink()
        for folder, children, _ in os.walk(self.root):
            for child in children:
                path = Path(folder, child)
                if path.is_symlink():
                    path.unlink()
                elif path.relative_to(self.root).as_posix() not in folders:
                    shutil.rmtree(path)
        for name in ("", *self.tree.folders):
            (self.root / name).mkdir(parents=True, exist_ok=True)
        for name, file in self.tree.files.items():
            target = self.root / name
            if not target.exists():
                self._place(file, target, self._links_large and name in self.tree.large)
                self._stamps[name] = _stamp(target)

    def _place(self, file: Path | bytes, target: Path, as_link: bool) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(file, bytes):
            target.write_bytes(file)
        elif as_link:
            target.symlink_to(file.resolve())
            return
        else:
            shutil.copy2(file, target)
            target.chmod(target.stat().st_mode | stat.S_IWUSR)
        # A Saver notes absolute paths in its `checkpoint` file, and deletes by them.
        if target.name == "checkpoint" and target.stat().st_size < _MAX_STATE_BYTES:
            state = target.read_bytes()
            for origin in self._origins:
                state = state.replace(b'"' + origin, b'"' + os.fsencode(self.root) + b"/")
            target.write_bytes(state)

    def removed(self) -> list[str]:
        return sorted(name for name in self.tree.files if not os.path.lexists(self.root / name))

    def written(self) -> list[str]:
        """The files that are new or changed."""
        paths = (Path(folder, name) for folder, _, names in os.walk(self.root) for name in names)
        stamps = {path.relative_to(self.root).as_posix(): _stamp(path) for path in paths}
        return sorted(name for name, stamp in stamps.items() if self._stamps.get(name) != stamp)


def _read(file: Path | bytes) -> bytes:
    return file if isinstance(file, bytes) else file.read_bytes()


def _stamp(path: Path) -> tuple[int, int]:
    status = path.lstat()
    return status.st_size, status.st_mtime_ns


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[tuple[Path, os.stat_result]]:
    for path in sorted(folder.iterdir()):
        if path.name in _SKIPPED:
            continue
        if path.is_file():
            yield path, path.stat()
        elif path.is_dir() and not _is_environment(path):
            real = path.resolve()
            if not any(seen.is_relative_to(real) for seen in above):  # A link to a parent never ends.
                yield path, path.stat()
                yield from _walk(path, above | {real})


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
