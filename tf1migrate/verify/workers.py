"""Interpreters that have imported TensorFlow, and wait for jobs."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from tf1migrate.verify import confinement
from tf1migrate.verify.confinement import Confinement
from tf1migrate.verify.outcome import VerifyError

_PROBE = Path(__file__).with_name("probe") / "__main__.py"
_ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "MPLBACKEND": "Agg",
    "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TF2_BEHAVIOR": "0",  # Importing TF2 sets it, and TF 1.15 would inherit that.
    "TF_CPP_MIN_LOG_LEVEL": "3",
    "TF_ENABLE_ONEDNN_OPTS": "0",  # It reorders sums.
}


class Worker:
    def __init__(self, python: str, legacy_keras: bool, folder: Path, confine: Confinement) -> None:
        """It can write only under `folder`, and so can all that it starts."""
        self.python = python
        self.folder = folder
        self.is_confined = confine is not confinement.unconfined
        program = shutil.which(python)
        if program is None:
            raise VerifyError(f"cannot run {python}: there is no such program")
        caches = dict.fromkeys(("TMPDIR", "MPLCONFIGDIR"), str(folder))
        keras = {"TF_USE_LEGACY_KERAS": "1"} if legacy_keras else {}
        # A program that starts `python` means its own.
        path = {"PATH": os.pathsep.join([os.path.dirname(os.path.abspath(program)), *os.get_exec_path()])}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [*confine(folder), os.path.abspath(program), str(_PROBE)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env={**os.environ, **_ENVIRONMENT, **caches, **keras, **path},
            )
        except OSError as error:
            self._log.close()
            raise VerifyError(f"cannot run {python}: {error.strerror}") from None

    @cached_property
    def tensorflow(self) -> str:
        """Its release; waits until the import is done."""
        return str(self._reply()["tensorflow"])

    def run(self, job: dict[str, Any]) -> dict[str, Any]:
        """Run the job in a fork; returns its exit `status`, and whether it `timed_out`."""
        assert self.tensorflow and self._process.stdin
        with suppress(BrokenPipeError):  # The missing reply then tells why.
            self._process.stdin.write(json.dumps(job).encode() + b"\n")
            self._process.stdin.flush()
        return self._reply()

    def close(self) -> None:
        self._process.terminate()
        self._process.communicate()
        self._log.close()

    def _reply(self) -> dict[str, Any]:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if line.startswith(b'{"'):
            return dict(json.loads(line))
        self._log.seek(0)
        cause = last_line(self._log.read()) or "it gave no answer"
        raise VerifyError(f"{self.python} cannot run TensorFlow: {cause}")


class Workers:
    """One worker for each interpreter, started when first asked for."""

    def __init__(self, confine: Confinement | None = None) -> None:
        """By default they get the best confinement there is. Raises VerifyError if there is none."""
        self._confine = confine or confinement.best()
        self._scratch = tempfile.TemporaryDirectory(prefix="tf1migrate-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name).resolve()
        self._started: dict[tuple[str, bool], Worker] = {}

    def get(self, python: str, legacy_keras: bool = False) -> Worker:
        key = (python, legacy_keras)
        if key not in self._started:
            self._started[key] = Worker(*key, self.folder, self._confine)
        return self._started[key]

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._started.values():
            worker.close()
        self._scratch.cleanup()


def last_line(output: bytes) -> str:
    return output.decode(errors="replace").strip().rpartition("\n")[2][:300]
