"""The old content of what `rewrite` replaced: a zip file for each run and project, in the state folder."""

from __future__ import annotations

import json
import os
import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from tf1migrate.core.content import Content
from tf1migrate.core.result import FileResult
from tf1migrate.source.state import project_key, state_folder

FORMAT_VERSION = 1
MAX_PER_PROJECT = 10
MAX_BACKUPS = 1_000
MAX_BYTES = 500_000_000
_INDEX = "index.json"


class BackupError(Exception):
    """A backup cannot be read. The message names it."""


class BackupEntry(NamedTuple):
    path: Path
    before: str | None  # a digest, which names its content in the zip file; None if the run made the file
    after: str


@dataclass(frozen=True)
class Backup:
    file: Path
    root: Path
    groups: list[list[BackupEntry]]  # of files that change together
    resumes: list[str]  # the interrupted runs whose work this one finished

    @property
    def run(self) -> str:
        return self.file.stem

    @property
    def entries(self) -> list[BackupEntry]:
        return [entry for group in self.groups for entry in group]

    def content(self, digest: str) -> Content:
        with _opened(self.file) as archive:
            content = Content(archive.read(digest))
            if content.digest != digest:
                raise ValueError
        return content.set_aside()


def new_run() -> str:
    """A name that sorts after every earlier one, even if the clock was set back."""
    times = [int(stamp) + 1 for file in stored() if (stamp := file.stem.partition("-")[0]).isdecimal()]
    return f"{max([time.time_ns(), *times]):020}-{os.urandom(3).hex()}"


def stored() -> list[Path]:
    """Newest first."""
    with suppress(OSError):
        return sorted(state_folder().glob("undo/*/*.zip"), key=lambda file: file.name, reverse=True)
    return []


def save(run: str, root: Path, groups: Sequence[Sequence[FileResult]], resumes: Collection[str]) -> Path:
    """It is whole and on the disk when this returns."""
    folder = state_folder() / "undo" / project_key(root)
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(exist_ok=True)
    index = {
        "format_version": FORMAT_VERSION,
        "root": str(root),
        "resumes": sorted(resumes),
        "groups": [[_described(file, root) for file in group] for group in groups],
    }
    contents = {file.old.digest: file.old for group in groups for file in group if not file.is_new}
    draft = folder / "draft"  # only the project's one writer comes here
    try:
        with open(draft, "wb") as stream:
            with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                archive.writestr(_INDEX, json.dumps(index, indent=1))
                for digest, content in contents.items():
                    archive.writestr(digest, content.read())
            stream.flush()
            os.fsync(stream.fileno())
        return draft.rename(folder / f"{run}.zip")
    finally:
        draft.unlink(missing_ok=True)


def _described(file: FileResult, root: Path) -> dict[str, str | None]:
    before = None if file.is_new else file.old.digest
    return {"path": file.path.relative_to(root).as_posix(), "before": before, "after": file.new.digest}


def load(file: Path) -> Backup:
    with _opened(file) as archive:
        index = json.loads(archive.read(_INDEX))
        if index["format_version"] != FORMAT_VERSION:
            raise BackupError(f"{file} has format {index['format_version']}; upgrade tf1migrate to read it")
        root = Path(index["root"])
        groups = [
            [BackupEntry(root / e["path"], e["before"], e["after"]) for e in g] for g in index["groups"]
        ]
        return Backup(file, root, groups, list(index["resumes"]))


@contextmanager
def _opened(file: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(file) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
        raise BackupError(f"{file} is damaged; remove it to reach earlier rewrites") from None


def discard(file: Path) -> None:
    with suppress(OSError):
        file.unlink()
        file.parent.rmdir()


def prune(run: str) -> None:
    """Drop the oldest backups past the limits, but none of this run."""
    in_project: dict[Path, int] = {}
    count = size = 0
    for file in stored():
        with suppress(OSError):
            own = file.stat().st_size
            earlier = in_project.get(file.parent, 0)
            fits = earlier < MAX_PER_PROJECT and count < MAX_BACKUPS and size + own <= MAX_BYTES
            if fits or file.stem == run:
                in_project[file.parent], count, size = earlier + 1, count + 1, size + own
            else:
                discard(file)
