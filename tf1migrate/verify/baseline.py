"""Build a virtual environment with real TensorFlow 1.15."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from tf1migrate.verify.outcome import VerifyError

_STEPS = {
    # Python 3.7's own pip does not know today's wheel tags. TensorFlow 1.15 cannot load protobuf 4.
    "upgrading pip": ["-m", "pip", "install", "--quiet", "--upgrade", "pip", "wheel"],
    "installing TensorFlow 1.15": ["-m", "pip", "install", "--quiet", "tensorflow==1.15.5", "protobuf<3.21"],
    "importing TensorFlow": ["-W", "ignore", "-c", "import tensorflow"],
}


def build(folder: Path, progress: Callable[[str], None]) -> Path:
    """Returns its Python. A finished environment is left as it is, and an unfinished one is completed."""
    folder = folder.absolute()
    python, mark = folder / "bin" / "python", folder / ".complete"
    if mark.exists() and _is_python37(python):
        return python
    is_ours = mark.exists() or (folder / ".building").exists()
    if folder.exists() and not is_ours and (not folder.is_dir() or any(folder.iterdir())):
        raise VerifyError(f"{folder} is in use for something else; name a new or empty folder")
    base = next(filter(_is_python37, _candidates()), None)
    if base is None:
        raise VerifyError(
            "TensorFlow 1.15 needs Python 3.7, and none was found. Install one (pyenv install 3.7, or"
            " conda create -n py37 python=3.7), and name it in PYTHON37 unless it is on PATH or in pyenv"
        )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".building").touch()
    _run(f"creating {folder}", [str(base), "-I", "-m", "venv", str(folder)], progress)
    for step, arguments in _STEPS.items():
        _run(step, [str(python), "-I", *arguments], progress)
    (folder / ".building").replace(mark)
    return python


def _run(step: str, command: list[str], progress: Callable[[str], None]) -> None:
    progress(step)
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        last_lines = (done.stdout + done.stderr).strip().splitlines()[-2:]
        raise VerifyError(f"{step} failed: {' '.join(last_lines)}")


def _candidates() -> Iterator[Path]:
    if named := os.environ.get("PYTHON37"):
        yield Path(shutil.which(named) or named)
        return
    if on_path := shutil.which("python3.7"):
        yield Path(on_path)
    # pyenv's own python3.7 on PATH runs only while that version is selected.
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    yield from sorted(pyenv.glob("versions/3.7*/bin/python"))


def _is_python37(python: Path) -> bool:
    command = [str(python), "-I", "-c", "import sys; print(sys.version_info[:2])"]
    try:
        return (
            subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout.strip() == b"(3, 7)"
        )
    except OSError:
        return False
