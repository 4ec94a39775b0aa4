"""One writer at a time in a project. The system drops a lock when its process dies."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tf1migrate.source.state import project_key, state_folder

WAIT_SECONDS = 5.0


@contextmanager
def sole_writer(root: Path) -> Iterator[None]:
    """Raises OSError if another run keeps the project for longer than a write takes."""
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        with ExitStack() as held:
            if _lock(root, held):
                yield
                return
        if time.monotonic() > deadline:
            raise OSError(errno.EBUSY, "another run is writing there; run again when it has finished")
        time.sleep(0.05)


def _lock(root: Path, held: ExitStack) -> bool:
    try:
        _lock_folders(root, held)
    except BlockingIOError:
        return False
    except OSError:  # Windows and some network drives cannot lock a folder
        return _lock_in_state_folder(root, held)
    return True


def _lock_folders(root: Path, held: ExitStack) -> None:
    """This holds for every user and leaves no file. Sharing the folders above keeps nested runs apart."""
    if sys.platform == "win32":
        raise OSError(errno.ENOTSUP, "no flock")
    import fcntl

    def lock(folder: Path, kind: int) -> None:
        descriptor = os.open(folder, os.O_RDONLY)
        held.callback(os.close, descriptor)
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)

    lock(root, fcntl.LOCK_EX)
    for folder in root.parents:
        with suppress(PermissionError):
            lock(folder, fcntl.LOCK_SH)


def _lock_in_state_folder(root: Path, held: ExitStack) -> bool:
    from filelock import FileLock, Timeout

    try:
        held.enter_context(FileLock(state_folder() / "locks" / project_key(root)).acquire(timeout=0))
    except Timeout:
        return False
    return True
