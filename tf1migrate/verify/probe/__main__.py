"""Import TensorFlow once, then run each job that arrives on stdin in a fork of this process."""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import json
import os
import signal
import sys
from typing import Any

PACKAGE = "_tf1migrate_probe"
IMPORT_SECONDS = 300


def import_probe() -> Any:
    """Load this folder under a name of its own, so that none of its modules shadows one of the user's."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != os.path.realpath(folder)]
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(folder, "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{PACKAGE}.jobs")


def kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def supervise(pid: int, seconds: float) -> dict[str, Any]:
    expired = []

    def expire(*_: object) -> None:
        expired.append(True)
        os.kill(pid, signal.SIGKILL)

    signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        status = os.waitpid(pid, 0)[1]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        kill_group(pid)
    code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
    return {"status": code, "timed_out": bool(expired)}


def detach(job: dict[str, Any]) -> None:
    os.setsid()
    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(os.path.join(job["output"], name), os.O_WRONLY | os.O_CREAT), descriptor)


def serve() -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.alarm(IMPORT_SECONDS)
    jobs = import_probe()
    jobs.preload()
    gc.freeze()  # Or each fork's collector would copy all of TensorFlow's memory.
    signal.alarm(0)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    print(json.dumps({"tensorflow": jobs.VERSION}), file=replies, flush=True)
    for line in requests:
        job = json.loads(line)
        sys.stdout.flush()
        pid = os.fork()
        if pid == 0:
            requests.close()
            replies.close()
            detach(job)
            jobs.run(job)
            return
        print(json.dumps(supervise(pid, job["timeout"])), file=replies, flush=True)
    os._exit(0)


serve()
