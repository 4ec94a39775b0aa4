"""What only git knows: what it ignores, what it tracks, and what it could restore."""

from __future__ import annotations

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path


def work_tree(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)


def ignored(tree: Path) -> set[str] | None:
    """The untracked files and folders that git ignores, or None if git cannot say."""
    entries = _list_files(tree, "--others", "--ignored", "--exclude-standard", "--directory")
    return None if entries is None else {str(tree / entry) for entry in entries}


def tracked(tree: Path) -> set[str]:
    """The files that git tracks, and the folders that lead to them."""
    paths = {tree / name for name in _list_files(tree, "--cached") or ()}
    folders = {path.parent for path in paths}
    return set(map(str, paths.union(folders, *(folder.parents for folder in folders))))


def unrestorable(paths: Iterable[Path]) -> list[Path]:
    """The files whose present content git does not hold."""
    held: dict[Path | None, set[Path]] = {None: set()}
    lost, tree_of = [], cache(work_tree)
    for path in paths:
        tree = tree_of(path.parent)
        if tree is not None and tree not in held:
            modified = set(_list_files(tree, "--modified") or ())
            # Other tags mark skip-worktree and assume-unchanged, under which git sees no edit.
            watched = (line[2:] for line in _list_files(tree, "--cached", "-v") or () if line[0] == "H")
            held[tree] = {tree / name for name in watched if name not in modified}
        if path not in held[tree]:
            lost.append(path)
    return lost


def _list_files(tree: Path, *flags: str) -> list[str] | None:
    import subprocess

    # A hook's GIT_DIR would name another repository, and a file monitor is a program that the tree chose.
    environment = {
        k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z", *flags]
    try:
        done = subprocess.run(command, cwd=tree, env=environment, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]
