"""Migrate one clone, in a process of its own so that a crash or a hang costs one repository.

A job's folder holds the clone. The job adds the patch and the reports beside it.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from tf1migrate.batch import git, processes
from tf1migrate.batch.errors import RepositoryError
from tf1migrate.engine.run import migrate, write
from tf1migrate.report import diff, html, machine
from tf1migrate.settings import SettingsError, options_for

CLONE, PATCH, PAGE, REPORT = "clone", "changes.patch", "report.html", "report.json"


@dataclass(frozen=True)
class Job:
    title: str
    flags: dict[str, Any]  # laid over the repository's own settings
    write: bool


def run(job: Job, folder: Path, limit: processes.TimeLimit) -> None:
    # `-m` imports from the current folder, so that must never be the clone.
    command = [sys.executable, "-m", __name__]
    environment = git.environment() | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = processes.run(
        "the migration", command, folder, limit, environment, json.dumps(asdict(job)).encode()
    )
    if done.returncode < 0:
        raise RepositoryError(f"the worker died: {signal.strsignal(-done.returncode)}")
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise RepositoryError(f"the migration failed: {last_line}")


def report(folder: Path) -> dict[str, Any]:
    document: dict[str, Any] = json.loads((folder / REPORT).read_bytes())
    return document


def changed_files(folder: Path) -> list[str]:
    return [file["path"] for file in report(folder)["files"] if file["changed"]]


def _work(job: Job, folder: Path) -> None:
    clone = folder / CLONE
    os.chdir(clone)  # messages name files from the current folder
    try:
        options = options_for(clone, {**job.flags, "jobs": 1})
    except SettingsError as error:
        sys.exit(str(error).replace(f"{clone}{os.sep}", ""))
    result = migrate([clone], options)
    if job.write:
        write(result, backs_up=False)  # the commit before holds the old content
    if result.errors:
        sys.exit(result.errors[0])
    (folder / PATCH).write_bytes(diff.patch(result, clone))
    (folder / PAGE).write_bytes(html.page(result, clone, job.title))
    (folder / REPORT).write_text(machine.as_json(result, clone))


def _exit_when_orphaned(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_when_orphaned, args=(os.getppid(),), daemon=True).start()
    _work(Job(**json.load(sys.stdin)), Path.cwd())
