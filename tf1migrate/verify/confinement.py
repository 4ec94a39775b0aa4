"""The system's own ways to keep a process from writing outside one folder.

TensorFlow writes from C++, so nothing that is done in Python could.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tf1migrate.verify.outcome import VerifyError

# Given the folder, the words to put before a command.
Confinement = Callable[[Path], list[str]]

_PYTHON = [sys.executable, "-I", "-S"]
_MACOS_PROFILE = """
(version 1)
(allow default)
(deny file-write*)
(allow file-write* (subpath (param "FOLDER")) (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
"""
_TRIAL = """
import os, sys
inside, outside = sys.argv[1:]
open(inside, "w").close()
os.remove(inside)
for change in (lambda path: open(path, "a"), lambda path: os.truncate(path, 0), os.remove):
    try:
        change(outside)
    except OSError:
        continue
    sys.exit(1)
print("confined")
"""


def bubblewrap(folder: Path) -> list[str]:
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", str(folder), str(folder)]
    return ["bwrap", *mounts, "--unshare-pid", "--die-with-parent", "--"]


def landlock(folder: Path) -> list[str]:
    return [*_PYTHON, str(Path(__file__).with_name("landlock.py")), str(folder)]


def sandbox_exec(folder: Path) -> list[str]:
    return ["/usr/bin/sandbox-exec", "-D", f"FOLDER={folder}", "-p", _MACOS_PROFILE]


def unconfined(folder: Path) -> list[str]:
    return []


# Bubblewrap comes first: it also guards file modes, and has a /dev/shm of its own for `multiprocessing`.
CANDIDATES: Sequence[Confinement] = [sandbox_exec] if sys.platform == "darwin" else [bubblewrap, landlock]


def best() -> Confinement:
    for candidate in CANDIDATES:
        if works(candidate):
            return candidate
    needed = "sandbox-exec" if sys.platform == "darwin" else "bubblewrap, or Landlock (Linux 6.2 or later)"
    raise VerifyError(
        f"nothing was run: verify needs {needed} to keep the code from writing outside its scratch copy, "
        "and that does not work here. In a container that holds nothing of value, pass --unconfined"
    )


def works(confinement: Confinement) -> bool:
    """Each can be present and yet turned off, so it is tried on a file that is made for the purpose."""
    with tempfile.TemporaryDirectory(prefix="tf1migrate-") as name:
        inside, outside = Path(name).resolve() / "inside", Path(name).resolve() / "outside"
        inside.mkdir()
        outside.touch()
        command = [*confinement(inside), *_PYTHON, "-c", _TRIAL, str(inside / "file"), str(outside)]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError:
            return False
        return done.stdout.strip() == b"confined"
