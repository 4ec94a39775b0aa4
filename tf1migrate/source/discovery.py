"""Find the projects that paths belong to, the files to read in each, and those that may be written."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from tf1migrate.core.imports import SUPPORT
from tf1migrate.source import git, patterns, side_files
from tf1migrate.source.journal import SCRAP_PREFIX
from tf1migrate.source.limits import MAX_SOURCE_BYTES

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_CODE_SUFFIXES = (".py", ".pyw", ".ipynb")
_FOREIGN_FOLDERS = {
    *(".git", ".hg", ".svn", ".tox", ".nox", ".eggs", ".ipynb_checkpoints"),
    *("__pycache__", "__pypackages__", "node_modules", "site-packages", "dist-packages"),
}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}

_IgnoreFiles = tuple[tuple[str, "GitIgnoreSpec"], ...]  # innermost first, each with its folder


@dataclass
class Tree:
    """The files of one project."""

    root: Path
    files: list[Path] = field(default_factory=list)  # all of them are read
    chosen: set[Path] = field(default_factory=set)  # what PATH names, less exclusions
    excluded: set[Path] = field(default_factory=set)
    named: set[Path] = field(default_factory=set)  # given as a file, not found in a folder
    links: set[Path] = field(default_factory=set)  # to files outside the project: read, never written
    scraps: list[Path] = field(default_factory=list)  # left by a run that was cut off
    errors: list[str] = field(default_factory=list)


def real_path(path: Path) -> Path:
    """Absolute and free of links, except that a link to a file outside its own project stays a link."""
    target = Path(os.path.realpath(path))
    folder = Path(os.path.realpath(path.parent))
    leaves = os.path.isfile(target) and not target.is_relative_to(git.work_tree(folder) or folder)
    return folder / path.name if leaves else target


def discover(
    paths: Sequence[Path], exclude: Sequence[str] = (), virtual: Collection[Path] = ()
) -> list[Tree]:
    """`virtual` files need not exist: their content comes from elsewhere."""
    given: dict[Path, list[Path]] = {}
    for path in dict.fromkeys(map(real_path, paths)):
        folder = path if os.path.isdir(path) else path.parent
        given.setdefault(git.work_tree(folder) or folder, []).append(path)
    outermost: dict[Path, list[Path]] = {}
    for root in sorted(given):
        outer = next((above for above in root.parents if above in outermost), root)
        outermost.setdefault(outer, []).extend(given[root])
    return [_Search(root, some).run(exclude, virtual) for root, some in outermost.items()]


class _Search:
    def __init__(self, root: Path, paths: list[Path]) -> None:
        self.tree = Tree(root)
        self.paths = paths
        self.folders = [path for path in paths if os.path.isdir(path)]
        self.found: set[Path] = set()
        self.visited: set[str] = set()
        self.tracked = cache(git.tracked)

    def run(self, exclude: Sequence[str], virtual: Collection[Path]) -> Tree:
        tree = self.tree
        for path in self.paths:
            if path in virtual or (path not in self.folders and self._is_plain_file(path)):
                tree.named.add(path)
        if tree.named or self.folders:
            for folder in (tree.root, *sorted(self.folders)):  # a folder that is named is never ignored
                self._walk(str(folder))
        tree.links |= {path for path in tree.named if os.path.islink(path) and path not in virtual}
        self._follow_includes()
        tree.files = sorted(self.found | tree.named)
        tree.chosen = tree.named | set(filter(self._is_under_path, self.found))
        if exclude:
            bases = {tree.root, Path.cwd(), *self.folders}
            tree.excluded = patterns.excluded(tree.files, exclude, bases)
            tree.chosen -= tree.excluded
        return tree

    def _follow_includes(self) -> None:
        pending = list(filter(side_files.is_list, self.found | self.tree.named))
        while pending:
            path = pending.pop()
            with suppress(OSError), path.open("rb") as stream:
                text = side_files.decoded(stream.read(MAX_SOURCE_BYTES), "replace")
                for _, other, _ in side_files.includes(path, text):
                    is_ours = side_files.is_list(other) and other.is_relative_to(self.tree.root)
                    if is_ours and other not in self.found and other.is_file():
                        self.found.add(other)
                        pending.append(other)

    def _is_under_path(self, path: Path) -> bool:
        return any(path.parts[: len(folder.parts)] == folder.parts for folder in self.folders)

    def _is_plain_file(self, path: Path) -> bool:
        try:
            if stat.S_ISREG(path.stat().st_mode):
                return True
            self.tree.errors.append(f"cannot read {shown(path)}: it is not a regular file")
        except OSError as error:
            self.tree.errors.append(f"cannot read {shown(path)}: {error.strerror}")
        return False

    def _walk(self, top: str) -> None:
        pending: list[tuple[str, set[str] | None, _IgnoreFiles, bool]] = [(top, None, (), False)]
        while pending:
            folder, by_git, ignore_files, is_hidden = pending.pop()
            if folder in self.visited:
                continue
            try:
                entries = {entry.name: entry for entry in os.scandir(folder)}
                if folder != top and not _ENVIRONMENT_MARKS.isdisjoint(entries):
                    continue
                self.visited.add(folder)
                if ".git" in entries:
                    by_git, ignore_files = git.ignored(Path(folder)), ()
                if by_git is None and ".gitignore" in entries and entries[".gitignore"].is_file():
                    lines = Path(folder, ".gitignore").read_text("utf-8-sig", "surrogateescape").splitlines()
                    ignore_files = ((os.path.join(folder, ""), patterns.compiled(lines)), *ignore_files)
            except OSError as error:
                if self._is_under_path(Path(folder)):
                    self.tree.errors.append(f"cannot read {shown(Path(error.filename))}: {error.strerror}")
                continue
            for name, entry in entries.items():
                if name.startswith(SCRAP_PREFIX) and entry.is_file(follow_symlinks=False):
                    self.tree.scraps.append(Path(entry.path))
                elif by_git and entry.path in by_git:
                    continue
                elif entry.is_dir(follow_symlinks=False):
                    if name == SUPPORT and Path(entry.path) not in self.folders:
                        self.tree.scraps += Path(entry.path).glob(f"{SCRAP_PREFIX}*")
                    elif name not in _FOREIGN_FOLDERS and not _is_ignored(entry.path + "/", ignore_files):
                        hides = (is_hidden or _is_hidden(entry)) and Path(entry.path) not in self.folders
                        if not hides or self._is_tracked(entry):
                            pending.append((entry.path, by_git, ignore_files, hides))
                elif is_hidden and not self._is_tracked(entry):
                    continue
                elif _is_wanted(entry) and not _is_ignored(entry.path, ignore_files):
                    self._add(Path(entry.path), entry.is_symlink())

    def _is_tracked(self, entry: os.DirEntry[str]) -> bool:
        tree = git.work_tree(Path(entry.path).parent)
        return tree is not None and entry.path in self.tracked(tree)

    def _add(self, path: Path, is_link: bool) -> None:
        if is_link:
            if path.resolve().is_relative_to(self.tree.root):
                return  # the walk comes to the file itself
            self.tree.links.add(path)
        self.found.add(path)


def shown(path: Path) -> str:
    """A path as messages give it: relative to the current folder."""
    try:
        return os.path.relpath(path)
    except ValueError:  # on another drive
        return str(path)


def _is_wanted(entry: os.DirEntry[str]) -> bool:
    name = entry.name
    try:
        if name.endswith(_CODE_SUFFIXES):
            return entry.is_file() and not name.startswith("._")  # macOS keeps metadata under such names
        if side_files.has_side_name(entry.path):
            return entry.is_file()
        if "." not in name and entry.is_file():
            with open(entry.path, "rb") as script:
                return bool(re.match(rb"#!.*python", script.readline(200)))
    except OSError:  # a loop of links, or a file that may not be opened and is not known to be code
        pass
    return False


def _is_hidden(folder: os.DirEntry[str]) -> bool:
    """By its name or, as `~/Library` and `AppData` are, by the system's flag."""
    try:
        status = folder.stat(follow_symlinks=False)
    except OSError:  # the walk reports it
        return folder.name.startswith(".")
    flagged = getattr(status, "st_flags", 0) & stat.UF_HIDDEN
    flagged |= getattr(status, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_HIDDEN
    return folder.name.startswith(".") or bool(flagged)


def _is_ignored(path: str, ignore_files: _IgnoreFiles) -> bool:
    verdicts = (spec.check_file(path[len(folder) :]).include for folder, spec in ignore_files)
    return next((verdict for verdict in verdicts if verdict is not None), False)
