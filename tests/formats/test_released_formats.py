"""The files in 8e2ce38/ were written by the release of that commit, and must always open."""

import json
import shutil
import subprocess
from pathlib import Path

from click.testing import CliRunner

from tests.toy_rules import contents, rewrite, save
from tf1migrate.batch import run
from tf1migrate.batch.manifest import ManifestEntry
from tf1migrate.cli import main
from tf1migrate.verify import golden
from tf1migrate.verify.arrays import decode_batch

STORED = Path(__file__).with_name("8e2ce38")
OLD = "import tensorflow as tf\nlog = tf.log\n"
NEW = OLD.replace("tf.log", "tf.math.log")


def cut_off(folder):
    """As that release left it, when it was killed between two files."""
    save(folder, {"a.py": NEW, "b.py": OLD})
    shutil.copy(STORED / "journal.json", folder / ".tf1migrate-tmp-033c242c9a62.journal")


def test_a_journal_gives_the_old_content(tmp_path):
    cut_off(tmp_path)
    rewrite(tmp_path, stages=[])
    assert contents(tmp_path) == {"a.py": OLD, "b.py": OLD}


def test_the_run_of_a_journal_is_finished(tmp_path):
    cut_off(tmp_path)
    assert CliRunner().invoke(main, ["rewrite", str(tmp_path)]).exit_code == 0
    assert contents(tmp_path) == {"a.py": NEW, "b.py": NEW}


def test_a_batch_folder_is_resumed(tmp_path, monkeypatch):
    subprocess.run(["tar", "-xzf", STORED / "batch.tar.gz", "--no-same-owner"], cwd=tmp_path, check=True)
    before = json.loads((tmp_path / "work" / "summary.json").read_text())
    monkeypatch.setattr(run, "__version__", before["tool_version"])  # another version redoes the work
    entry = ManifestEntry(before["repositories"][0]["source"])
    [row] = run.run_batch([entry], tmp_path / "work", run.BatchOptions(), lambda rows: None)
    assert row.reused and row.as_data().items() >= before["repositories"][0].items()


def test_a_golden_file_opens():
    recorded = golden.load(STORED / "pipelines.golden")
    [pipeline] = recorded.pipelines
    batches = [
        array.values.tolist() for b in pipeline.passes[0].batches for array in decode_batch(b).values()
    ]
    assert (recorded.baseline.tensorflow, batches) == ("1.15.5", [[0, 1], [2, 3], [4]])
