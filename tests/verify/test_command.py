"""The command line, golden files, and what is left on disk."""

import contextlib
import gzip
import json
import sys

import pytest
from click.testing import CliRunner

from tf1migrate.cli import main

ORIGINAL = """
import tensorflow as tf

open("left-behind.txt", "w").close()

def load(path):
    spec = {"x": tf.io.FixedLenFeature([], tf.float32)}
    return tf.data.TFRecordDataset(path).map(lambda r: tf.io.parse_single_example(r, spec)).batch(5)
"""
WRONG = ORIGINAL.replace("batch(5)", "batch(5).map(lambda row: {'x': row['x'] * 1.001})")


@pytest.fixture
def command(workers, monkeypatch):
    monkeypatch.setattr("tf1migrate.cli.verify.Workers", lambda confine: contextlib.nullcontext(workers))
    return lambda *arguments: CliRunner().invoke(
        main, ["verify", *map(str, arguments)], catch_exceptions=False
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*")}


def test_migrates_a_copy_and_leaves_the_project_alone(command, project):
    folder = project(ORIGINAL)
    before = contents(folder)
    result = command(folder)
    assert result.exit_code == 0
    assert "runs the code" in result.stderr
    assert "baseline: tf.compat.v1 in graph mode" in result.stdout
    assert "agreed: inputs.py:load(path='{file}')\n  3 batches, to the end of the data" in result.stdout
    assert contents(folder) == before


def test_program_cannot_write_into_the_project_by_an_argument_or_a_link(command, project):
    folder = project({"main.py": "import sys\nfor name in sys.argv[1:]: print(open(name, 'w').write('x'))"})
    (folder / "link").symlink_to(folder / "main.py")
    before = contents(folder)
    assert command(folder, "--run", f"main.py link {folder}/new.txt").exit_code == 0
    assert contents(folder) == before


def test_code_imported_from_the_real_project_is_not_compared(command, project):
    folder = project({"src/helper.py": "print('hello')"})
    (folder / "main.py").write_text(f"import sys\nsys.path.append('{folder}/src')\nimport helper")
    result = command(folder, "--run", "main.py")
    assert (result.exit_code, "and not its scratch copy" in result.stdout) == (1, True)


def test_difference_as_text_and_json_and_within_tolerance(command, project):
    compared = (project(ORIGINAL), "--migrated", project(WRONG))
    result = command(*compared)
    assert result.exit_code == 1
    assert "a value differs at batch 0, component ['x'], index [0]\n    original: " in result.stdout
    document = json.loads(command(*compared, "--output-format", "json").stdout)
    assert (document["version"], document["outcome"], document["baseline"]["kind"]) == (
        1,
        "different",
        "compat",
    )
    assert document["checks"][0]["difference"]["index"] == [0]
    assert command(*compared, "--rtol", "0.01").exit_code == 0


@pytest.fixture
def golden(command, project, tmp_path):
    path = tmp_path / "golden.json.gz"
    files = {"inputs.py": ORIGINAL, "main.py": "print('hello')"}
    arguments = ("--pipeline", "inputs:load", "--run", "main.py", "--record", path)
    assert command(project(files), *arguments).exit_code == 0
    return path


def test_golden_file_stands_in_for_the_original(command, project, golden):
    result = command(
        project({"inputs.py": f"{ORIGINAL}# edited", "main.py": "print('hello')"}), "--golden", golden
    )
    assert (result.exit_code, "as it is" in result.stdout, "2 agreed" in result.stdout) == (0, True, True)
    result = command(project({"inputs.py": WRONG, "main.py": "print('bye')"}), "--golden", golden)
    assert (result.exit_code, "2 different" in result.stdout) == (1, True)


def test_a_program_in_a_golden_file_of_format_1_is_compared_as_it_was_recorded(command, project, tmp_path):
    behaviour = {"status": 0, "printed": "INFO:root:a\n", "records": {}, "error": None}
    program = {"command": ["main.py"], "skip_lines": None, "quantile": None, "notes": [], "reason": None}
    document = {"format": "tf1migrate-golden", "version": 1, "sources": "", "data": "", "pipelines": []}
    document["baseline"] = {"kind": "tf1", "tensorflow": "1.15.5"}
    document["programs"] = [{**program, "behaviour": behaviour}]
    (tmp_path / "golden").write_bytes(gzip.compress(json.dumps(document).encode()))
    source = "import logging, sys\nlogging.basicConfig(stream=sys.stdout, level=20, force=True)\n"
    for word, status in (("a", 0), ("b", 1)):
        folder = project({"main.py": f"{source}logging.info('{word}'); open('out', 'w').write('x')"})
        assert command(folder, "--golden", tmp_path / "golden").exit_code == status


def test_entry_points_that_were_not_run_are_named(command, project):
    folder = project({"inputs.py": ORIGINAL, "train.py": "import inputs\ninputs.load('a')"})
    assert command(folder).stdout.endswith("(use --run):\n  train.py\n1 agreed; 1 entry point not run\n")


def test_damaged_golden_files_are_refused(command, project, golden):
    folder, sound = project(ORIGINAL), golden.read_bytes()
    text = gzip.decompress(sound)
    damaged = {
        sound[:-20]: "is damaged",
        b"\x80\x04K\x01.": "not a golden file",
        gzip.compress(b"[]"): "not a golden file",
        gzip.compress(text.replace(b'"version": 2', b'"version": 3')): "format version 3",
        gzip.compress(text.replace(b'"float32"', b'"object"')): "is damaged",
        gzip.compress(text.replace(b'"tf1migrate-data/', b'"../')): "is damaged",
        gzip.compress(text.replace(b"\"'{file}'\"", b'"print(1)"')): "is damaged",
    }
    for content, message in damaged.items():
        golden.write_bytes(content)
        result = command(folder, "--golden", golden)
        assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pipeline", "load"], "takes module:function"),
        (["--pipeline", "absent:load"], "the module absent is not in"),
        (["--arg", "size"], "takes NAME=VALUE"),
        (["--data", "no-such-*"], "matches no file"),
        (["--run", "absent.py"], "must start with a script"),
        (["--run", "inputs.py", "--skip-lines", "("], "not a regular expression"),
        (["--tf1-python", "no-such-python"], "cannot run no-such-python"),
        (["--tf1-python", sys.executable], "needs TensorFlow 1.15"),
        (["--golden", __file__, "--batches", "3"], "cannot be used with --batches"),
        (["--record", "no-such-folder/golden"], "its folder does not exist"),
    ],
)
def test_wrong_usage(command, project, arguments, message):
    result = command(project(ORIGINAL), *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
