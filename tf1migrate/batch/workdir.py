"""The folder that a batch keeps its state in.

A repository is built in a scratch folder and moved into `repositories/` by one rename. So whenever a
run is killed, each repository is either whole or absent.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tf1migrate.batch.errors import BatchError, RepositoryError

FORMAT_VERSION = 1
MARKER, LOCK, STATE = "batch.json", "batch.lock", "state.json"
REPOSITORIES, REPLACED, SCRATCH = "repositories", "replaced", "scratch"
SUMMARY, INDEX = "summary.json", "index.html"


@dataclass(frozen=True)
class State:
    """What was done to one repository."""

    request: dict[str, Any]  # all that decides the result; a run that asks the same reuses it
    base: str
    commit: str | None = None
    pushed: bool = False


class Workdir:
    def __init__(self, path: Path) -> None:
        self.path = path

    def folder(self, name: str) -> Path:
        return self.path / REPOSITORIES / name

    def state(self, name: str) -> State | None:
        try:
            stored = json.loads((self.folder(name) / STATE).read_bytes())
            if stored.pop("format_version") == FORMAT_VERSION:
                return State(**stored)
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError, AttributeError):
            pass
        raise RepositoryError(
            f"{REPOSITORIES}/{name}/{STATE} cannot be read; move its folder away to redo it"
        )

    def save(self, folder: Path, state: State) -> None:
        self.write_json(folder / STATE, asdict(state))

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        # Never the same name twice: a git that a killed run left behind may still write to the old one.
        folder = self.path / SCRATCH / uuid.uuid4().hex
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def install(self, name: str, built: Path) -> None:
        target = self.folder(name)
        if target.exists():  # a person may have worked in that clone, so it is kept
            (self.path / REPLACED).mkdir(exist_ok=True)
            target.rename(self.path / REPLACED / f"{name}-{built.name[:8]}")
        built.rename(target)

    def write_json(self, path: Path, document: dict[str, Any]) -> None:
        self.write(path, f"{json.dumps({'format_version': FORMAT_VERSION, **document}, indent=2)}\n".encode())

    def write(self, path: Path, data: bytes) -> None:
        with self.scratch() as folder:
            (folder / path.name).write_bytes(data)
            os.replace(folder / path.name, path)


@contextlib.contextmanager
def claim(path: Path) -> Iterator[Workdir]:
    """Hold the folder for one run. The system drops the lock when its process dies."""
    path = path.resolve()
    path.mkdir(parents=True, exist_ok=True)
    _check_is_ours(path)
    try:
        lock = FileLock(path / LOCK).acquire(timeout=0)
    except Timeout:
        raise BatchError(
            f"another batch is running in {path}; wait for it, or give another --workdir"
        ) from None
    with lock:
        if not (path / MARKER).exists():
            # Every release reads this first, so it is written before anything else, and in one piece.
            (path / f"{MARKER}.new").write_text(json.dumps({"format_version": FORMAT_VERSION}))
            os.replace(path / f"{MARKER}.new", path / MARKER)
        shutil.rmtree(path / SCRATCH, ignore_errors=True)
        for name in (SCRATCH, REPOSITORIES):
            (path / name).mkdir(exist_ok=True)
        try:
            yield Workdir(path)
        finally:
            shutil.rmtree(path / SCRATCH, ignore_errors=True)


def _check_is_ours(path: Path) -> None:
    taken = [
        name for name in (REPOSITORIES, REPLACED, SCRATCH, SUMMARY, INDEX) if os.path.lexists(path / name)
    ]
    if not (path / MARKER).exists():
        if taken:
            raise BatchError(
                f"{path / taken[0]} was not made by a batch and would be overwritten; give a new --workdir"
            )
        return
    try:
        version = json.loads((path / MARKER).read_bytes())["format_version"]
    except (ValueError, KeyError, TypeError):
        raise BatchError(f"{path / MARKER} was not written by a batch; give a new --workdir") from None
    if version != FORMAT_VERSION:
        raise BatchError(
            f"{path} has format {version}, and this release reads {FORMAT_VERSION}; upgrade tf1migrate"
        )
