"""Migrate a program, run it before and after, and say what is wrong with the migration."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.migrating import migrate_files
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate
from tf1migrate.verify.outcome import Tolerance
from tf1migrate.verify.printed import Leeway, compare_printed

TOLERANCE = Leeway(Tolerance(rtol=1e-3, atol=2e-4), durations=False)
NOT_NATIVE = re.compile(r"compat\.v1|tf_keras|tf_slim|TF_USE_LEGACY_KERAS")


@dataclass
class Finished:
    output: str
    error: str | None  # the end of stderr, if the program failed


class TensorFlows:
    """Runs programs in forks of at most two interpreters: one with Keras 2, and one with Keras 3."""

    def __init__(self, tf1_python=None):
        self._tf1_python = tf1_python
        self._servers = {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers.values():
            server.communicate()

    def run_original(self, folder, files):
        """On real TensorFlow 1 if its interpreter was given, and else on tf.compat.v1 in graph mode."""
        for name, text in files.items():
            if not self._tf1_python:
                text = text.replace("import tensorflow as", "import tensorflow.compat.v1 as")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return self._run(self._tf1_python or sys.executable, folder, is_original=True, legacy_keras=True)

    def run_migrated(self, folder):
        legacy_keras = "TF_USE_LEGACY_KERAS" in (folder / "main.py").read_text()
        return self._run(sys.executable, folder, is_original=False, legacy_keras=legacy_keras)

    def _run(self, python, folder, is_original, legacy_keras):
        if (python, legacy_keras) not in self._servers:
            self._servers[python, legacy_keras] = _start(python, legacy_keras)
        server = self._servers[python, legacy_keras]
        print(json.dumps([str(folder), is_original]), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        error = f"wait status {status}\n{(folder / 'stderr.txt').read_text()[-1500:]}" if status else None
        return Finished((folder / "stdout.txt").read_text(), error)


def _start(python, legacy_keras):
    settings = {"TF_USE_LEGACY_KERAS": str(int(legacy_keras)), "PYTHONPATH": "", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(
        [python, "-B", str(Path(__file__).with_name("fork_server.py"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | settings,
    )


@dataclass
class Migration:
    files: dict[str, str]  # the originals
    folder: Path
    text: str  # of all the migrated files
    exit_status: int
    leftovers: list

    @property
    def is_native(self):
        return not NOT_NATIVE.search(self.text)


def migrate_program(folder, files, **options):
    result = migrate_files(folder / "migrated", files, **options)
    paths = [folder / "migrated" / name for name in files] + [f.path for f in result.files if f.is_new]
    text = "\n".join(path.read_text() for path in paths)
    leftovers = [finding for finding in result.findings if finding.level.is_leftover]
    return Migration(files, folder, text, result.exit_status, leftovers)


def fault_of(migration, tensorflows):
    """The first promise that the migration breaks, or None."""
    before = tensorflows.run_original(migration.folder / "original", migration.files)
    if before.error or not before.output:
        return f"the original fails or prints nothing: {before.error}"
    if blocked := [finding for finding in migration.leftovers if finding.level is Level.BLOCKED]:
        return f"blocked, though it runs on tf.compat.v1: {blocked[0].message}"
    after = tensorflows.run_migrated(migration.folder / "migrated")
    if after.error:
        return f"the migration fails: {after.error}"
    if difference := compare_printed(before.output, after.output, TOLERANCE):
        return f"the migration prints something else: {difference}"
    says_compat = any(finding.level is Level.COMPAT for finding in migration.leftovers)
    if migration.is_native == says_compat or migration.exit_status != bool(migration.leftovers):
        return f"exit status {migration.exit_status} and the findings do not fit the code"
    if any(file.changed for file in migrate([migration.folder / "migrated"], Options()).files):
        return "a second run changes it"
    return None
