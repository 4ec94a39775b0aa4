"""The record that lets a later run undo a write that was cut off between two files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf1migrate.core.content import Content
from tf1migrate.core.result import FileResult

SCRAP_PREFIX = ".tf1migrate-tmp-"
JOURNAL_SUFFIX = ".journal"
_VERSION = 1


class JournalEntry(NamedTuple):
    path: Path
    before: Content
    after_digest: str


def scrap_name(run: str, suffix: str = "") -> str:
    return f"{SCRAP_PREFIX}{run}.{os.urandom(6).hex()}{suffix}"


def run_of(scrap: Path) -> str:
    return scrap.name.removeprefix(SCRAP_PREFIX).partition(".")[0]


def chunks(folder: Path, groups: Iterable[Sequence[FileResult]]) -> Iterator[bytes]:
    """The journal's JSON, with only one group in memory at a time."""
    yield b'{"version": %d, "groups": [' % _VERSION
    for number, group in enumerate(groups):
        entries = [[os.path.relpath(f.path, folder), f.before.decode("latin-1"), f.new.digest] for f in group]
        yield b", " * bool(number) + json.dumps(entries).encode()
    yield b"]}"


def load(journal: Path) -> list[list[JournalEntry]]:
    """The groups of files that were being replaced. A journal that is itself cut short replaced none."""
    try:
        content = json.loads(journal.read_bytes())
        return [
            [
                JournalEntry(
                    Path(os.path.normpath(journal.parent / name)), Content(old.encode("latin-1")), digest
                )
                for name, old, digest in group
            ]
            for group in (content["groups"] if content["version"] == _VERSION else [])
        ]
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return []


def written_at(scrap: Path) -> int:
    try:
        return scrap.stat().st_mtime_ns
    except OSError:  # another run has just removed it
        return 0


def replaced(group: Sequence[JournalEntry], on_disk: Mapping[Path, Content]) -> list[JournalEntry]:
    """The files that hold just what the interrupted run wrote."""
    return [e for e in group if e.path in on_disk and on_disk[e.path].digest == e.after_digest]
