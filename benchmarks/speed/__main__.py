"""Measure `tf1migrate rewrite` against tf_upgrade_v2, and the migrated code against TF2 by an expert.

Both tools are taken from beside the Python that runs this. They work on copies.
Exits 1 if a target is missed. docs/performance.md explains each row.
"""

from __future__ import annotations

import argparse
import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

import corpus
import scaling
import throughput
import training_steps

import tf1migrate

PARTS = ("corpus", "small", "scaling", "throughput", "steps")


def main() -> int:
    parser = argparse.ArgumentParser("python benchmarks/speed", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument(
        "--corpus", type=Path, help="a folder with a folder for each project (default: download the releases)"
    )
    parser.add_argument(
        "--baseline", type=Path, help="a JSON file that keeps tf_upgrade_v2's corpus times for the next run"
    )
    parser.add_argument(
        "--tf1-python", default=os.environ.get("TF1_PYTHON"), help="a Python with TensorFlow 1.15"
    )
    parser.add_argument("--bert", type=Path, help="a checkout of google-research/bert, to time its steps too")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each figure (default: 3)")
    args = parser.parse_args()
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if args.corpus and not (args.corpus.is_dir() and corpus.projects_in(args.corpus)):
        parser.error(f"{args.corpus} holds no project folders")
    parts = args.only or PARTS

    compileall.compile_dir(Path(tf1migrate.__file__).parent, quiet=1)  # as an installation does
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    met: list[bool] = []
    with tempfile.TemporaryDirectory() as downloads:
        if "corpus" in parts:
            projects = corpus.projects_in(args.corpus or corpus.download(Path(downloads)))
            met += corpus.compare_projects(projects, args.baseline, args.repeats)
        if "small" in parts:
            met += corpus.compare_small_file(args.repeats)
    if "scaling" in parts:
        met += scaling.compare(args.repeats)
    if "throughput" in parts:
        met += throughput.compare(args.tf1_python, args.repeats)
    if "steps" in parts and args.tf1_python:
        met += training_steps.compare(args.tf1_python, args.bert, args.repeats)
    return 0 if all(met) else 1


sys.exit(main())
