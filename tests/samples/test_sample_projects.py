"""The golden tests: every folder of sample_projects/ is a case."""

import os
import shutil
import sys

import pytest

from tools.record_samples import SAMPLES, behaviour_on_tf1, read_tree, rewrite, run_main, sample_names


@pytest.fixture(params=sample_names())
def sample(request):
    return SAMPLES / request.param


@pytest.fixture
def migrated(sample):
    if not (sample / "migrated").is_dir():
        pytest.fail(f"no expected tree: run `python tools/record_samples.py --trees {sample.name}`")
    return sample / "migrated"


def test_rewrite_gives_the_expected_tree_and_then_changes_nothing(sample, migrated, tmp_path):
    folder = shutil.copytree(sample / "original", tmp_path / "project")
    first = rewrite(folder)
    assert read_tree(folder) == read_tree(migrated)
    assert first.returncode == int((sample / "exit_status.txt").read_text()), first.stderr
    second = rewrite(folder)
    assert read_tree(folder) == read_tree(migrated)
    assert second.returncode <= first.returncode, second.stderr
    assert "Traceback" not in first.stderr + second.stderr


def test_the_expected_tree_prints_on_tf2_what_the_original_did_on_tf1(sample, migrated):
    finished = run_main(sys.executable, migrated)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout == (sample / "output.txt").read_text(encoding="utf-8")


@pytest.mark.skipif(not os.environ.get("TF1_PYTHON"), reason="TF1_PYTHON is not set")
def test_the_recording_is_what_tf1_does(sample):
    paths = sample / "output.txt", sample / "error.txt"
    recorded = {path.name: path.read_text(encoding="utf-8") for path in paths if path.exists()}
    assert behaviour_on_tf1(os.environ["TF1_PYTHON"], sample) == recorded
