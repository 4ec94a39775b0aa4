import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import tf1migrate


class Batch:
    """The real command, in a process of its own, on a manifest in a temporary folder."""

    def __init__(self, folder):
        self.folder = folder
        self.workdir = folder / "work"

    def start(self, lines, *flags):
        (self.folder / "repos.txt").write_text("".join(f"{line}\n" for line in lines))
        command = [sys.executable, "-m", "tf1migrate", "batch", "repos.txt", "--workdir", "work", *flags]
        return subprocess.Popen(
            command,
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            # A test run that a shell put in the background ignores SIGINT, and would pass that on.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def __call__(self, lines, *flags):
        process = self.start(lines, *flags)
        stdout, self.stderr = process.communicate(timeout=300)
        assert not stdout and "Traceback" not in self.stderr
        return process.returncode

    @property
    def rows(self):
        return json.loads((self.workdir / "summary.json").read_text())["repositories"]

    def row(self, source):
        (found,) = (row for row in self.rows if row["source"].endswith(source))
        return found

    def clone(self, source):
        return self.workdir / self.row(source)["clone"]


@pytest.fixture
def batch(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(tf1migrate.__file__).parent.parent))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Batch(tmp_path)
