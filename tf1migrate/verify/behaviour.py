"""What one run of a whole program did."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import PurePosixPath
from typing import Any

from tf1migrate.verify.commands import Command
from tf1migrate.verify.results import Content, read_results
from tf1migrate.verify.side import Execution, Side
from tf1migrate.verify.written import read_written


@dataclass(frozen=True)
class Behaviour:
    status: int
    printed: str
    records: dict[str, list[bytes]]
    error: str | None = None
    logged: str = ""
    files: dict[str, Content] = field(default_factory=dict)  # those that hold no records
    losses: list[float] = field(default_factory=list)  # of each step, if they were watched
    started: float = 0.0  # seconds since the epoch


def observe(
    side: Side, command: Command, skip_files: Sequence[str], settings: Mapping[str, Any]
) -> tuple[Behaviour, Execution]:
    """Run it in a clean copy. The `settings` go to the probe; without `logs`, only records are read."""
    started = time.time()
    run = side.run({**job_of(command), **settings}, {})
    root, written = side.copy.root, _kept(side.copy.written(), skip_files)
    records = read_written(root, written, run.result.get("record_files", []))
    others = [name for name in written if name not in records]
    records = {name: records[name] for name in _kept(records, skip_files)}
    files = {}
    if settings["logs"] and not run.error:
        files = read_results(side, others, _kept(side.copy.removed(), skip_files))
    return Behaviour(run.status, run.printed, records, run.error, run.logged, files, run.losses, started), run


def job_of(command: Command) -> dict[str, Any]:
    return {"task": "program", "command": command.words, "cwd": command.cwd, "stdin": command.stdin}


def _kept(names: Iterable[str], skipped: Sequence[str]) -> list[str]:
    """A pattern may fit the path, the file's name or a folder above it."""

    def is_skipped(path: PurePosixPath) -> bool:
        spellings = [path.name, str(path), *map(str, path.parents[:-1])]
        return any(fnmatch(one, str(PurePosixPath(pattern))) for one in spellings for pattern in skipped)

    return [name for name in names if not is_skipped(PurePosixPath(name))]
