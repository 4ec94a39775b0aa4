"""A training step of models over the store, beside the original's on TF 1.15."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from measure import copy_of, judge, rewrite

_MODELS = Path(__file__).parent / "programs" / "models"
_ONE_THREAD = {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1", "OMP_NUM_THREADS": "1"}


def compare(tf1_python: str, bert: Path | None, repeats: int) -> list[bool]:
    print("\nCPU time of a training step, on one thread")
    with copy_of(_MODELS) as original:
        for name in ("modeling.py", "optimization.py") if bert else ():
            shutil.copy(Path(bert or "", name), original)
        if not bert:
            (original / "bert_steps.py").unlink()
        with copy_of(original) as migrated:
            rewrite(migrated)
            names = sorted(path.name for path in original.glob("*_steps.py"))
            return [_compare(tf1_python, original / name, migrated / name, repeats) for name in names]


def _compare(tf1_python: str, original: Path, migrated: Path, repeats: int) -> bool:
    if "compat.v1" in migrated.read_text():
        sys.exit(f"{migrated.name} did not become native")
    turns = [(_step(tf1_python, original), _step(sys.executable, migrated)) for _ in range(repeats)]
    old, new = (1000 * statistics.median(side) for side in zip(*turns, strict=True))
    return judge(f"{original.stem}: {new:.1f} ms, and {old:.1f} on TF 1.15", new <= 1.1 * old, "110% at most")


def _step(python: str, program: Path) -> float:
    environment = os.environ | _ONE_THREAD
    done = subprocess.run(
        [python, program.name], cwd=program.parent, env=environment, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{program} failed:\n{done.stderr[-2000:]}")
    return float(done.stdout.split()[-1])
