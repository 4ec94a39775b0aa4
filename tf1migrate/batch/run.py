"""Take each repository through clone, migration, commit and push."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tf1migrate import __version__
from tf1migrate.batch import job as jobs
from tf1migrate.batch import summary
from tf1migrate.batch.errors import BatchError, RepositoryError
from tf1migrate.batch.git import Clone
from tf1migrate.batch.manifest import ManifestEntry
from tf1migrate.batch.processes import TimeLimit
from tf1migrate.batch.summary import SummaryRow
from tf1migrate.batch.workdir import State, Workdir, claim


@dataclass(frozen=True)
class BatchOptions:
    flags: dict[str, Any] = field(default_factory=dict)  # laid over each repository's own settings
    commit: bool = True
    push: bool = False
    timeout: float = 600
    jobs: int | None = None
    scheduler: str | None = None


def run_batch(
    entries: Sequence[ManifestEntry],
    path: Path,
    options: BatchOptions,
    progress: Callable[[list[SummaryRow]], None],
) -> list[SummaryRow]:
    """Return the ranked rows. `progress` gets the rows so far, at the start and as each one comes."""
    if not shutil.which("git"):
        raise BatchError("batch needs git, and none is on the PATH")
    with contextlib.ExitStack() as stack:
        batch = _Batch(stack.enter_context(claim(path)), options, jobs.run)
        slots = os.cpu_count()
        if options.scheduler:
            from tf1migrate.batch.cluster import connect

            cluster = stack.enter_context(connect(options.scheduler))
            batch.run_job, slots = cluster.run, cluster.slots
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs or slots))
        stack.callback(batch.stop.set)  # on Ctrl-C, before the pool waits for its threads
        rows: list[SummaryRow] = []
        progress(rows)
        for future in as_completed([pool.submit(batch.row, entry) for entry in entries]):
            rows.append(future.result())
            progress(rows)
        rows.sort(key=SummaryRow.rank)
        summary.write(rows, batch.workdir)
        return rows


@dataclass
class _Batch:
    workdir: Workdir
    options: BatchOptions
    run_job: Callable[[jobs.Job, Path, TimeLimit], None]
    stop: threading.Event = field(default_factory=threading.Event)

    def row(self, entry: ManifestEntry) -> SummaryRow:
        limit = TimeLimit(self.options.timeout, self.stop)
        folder = self.workdir.folder(entry.name)
        row = SummaryRow(entry)
        try:
            state = self.workdir.state(entry.name)
            if state and entry.source != entry.public_source:
                Clone(folder / jobs.CLONE, limit).forget_credentials()
            if state and state.request == self._request():
                row.reused = True
            else:
                state = self._build(entry, limit)
            report = jobs.report(folder)
            row.state, row.counts, row.programs = state, report["summary"], report.get("programs")
            if self.options.push and state.commit and not state.pushed:
                Clone(folder / jobs.CLONE, limit).push(state.commit, entry)
                row.state = replace(state, pushed=True)
                self.workdir.save(folder, row.state)
        except (RepositoryError, OSError, ValueError) as error:
            row.failure = str(error)
        return row

    def _request(self) -> dict[str, Any]:
        flags = json.loads(
            json.dumps({key: value for key, value in self.options.flags.items() if value is not None})
        )
        return {"tool_version": __version__, "flags": flags, "commit": self.options.commit}

    def _build(self, entry: ManifestEntry, limit: TimeLimit) -> State:
        with self.workdir.scratch() as folder:
            clone = Clone(folder / jobs.CLONE, limit)
            state = State(self._request(), base=clone.create(entry))
            self.run_job(jobs.Job(entry.title, self.options.flags, self.options.commit), folder, limit)
            if self.options.commit and (changed := jobs.changed_files(folder)):
                state = replace(
                    state, commit=clone.commit(changed, summary.commit_message(jobs.report(folder)))
                )
            self.workdir.save(folder, state)
            self.workdir.install(entry.name, folder)
        return state
