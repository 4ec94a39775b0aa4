"""Carry out a verification."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from tf1migrate.verify import golden, pipelines, programs
from tf1migrate.verify.commands import Command
from tf1migrate.verify.data import Data
from tf1migrate.verify.discovery import PipelineFinder, Target
from tf1migrate.verify.entry_points import not_run
from tf1migrate.verify.golden import Golden
from tf1migrate.verify.migration import migrated_copy
from tf1migrate.verify.outcome import Baseline, Check, Verification, VerifyError
from tf1migrate.verify.preparation import PreparationFailed, Prepared, prepare
from tf1migrate.verify.request import DEFAULT_BATCHES, Request, folder_of
from tf1migrate.verify.scratch import Tree
from tf1migrate.verify.side import Side
from tf1migrate.verify.workers import Worker, Workers

Progress = Callable[[str], None]


def verify(request: Request, workers: Workers, progress: Progress = lambda step: None) -> Verification:
    """Raises VerifyError if it cannot start."""
    try:
        with (
            tempfile.TemporaryDirectory(dir=workers.folder, ignore_cleanup_errors=True) as scratch,
            tempfile.TemporaryDirectory(prefix="tf1migrate-", ignore_cleanup_errors=True) as store,
        ):
            return _Verifier(
                request, workers, progress, Path(scratch).resolve(), Path(store).resolve()
            ).verify()
    except OSError as error:
        raise VerifyError(f"{error.filename or request.path}: {error.strerror}") from None


class _Verifier:
    def __init__(
        self, request: Request, workers: Workers, progress: Progress, scratch: Path, store: Path
    ) -> None:
        """The code that is run can write under `scratch`, but not under `store`."""
        self.request = request
        self.workers = workers
        self.progress = progress
        self.scratch = scratch
        self.store = store
        self.tree = Tree(request.root)
        self.data = Data.matching(request.data)
        self.warnings: list[str] = []
        self.failures: list[Check] = []

    def verify(self) -> Verification:
        request = self.request
        commands, preparations = request.commands(), request.preparations()
        recorded = self._load(request.golden) if request.golden else None
        tree, origin = self._migrated_tree(recorded)
        # TensorFlow reads this variable while it is imported, which is before the user's code can set it.
        worker = self.workers.get(sys.executable, tree.mentions("TF_USE_LEGACY_KERAS"))
        recorded = recorded or self._record(commands, preparations, worker)
        if request.record:
            self._save(recorded, request.record)
        if worker.tensorflow.startswith("1."):
            raise VerifyError("tf1migrate must run beside TensorFlow 2; give TF1 with --tf1-python")
        side = self._side("the migrated code", tree, recorded.prepared, worker, worker)
        source = str(request.golden) if request.golden else None
        result = Verification(
            recorded.baseline, worker.tensorflow, origin, source, self.failures, self.warnings
        )
        result.prepared = recorded.prepared.commands
        for pipeline in recorded.pipelines:
            self.progress(f"running the migrated {pipeline.file}:{pipeline.function}")
            result.checks.append(pipelines.check(pipeline, side, self.data, request.tolerance))
        for program in recorded.programs:
            if program.behaviour:
                self.progress(f"running the migrated {program.name}")
            result.checks.append(programs.check(program, side, request.tolerance))
        left = not_run(self.tree, [program.command for program in recorded.programs if program.behaviour])
        result.not_run = [name for name in left if self._only_file in (None, name)]
        return result

    @property
    def _only_file(self) -> str | None:
        return None if self.request.path.is_dir() else self.request.path.resolve().name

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
        folder = self.store / "rewritten" / request.root.name
        self.warnings += migrated_copy(self.tree, folder, request.options)
        return Tree(folder), f"a scratch copy of {request.path}"

    def _record(self, commands: list[Command], preparations: list[Command], reader: Worker) -> Golden:
        request = self.request
        given, targets = request.literals(), self._targets()
        worker = self._baseline_worker()
        baseline = Baseline("tf1" if request.tf1_python else "compat", worker.tensorflow)
        recorded = Golden(baseline, self.tree.digest, self.data.fingerprint)

        def original() -> Side:
            return self._side(
                "the original", self.tree, recorded.prepared, worker, reader, not request.tf1_python
            )

        try:
            if preparations:
                recorded.prepared = prepare(original(), preparations, self.store / "prepared", self.progress)
        except PreparationFailed as failure:
            self.failures.append(failure.check)
            return recorded
        side = original()
        for target in targets:
            self.progress(f"running the original {target.name}")
            batches = request.batches or DEFAULT_BATCHES
            recorded.pipelines += pipelines.record(side, target, given, self.data, batches)
        for command in commands:
            self.progress(f"running the original {command.name}")
            recorded.programs.append(programs.record(side, command, request))
        if any(recording.passes for recording in recorded.pipelines):
            unused = given.keys() - {name for recording in recorded.pipelines for name in recording.arguments}
            self.warnings += [f"--arg {name} was not used by any pipeline" for name in sorted(unused)]
        return recorded

    def _targets(self) -> list[Target]:
        request = self.request
        if request.runs and not request.pipelines:
            return []
        finder = PipelineFinder(self.tree)
        if request.pipelines:
            return [finder.named(text) for text in request.pipelines]
        only_file = self._only_file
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

    def _side(
        self, name: str, tree: Tree, prepared: Prepared, worker: Worker, reader: Worker, as_tf1: bool = False
    ) -> Side:
        """It replaces the side before it. All run at one path, since programs store paths in their files."""
        # The copy has the original's name, which matters if the folder is a package.
        folder = self.scratch / "copy" / (self.request.root.name or "project")
        shutil.rmtree(folder.parent, ignore_errors=True)
        return Side(
            name, prepared.laid_over(tree), folder, worker, reader, self.request, as_tf1, [prepared.root]
        )
