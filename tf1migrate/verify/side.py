"""One side of the comparison: a copy of the code, and the interpreter that runs it."""

from __future__ import annotations

import json
import re
import shutil
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tf1migrate.verify.outcome import NotComparable
from tf1migrate.verify.request import Request
from tf1migrate.verify.scratch import Copy, Tree
from tf1migrate.verify.workers import Worker, last_line

MAX_PRINTED_BYTES = 64 << 20
_GONE_FROM_TF2 = re.compile(r"contrib|estimator|tensorflow\.examples")


@dataclass(frozen=True)
class Execution:
    status: int
    printed: str
    result: dict[str, Any]  # as the probe wrote it
    error: str | None
    logged: str
    losses: list[float]
    last_words: str


class Side:
    def __init__(
        self,
        name: str,
        tree: Tree,
        folder: Path,
        worker: Worker,
        reader: Worker,
        request: Request,
        as_tf1: bool = False,
        origins: Sequence[str] = (),
    ) -> None:
        """The copy is made at `folder`. `reader` decodes result files, and is the same for both sides.

        `as_tf1` runs TF1 code on TF2, through `tf.compat.v1`.
        """
        self.name = name
        self.tree = tree
        self.worker = worker
        self.copy = Copy(tree, folder, worker.is_confined, [str(request.root), str(tree.root), *origins])
        self._reader = reader
        self._as_tf1 = as_tf1
        self._output = folder.parent.with_name(f"{folder.parent.name}-output")
        self._job = {
            "root": str(folder),
            "output": str(self._output),
            "temporary": str(self._output / "tmp"),
            "sources": [str(tree.root), str(request.root)],
            "timeout": request.timeout,
            "as_tf1": as_tf1,
            "confined": worker.is_confined,
            "writable": str(worker.folder),
        }

    def run(self, job: Mapping[str, Any], files: Mapping[str, bytes | Path]) -> Execution:
        """Run a job in a clean copy that also holds the given data: contents, or files to link to."""
        self.copy.reset()
        for name, content in files.items():
            path = self.copy.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if not isinstance(content, Path):
                path.write_bytes(content)
            elif self.worker.is_confined:
                path.symlink_to(content)
            else:  # Nothing would stop a write through a link.
                shutil.copyfile(content, path)
        return self.resume(job)

    def resume(self, job: Mapping[str, Any]) -> Execution:
        """Run a job in the copy as the last one left it."""
        return self._collect(self._submit(self.worker, job))

    def read_arrays(self, kinds: Mapping[str, str], room: int) -> dict[str, Any]:
        """The arrays in these files of the copy, for those that can be read."""
        run = self._collect(self._submit(self._reader, {"task": "read", "files": kinds, "room": room}))
        if "files" not in run.result:
            raise NotComparable(
                f"the files that {self.name} writes cannot be read: {run.error or run.last_words}"
            )
        return dict(run.result["files"])

    def relative(self, text: str) -> str:
        return text.replace(str(self.copy.root), ".")

    def _submit(self, worker: Worker, job: Mapping[str, Any]) -> int:
        shutil.rmtree(self._output, ignore_errors=True)
        (self._output / "tmp").mkdir(parents=True)
        reply = worker.run({**self._job, **job})
        if reply["timed_out"]:
            raise NotComparable(f"{self.name} did not finish in {self._job['timeout']:g} s; see --timeout")
        return int(reply["status"])

    def failure(self, run: Execution) -> NotComparable:
        """Why nothing can be learnt from a run of the original that failed."""
        if run.result.get("error", {}).get("unusable"):
            return NotComparable(run.error)
        reason = f"{self.name} fails: {run.error}"
        if self._as_tf1 and _GONE_FROM_TF2.search(run.error or ""):
            reason += (
                ". It uses a part of TF1 that tf.compat.v1 lacks, so it needs real TF 1.15: --tf1-python"
            )
        elif self._as_tf1:
            reason += ". It ran through tf.compat.v1, and may work on real TF 1.15: --tf1-python"
        return NotComparable(reason)

    def _refusal(self, path: str) -> str:
        advice = "give it a relative path instead"
        if any(path == str(Path(self.tree.root, name).resolve()) for name in self.tree.large):
            advice = "files over 100 MiB are linked there, and can only be read"
        if path == "/dev/shm":
            advice = "`multiprocessing` needs that, and gets its own once bubblewrap is installed"
        return f"{self.name} tried to write to {path}, outside its scratch copy, and was refused; {advice}"

    def _collect(self, status: int) -> Execution:
        report = self._output / "result.json"
        result = json.loads(report.read_bytes()) if report.exists() and status >= 0 else {}
        result = {key: value for key, value in result.items() if value is not None}
        if "stray" in result:
            raise NotComparable(f"{self.name} imports {result['stray']}, and not its scratch copy")
        if self.worker.is_confined and (refused := self._text("refused").splitlines()):
            raise NotComparable(self._refusal(refused[0]))
        printed, logged = self._text("stdout"), self._text("logged")
        last_words = last_line((self._output / "stderr").read_bytes().strip() or printed.encode())
        error = result.get("error", {}).get("message")
        if status < 0:
            error = f"{signal.strsignal(-status)} {last_words}".strip()
        losses = [float(word) for word in self._text("losses").split()]
        return Execution(status, printed, result, error, logged, losses, last_words)

    def _text(self, name: str) -> str:
        path = self._output / name
        if not path.exists():
            return ""
        if path.stat().st_size > MAX_PRINTED_BYTES:
            raise NotComparable(f"{self.name} prints more than the limit of 64 MiB")
        return self.relative(path.read_bytes().decode(errors="replace"))
