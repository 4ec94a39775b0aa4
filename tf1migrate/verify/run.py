"""Carry out a verification."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from tf1migrate.verify import golden, pipelines, programs
from tf1migrate.verify.data import Data
from tf1migrate.verify.discovery import Finder, Target
from tf1migrate.verify.golden import Golden
from tf1migrate.verify.migration import migrated_copy
from tf1migrate.verify.outcome import Baseline, Verification, VerifyError
from tf1migrate.verify.request import DEFAULT_BATCHES, Request, folder_of
from tf1migrate.verify.scratch import Tree
from tf1migrate.verify.side import Side
from tf1migrate.verify.workers import Worker, Workers

Progress = Callable[[str], None]


def verify(request: Request, workers: Workers, progress: Progress = lambda step: None) -> Verification:
    """Raises VerifyError if it cannot start."""
    try:
        with tempfile.TemporaryDirectory(dir=workers.folder, ignore_cleanup_errors=True) as scratch:
            return _Verifier(request, workers, progress, Path(scratch).resolve()).verify()
    except OSError as error:
        raise VerifyError(f"{error.filename or request.path}: {error.strerror}") from None


class _Verifier:
    def __init__(self, request: Request, workers: Workers, progress: Progress, scratch: Path) -> None:
        self.request = request
        self.workers = workers
        self.progress = progress
        self.scratch = scratch
        self.tree = Tree(request.root)
        self.data = Data.matching(request.data)
        self.warnings = [f"{name} is over 100 MiB, and was not copied" for name in self.tree.too_large]

    def verify(self) -> Verification:
        request = self.request
        recorded = self._load(request.golden) if request.golden else None
        tree, origin = self._migrated_tree(recorded)
        # TensorFlow reads this variable while it is imported, which is before the user's code can set it.
        worker = self.workers.get(sys.executable, tree.mentions("TF_USE_LEGACY_KERAS"))
        recorded = recorded or self._record()
        if request.record:
            self._save(recorded, request.record)
        if worker.tensorflow.startswith("1."):
            raise VerifyError("tf1migrate must run beside TensorFlow 2; give TF1 with --tf1-python")
        side = self._side("the migrated code", tree, worker)
        source = str(request.golden) if request.golden else None
        result = Verification(recorded.baseline, worker.tensorflow, origin, source, warnings=self.warnings)
        for pipeline in recorded.pipelines:
            self.progress(f"running the migrated {pipeline.file}:{pipeline.function}")
            result.checks.append(pipelines.check(pipeline, side, self.data, request.tolerance))
        for program in recorded.programs:
            self.progress(f"running the migrated {program.name}")
            result.checks.append(programs.check(program, side, request.tolerance))
        return result

    def _load(self, path: Path) -> Golden:
        recorded = golden.load(path)
        if recorded.data != self.data.fingerprint:
            wanted = "the same --data files" if recorded.data else "no --data"
            raise VerifyError(f"{path} was recorded on other data; check it with {wanted}")
        return recorded

    def _save(self, recorded: Golden, path: Path) -> None:
        if any(one.passes for one in recorded.pipelines) or any(one.behaviour for one in recorded.programs):
            golden.save(recorded, path)
        else:
            self.warnings.append(f"{path} was not written, as nothing could be recorded")

    def _migrated_tree(self, recorded: Golden | None) -> tuple[Tree, str]:
        request = self.request
        if request.migrated:
            return Tree(folder_of(request.migrated)), str(request.migrated)
        if recorded and recorded.sources != self.tree.digest:
            return self.tree, f"{request.path} as it is"
        self.progress("migrating a scratch copy")
        folder = self.scratch / "rewritten" / request.root.name
        self.warnings += migrated_copy(self.tree, folder, request.options)
        return Tree(folder), f"a scratch copy of {request.path}"

    def _record(self) -> Golden:
        request = self.request
        given, commands, targets = request.literals(), request.commands(), self._targets()
        worker = self._baseline_worker()
        side = self._side("the original", self.tree, worker, as_tf1=not request.tf1_python)
        baseline = Baseline("tf1" if request.tf1_python else "compat", worker.tensorflow)
        recorded = Golden(baseline, self.tree.digest, self.data.fingerprint)
        for target in targets:
            self.progress(f"running the original {target.name}")
            batches = request.batches or DEFAULT_BATCHES
            recorded.pipelines += pipelines.record(side, target, given, self.data, batches)
        for command in commands:
            self.progress(f"running the original {' '.join(command)}")
            recorded.programs.append(programs.record(side, command, request.skip_lines, request.tolerance))
        if any(recording.passes for recording in recorded.pipelines):
            unused = given.keys() - {name for recording in recorded.pipelines for name in recording.arguments}
            self.warnings += [f"--arg {name} was not used by any pipeline" for name in sorted(unused)]
        return recorded

    def _targets(self) -> list[Target]:
        request = self.request
        if request.runs and not request.pipelines:
            return []
        finder = Finder(self.tree)
        if request.pipelines:
            return [finder.named(text) for text in request.pipelines]
        only_file = None if request.path.is_dir() else request.path.resolve().name
        if notebooks := [name for name in self.tree.files if name.endswith(".ipynb") and not only_file]:
            self.warnings.append(f"notebooks, such as {notebooks[0]}, are not verified")
        # Running a file that does not parse gives the outcome that it deserves, with the error.
        unreadable = [Target(file, "*") for file in finder.unreadable if only_file in (None, file)]
        return [*finder.discover(only_file), *unreadable]

    def _baseline_worker(self) -> Worker:
        python = self.request.tf1_python
        if python is None:
            needs_keras_2 = self.tree.mentions(r"\.layers\b|rnn_cell|keras") and find_spec("tf_keras")
            return self.workers.get(sys.executable, bool(needs_keras_2))
        worker = self.workers.get(python)
        if not worker.tensorflow.startswith("1.15."):
            raise VerifyError(f"--tf1-python needs TensorFlow 1.15, but {python} has {worker.tensorflow}")
        return worker

    def _side(self, name: str, tree: Tree, worker: Worker, as_tf1: bool = False) -> Side:
        # Both copies have the original's name, which matters if the folder is a package.
        folder = self.scratch / name.split()[1] / (self.request.root.name or "project")
        return Side(name, tree, folder, worker, self.request, as_tf1)
