"""What one command costs."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

_SCRIPTS = Path(sys.executable).parent
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    cpu: float  # user and system seconds, of the process and its children
    wall: float
    peak_mb: float  # of the largest process


def cost_of(command: list[str], folder: Path, success: tuple[int, ...] = (0,)) -> Cost:
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in success:
            output.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{output.read().decode(errors='replace')[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * _PEAK_UNIT / 1e6)


@contextmanager
def copy_of(folder: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        yield shutil.copytree(folder, Path(scratch, folder.name))


def rewrite(folder: Path) -> Cost:
    """Migrate a folder in place, with every rule on."""
    return cost_of([str(_SCRIPTS / "tf1migrate"), "rewrite", ".", "--jobs=1"], folder, (0, 1))


def upgrade(folder: Path) -> Cost:
    command = [str(_SCRIPTS / "tf_upgrade_v2"), "--intree", folder.name, "--inplace"]
    return cost_of([*command, "--reportfile", os.devnull], folder.parent)


def judge(figure: str, is_met: bool, target: str) -> bool:
    print(f"{figure}  [target: {target}; {'met' if is_met else 'MISSED'}]", flush=True)
    return is_met
