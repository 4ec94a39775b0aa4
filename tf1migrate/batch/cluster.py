"""Run jobs on a Dask cluster.

Cloning, committing and pushing stay on this machine. A worker gets the files of one commit and sends
back what it wrote, so it needs no shared folder and no credentials.
"""

from __future__ import annotations

import asyncio
import contextlib
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tf1migrate import __version__
from tf1migrate.batch import job as jobs
from tf1migrate.batch.errors import BatchError, RepositoryError
from tf1migrate.batch.git import Clone
from tf1migrate.batch.processes import TimeLimit

CONNECT_SECONDS = 15


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client
        self.slots: int = sum(client.nthreads().values())

    def run(self, job: jobs.Job, folder: Path, limit: TimeLimit) -> None:
        """As `job.run`, on a worker."""
        clone = Clone(folder / jobs.CLONE, limit)
        try:
            task = self._client.submit(_on_worker, __version__, job, *clone.pack(), limit.left, pure=False)
            written = _wait_for(task, limit)
        except RepositoryError:
            raise
        except Exception as error:  # a dead worker or a lost scheduler, under several names
            raise RepositoryError(f"the cluster lost the job ({type(error).__name__}); run again") from None
        for name, data in written.items():
            path = (folder / name).resolve()
            if not path.is_relative_to(folder) or ".git" in path.relative_to(folder).parts:
                raise RepositoryError(f"the worker sent a file that is not the repository's: {name}")
            path.parent.mkdir(exist_ok=True)  # for a new tf1_support
            path.write_bytes(data)


@contextlib.contextmanager
def connect(address: str) -> Iterator[Cluster]:
    try:
        import dask.config
        import distributed
    except ImportError:
        raise BatchError(
            '--scheduler needs Dask; in a clone of tf1migrate, run: pip install ".[dask]"'
        ) from None
    with contextlib.ExitStack() as stack:
        # A repository travels inside its task, so that Dask can run it again if a worker dies.
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "4GB"}))
        try:
            client = stack.enter_context(distributed.Client(address, timeout=CONNECT_SECONDS))
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError, asyncio.TimeoutError) as error:
            raise BatchError(f"cannot use the Dask scheduler at {address}: {error}") from None
        try:
            client.run(_do_nothing)  # a worker must import this module to run it
        except Exception as error:  # Dask hands on a failed import as a bare Exception
            raise BatchError(f"each Dask worker needs tf1migrate {__version__}; one says {error}") from None
        yield Cluster(client)


def _do_nothing() -> None:
    pass


def _wait_for(task: Any, limit: TimeLimit) -> dict[str, bytes]:
    try:
        while not task.done():
            time.sleep(limit.next_wait("the migration on the cluster"))
        written: dict[str, bytes] = task.result()
        return written
    finally:
        task.release()


def _on_worker(version: str, job: jobs.Job, tree: str, objects: bytes, seconds: float) -> dict[str, bytes]:
    if version != __version__:
        raise RepositoryError(f"the worker has tf1migrate {__version__}, not {version}")
    limit = TimeLimit(seconds)
    with tempfile.TemporaryDirectory(prefix="tf1migrate-") as name:
        folder = Path(name)
        Clone(folder / jobs.CLONE, limit).unpack(tree, objects)
        jobs.run(job, folder, limit)
        changed = [f"{jobs.CLONE}/{path}" for path in jobs.changed_files(folder) if job.write]
        return {name: (folder / name).read_bytes() for name in (jobs.PATCH, jobs.PAGE, jobs.REPORT, *changed)}
