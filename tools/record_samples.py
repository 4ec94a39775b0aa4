"""Record what the projects in sample_projects/ are expected to do.

    TF1_PYTHON=/path/to/python3.7 python tools/record_samples.py [NAME...]
    python tools/record_samples.py --trees [NAME...]

The first form runs each original on real TensorFlow 1.15 and records its output. The second migrates
each original, and keeps the tree only if it prints that same output on the installed TensorFlow 2.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SAMPLES = ROOT / "sample_projects"
Finished = subprocess.CompletedProcess[str]


class RecordingError(Exception):
    pass


def sample_names() -> list[str]:
    return sorted(path.name for path in SAMPLES.iterdir() if path.is_dir())


def read_tree(folder: Path) -> dict[str, str]:
    """Binary files, such as checkpoints, are read without loss too."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {p.relative_to(folder).as_posix(): p.read_bytes().decode(errors="surrogateescape") for p in files}


def golden_tree(folder: Path) -> dict[str, str]:
    """With a list of its support modules in place of their text, which tests/support covers."""
    tree = read_tree(folder)
    support = [name for name in tree if "tf1_support/" in name]
    listed = {"tf1_support.txt": "".join(f"{name}\n" for name in support)} if support else {}
    return {name: text for name, text in tree.items() if name not in support} | listed


def rewrite(folder: Path) -> Finished:
    """Migrate a folder in place with this checkout's tf1migrate."""
    return _run([sys.executable, "-m", "tf1migrate", "rewrite", "."], folder, PYTHONPATH=str(ROOT))


def run_main(python: str, project: Path, patch: Path | None = None) -> Finished:
    """Run a copy of the project, since it writes files."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(project, Path(scratch, "project"))
        if patch:
            _stdout_of(
                _run(["git", "apply", str(patch)], folder, GIT_CEILING_DIRECTORIES=scratch), patch.name
            )
        return _run([python, "main.py"], folder, PYTHONPATH="", TF_CPP_MIN_LOG_LEVEL="3")


def behaviour_on_tf1(python: str, sample: Path) -> dict[str, str]:
    """The texts of output.txt and, for an original that has a fault, of error.txt."""
    original, correction = run_main(python, sample / "original"), sample / "correction.diff"
    if not correction.exists():
        return {"output.txt": _stdout_of(original, "the original")}
    errors = re.findall(r"^(?:\w+\.)*(\w+Error: .*)", original.stderr, re.MULTILINE)
    if original.returncode == 0 or not errors:
        raise RecordingError("there is a correction.diff, but the original raises no error")
    corrected = run_main(python, sample / "original", correction)
    # The names of graph functions vary from run to run, and so do the shapes that a failed batch reports.
    error = re.sub(r"\{\{.*?\}\} | Shapes are: .*", "", errors[-1])
    return {"output.txt": _stdout_of(corrected, "the corrected original"), "error.txt": f"{error}\n"}


def record_output(python: str, sample: Path) -> None:
    texts = behaviour_on_tf1(python, sample)
    (sample / "error.txt").unlink(missing_ok=True)
    for name, text in texts.items():
        (sample / name).write_text(text, encoding="utf-8")


def record_tree(sample: Path) -> None:
    if not (sample / "output.txt").exists():
        raise RecordingError("record its output first")
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(sample / "original", Path(scratch, "project"))
        result = rewrite(folder)
        if result.returncode not in (0, 1) or "Traceback" in result.stderr:
            raise RecordingError(f"the rewrite failed:\n{result.stderr}")
        output = _stdout_of(run_main(sys.executable, folder), "the migrated project")
        if output != (sample / "output.txt").read_text(encoding="utf-8"):
            raise RecordingError(f"the migrated project prints something else:\n{output}")
        shutil.rmtree(sample / "migrated", ignore_errors=True)
        for name, text in golden_tree(folder).items():
            (sample / "migrated" / name).parent.mkdir(parents=True, exist_ok=True)
            (sample / "migrated" / name).write_bytes(text.encode(errors="surrogateescape"))
    (sample / "exit_status.txt").write_text(f"{result.returncode}\n")


def _run(command: list[str], folder: Path, **environment: str) -> Finished:
    # A project that needs legacy Keras must ask for it itself.
    inherited = {name: value for name, value in os.environ.items() if name != "TF_USE_LEGACY_KERAS"}
    # Importing TF2 sets TF2_BEHAVIOR, which TF 1.15 obeys too.
    environment = {**inherited, "PYTHONIOENCODING": "utf-8", "TF2_BEHAVIOR": "0", **environment}
    return subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=600
    )


def _stdout_of(finished: Finished, what: str) -> str:
    if finished.returncode:
        raise RecordingError(f"{what} failed:\n" + "\n".join(finished.stderr.splitlines()[-15:]))
    return finished.stdout


def _tf1_python() -> str | None:
    python = shutil.which(os.environ.get("TF1_PYTHON", ""))
    if not python:
        return None
    python = os.path.abspath(python)
    version = _run([python, "-c", "import tensorflow; print(tensorflow.__version__)"], ROOT).stdout
    return python if version.startswith("1.15.") else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="folders of sample_projects/ (default: all)")
    parser.add_argument("--trees", action="store_true", help="refresh migrated/ and exit_status.txt")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(sample_names()):
        parser.error(f"no such sample project: {', '.join(sorted(unknown))}")
    python = None if arguments.trees else _tf1_python()
    if not arguments.trees and not python:
        parser.error("set TF1_PYTHON to a Python that has TensorFlow 1.15")
    status = 0
    for name in arguments.names or sample_names():
        try:
            if python:
                record_output(python, SAMPLES / name)
            else:
                record_tree(SAMPLES / name)
            print(f"{name}: recorded", flush=True)
        except RecordingError as error:
            print(f"{name}: not recorded: {error}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
