"""Records a CPU second of each form that a queue pipeline takes, beside the original on TF 1.15.

Run as `python benchmarks/speed/queue_forms.py TF1_PYTHON`.
"""

from __future__ import annotations

import math
import sys
from pathlib import Path

from measure import copy_of, judge, rewrite
from throughput import RECORDS, run_programs, write_data

_FORMS = ("sparse_labels", "padding_queue", "towers", "differing_threads", "two_batches", "reader_object")
_ROUNDS = 3
_READ = 5 * RECORDS


def compare(tf1_python: str) -> list[bool]:
    met = []
    with copy_of(Path(__file__).parent / "programs" / "forms") as old, copy_of(old) as new:
        write_data(old / "data.tfrecord")
        rewrite(new)
        for name in _FORMS:
            # A process for each, since one may switch it to graph mode.
            [before] = run_programs(tf1_python, [old / f"{name}.py"], old, _ROUNDS).values()
            [after] = run_programs(sys.executable, [new / f"{name}.py"], old, _ROUNDS).values()
            if not math.isclose(float(before["printed"]), float(after["printed"]), rel_tol=1e-3):
                sys.exit(f"{name}: the migrated program printed {after['printed']!r}, unlike the original")
            speeds = f"{_READ / after['cpu']:,.0f} records a CPU second, against {_READ / before['cpu']:,.0f}"
            met.append(judge(f"{name}: {speeds}", after["cpu"] <= before["cpu"], "the original's"))
    return met


if __name__ == "__main__":
    sys.exit(not all(compare(sys.argv[1])))
