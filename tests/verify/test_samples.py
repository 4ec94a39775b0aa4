"""Each sample project that ran on TF1 verifies, as a program and pipeline by pipeline."""

import pytest

from tf1migrate.verify import run
from tf1migrate.verify.discovery import PipelineFinder
from tf1migrate.verify.outcome import Outcome
from tf1migrate.verify.request import Request
from tf1migrate.verify.scratch import Tree
from tools.record_samples import SAMPLES, sample_names


@pytest.mark.parametrize(
    "name", [name for name in sample_names() if not (SAMPLES / name / "error.txt").exists()]
)
def test_sample_verifies(name, baseline, workers):
    tree = Tree(SAMPLES / name / "original")
    pipelines = tuple(target.name for target in PipelineFinder(tree).discover(None))
    result = run.verify(
        Request(tree.root, tf1_python=baseline, pipelines=pipelines, runs=("main.py",)), workers
    )
    problems = [check for check in result.checks if check.outcome is not Outcome.AGREED]
    if baseline is None and tree.mentions(r"\b(contrib|estimator)\b"):
        assert problems
        assert all("needs real TF 1.15" in (check.reason or "") for check in problems)
    else:
        assert (problems, result.exit_status) == ([], 0)
