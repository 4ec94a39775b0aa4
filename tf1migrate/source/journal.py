"""The record that lets a later run undo a write that was cut off between two files."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf1migrate.core.result import FileResult

SCRAP_PREFIX = ".tf1migrate-tmp-"
JOURNAL_SUFFIX = ".journal"
_VERSION = 1


class Entry(NamedTuple):
    path: Path
    before: bytes
    after_digest: str


def dumps(folder: Path, groups: Iterable[Sequence[FileResult]]) -> bytes:
    entries = [
        [[os.path.relpath(f.path, folder), f.before.decode("latin-1"), _digest(f.after)] for f in group]
        for group in groups
    ]
    return json.dumps({"version": _VERSION, "groups": entries}).encode()


def load(journal: Path) -> list[list[Entry]]:
    """The groups of files that were being replaced. A journal that is itself cut short replaced none."""
    try:
        content = json.loads(journal.read_bytes())
        return [
            [
                Entry(Path(os.path.normpath(journal.parent / name)), before.encode("latin-1"), digest)
                for name, before, digest in group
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


def replaced(group: Sequence[Entry], on_disk: Mapping[Path, bytes]) -> list[Entry]:
    """The files that hold just what the interrupted run wrote."""
    return [e for e in group if e.path in on_disk and _digest(on_disk[e.path]) == e.after_digest]


def _digest(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()
