"""How fast migrated programs run, beside the same program in expert TF2 and the original on TF 1.15."""

from __future__ import annotations

import json
import math
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

from measure import copy_of, judge, rewrite

from tf1migrate.records.example import Example, Feature, encode_example
from tf1migrate.records.tfrecord import write_records

_HERE = Path(__file__).parent
RECORDS = 4000
_ROUNDS_PER_REPEAT = 5  # many short runs by turns, since the speed of a shared machine drifts
# How much work each program does: the pipelines read the file five times.
_WORK = {"dataset": (5 * RECORDS, "records"), "queues": (5 * RECORDS, "records"), "train": (3000, "steps")}


def compare(tf1_python: str | None, repeats: int) -> list[bool]:
    rounds = _ROUNDS_PER_REPEAT * repeats
    with copy_of(_HERE / "programs") as folder, copy_of(folder / "tf1") as migrated:
        write_data(folder / "data.tfrecord")
        rewrite(migrated)
        programs = [side / f"{name}.py" for name in _WORK for side in (migrated, folder / "tf2")]
        batched = folder / "tf2" / "dataset_parsed_in_batches.py"
        runs = run_programs(sys.executable, [*programs, batched], folder, rounds)
        if tf1_python:
            runs |= run_programs(
                tf1_python, [folder / "tf1" / f"{name}.py" for name in _WORK], folder, rounds
            )

    print("\nThroughput a second of wall time (and of CPU time)")
    met = []
    for name, (work, unit) in _WORK.items():
        sides = {"migrated": migrated, "expert": folder / "tf2", "TF 1.15": folder / "tf1"}
        found = {label: runs[path] for label, side in sides.items() if (path := side / f"{name}.py") in runs}
        if name == "dataset":
            found["parsed after batching"] = runs[batched]
        for label, run in found.items():
            if not math.isclose(float(run["printed"]), float(found["expert"]["printed"]), rel_tol=1e-3):
                sys.exit(f"{name}: the {label} program printed {run['printed']!r}, unlike the expert's")
            print(f"{name}, {label}: {work / run['wall']:,.0f} {unit} ({work / run['cpu']:,.0f})")
        ratio = found["expert"]["wall"] / found["migrated"]["wall"]
        met.append(judge(f"{name}: {ratio:.0%} of the expert's speed", ratio >= 0.9, "90%"))
    return met


def write_data(path: Path) -> None:
    rng = random.Random(0)
    examples = (
        Example(
            {
                "x": Feature("float32", tuple(rng.random() for _ in range(16))),
                "label": Feature("int64", (rng.randrange(10),)),
            }
        )
        for _ in range(RECORDS)
    )
    write_records(path, map(encode_example, examples))


def run_programs(python: str, programs: list[Path], folder: Path, rounds: int) -> dict[Path, Any]:
    command = [
        python,
        str(_HERE / "time_programs.py"),
        str(rounds),
        *map(str, programs),
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"a program failed under {python}:\n{done.stderr[-2000:]}")
    return dict(zip(programs, json.loads(done.stdout), strict=True))
