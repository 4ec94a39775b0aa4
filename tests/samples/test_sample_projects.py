"""The golden tests: every folder of sample_projects/ is a case."""

import os
import shutil
import sys

import pytest

import tf1migrate
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate, write
from tools.record_samples import (
    SAMPLES,
    behaviour_on_tf1,
    golden_tree,
    read_tree,
    rewrite,
    run_main,
    sample_names,
)


@pytest.fixture(params=sample_names())
def sample(request):
    return SAMPLES / request.param


@pytest.fixture
def migrated(sample):
    if not (sample / "migrated").is_dir():
        pytest.fail(f"no expected tree: run `python tools/record_samples.py --trees {sample.name}`")
    return sample / "migrated"


def test_rewrite_gives_the_expected_tree_which_prints_what_the_original_did(sample, migrated, tmp_path):
    folder = shutil.copytree(sample / "original", tmp_path / "project")
    first, tree = rewrite(folder), read_tree(folder)
    assert golden_tree(folder) == read_tree(migrated)
    assert first.returncode == int((sample / "exit_status.txt").read_text()), first.stderr
    second = rewrite(folder)
    assert read_tree(folder) == tree
    assert second.returncode <= first.returncode, second.stderr
    assert "Traceback" not in first.stderr + second.stderr
    finished = run_main(sys.executable, folder)
    assert finished.returncode == 0, finished.stderr
    assert finished.stdout == (sample / "output.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["sequence_tagging", "queue_image_classifier", "feed_dict_regression"])
def test_a_project_whose_lift_is_declined_runs_and_is_offered_it_again(name, tmp_path):
    folder = shutil.copytree(SAMPLES / name / "original", tmp_path / "project")
    write(migrate([folder], Options(), decide=lambda proposal: proposal.rule not in ("sessions", "store")))
    assert "compat.v1.Session" in (folder / "main.py").read_text()
    finished = run_main(sys.executable, folder)
    assert finished.stdout == (SAMPLES / name / "output.txt").read_text(encoding="utf-8"), finished.stderr
    assert rewrite(folder).returncode == 0
    assert not any("compat.v1" in text for text in read_tree(folder).values())


def test_a_chosen_pad_value_is_a_repair_and_reaches_the_batches(tmp_path):
    folder = shutil.copytree(SAMPLES / "captcha_ocr" / "original", tmp_path / "project")
    migration = tf1migrate.migrate(folder, write=True, pad_value=-1)
    assert migration.exit_status == 0
    assert b"@@ repaired: uneven-batch\n" in migration.patch
    assert "labels [[2, 9, 6, 14, -1], " in run_main(sys.executable, folder).stdout


@pytest.mark.skipif(not os.environ.get("TF1_PYTHON"), reason="TF1_PYTHON is not set")
def test_the_recording_is_what_tf1_does(sample):
    paths = sample / "output.txt", sample / "error.txt"
    recorded = {path.name: path.read_text(encoding="utf-8") for path in paths if path.exists()}
    assert behaviour_on_tf1(os.environ["TF1_PYTHON"], sample) == recorded
