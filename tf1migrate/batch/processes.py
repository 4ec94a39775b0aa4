"""Run programs under a time limit, where they cannot ask for anything."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from tf1migrate.batch.errors import RepositoryError

_POLL_SECONDS = 0.2


class TimeLimit:
    """The time that one repository has, over all its steps. Setting `stop` ends it at once."""

    def __init__(self, seconds: float, stop: threading.Event | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._stop = stop or threading.Event()

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def next_wait(self, step: str) -> float:
        """How long to wait before asking again. Raises if the time is up."""
        if self._stop.is_set():
            raise RepositoryError("interrupted")
        if self.left <= 0:
            raise RepositoryError(f"{step} ran past the time limit; --timeout raises it")
        return _POLL_SECONDS


def run(
    step: str,
    command: Sequence[str],
    folder: Path,
    limit: TimeLimit,
    environment: Mapping[str, str],
    stdin: bytes = b"",
) -> subprocess.CompletedProcess[bytes]:
    wait = limit.next_wait(step)
    with tempfile.TemporaryFile() as source:
        source.write(stdin)
        source.seek(0)
        # A new session has no terminal for ssh to prompt on, and can be killed with all that it started.
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    with process:
        try:
            while True:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    stdout, stderr = process.communicate(timeout=wait)
                    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
                wait = limit.next_wait(step)
        except BaseException:
            _kill(process)
            raise


def _kill(process: subprocess.Popen[bytes]) -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
