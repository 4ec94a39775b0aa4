"""The code that verify runs changes nothing of the user's. Each target here is a temporary folder."""

import subprocess

import pytest
from click.testing import CliRunner

from tf1migrate.cli import main
from tf1migrate.core.options import Options
from tf1migrate.verify import confinement, run
from tf1migrate.verify.migration import migrated_copy
from tf1migrate.verify.outcome import Outcome
from tf1migrate.verify.request import Request
from tf1migrate.verify.scratch import Tree
from tf1migrate.verify.workers import Workers

HEAD = "import os, shutil, tempfile\nimport tensorflow as tf\n"
WRITES = [
    "shutil.rmtree(KEPT)",
    "shutil.rmtree(KEPT, ignore_errors=True)",
    "tf.io.TFRecordWriter(KEPT + '/records').close()",
    "tf.io.gfile.rmtree(KEPT)",
    "open(KEPT + '/records', 'w')",
    "open('mine', 'w').close(); os.replace('mine', KEPT + '/records')",
    "try: os.remove(KEPT + '/records')\nexcept OSError: pass",
    "try: tf.io.gfile.remove(KEPT + '/records')\nexcept Exception: pass",
    "try: open(KEPT + '/records', 'a')\nexcept OSError: pass",
    "import pathlib\ntry: pathlib.Path(KEPT, 'new').write_text('x')\nexcept OSError: pass",
    "import numpy\ntry: numpy.save(KEPT + '/new', [1])\nexcept OSError: pass",
    "if not os.fork():\n try: open(KEPT + '/new', 'w')\n finally: os._exit(0)\nos.wait()",
    "os.system('echo x > ' + KEPT + '/records')",
    "import subprocess; subprocess.run(['rm', '-f', KEPT + '/records'], capture_output=True)",
]
REWRITES_ITS_DATA = """
import tensorflow as tf
def input_fn(path):
    with open(path, "w") as file:
        file.write("short\\n")
    return tf.data.TextLineDataset(path)
"""


@pytest.fixture(scope="module", params=confinement.CANDIDATES, ids=lambda kind: kind.__name__)
def kind(request):
    return request.param if confinement.works(request.param) else pytest.skip("it does not work here")


@pytest.fixture(scope="module")
def confined(kind, workers):
    if kind is confinement.best():
        yield workers
    else:
        with Workers(kind) as started:
            yield started


@pytest.fixture
def kept(tmp_path):
    folder = tmp_path / "kept"
    folder.mkdir()
    (folder / "records").write_text("the only copy\n")
    yield folder
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"records": "the only copy\n"}


def program(project, kept, line):
    return project({"main.py": f"{HEAD}KEPT = {str(kept)!r}\n{line}\nprint(1)\n"})


@pytest.mark.parametrize("line", WRITES)
def test_a_write_outside_is_refused_and_named(confined, project, kept, line):
    folder = program(project, kept, line)
    [check] = run.verify(Request(folder, folder, runs=("main.py",)), confined).checks
    assert check.outcome is Outcome.NOT_COMPARED
    assert f"the original tried to write to {kept}" in check.reason


@pytest.mark.parametrize("line", [*WRITES[1:4], *WRITES[8:10]])
def test_real_tf1_is_confined_too(workers, project, kept, line, tf1_python):
    folder = program(project, kept, line)
    [check] = run.verify(Request(folder, folder, tf1_python, runs=("main.py",)), workers).checks
    assert f"the original tried to write to {kept}" in check.reason


def test_a_refusal_in_the_migrated_code_is_no_difference(workers, project, kept):
    old, new = program(project, kept, "pass"), program(project, kept, WRITES[0])
    [check] = run.verify(Request(old, new, runs=("main.py",)), workers).checks
    assert check.outcome is Outcome.NOT_COMPARED
    assert f"the migrated code tried to write to {kept}" in check.reason


def test_a_preparation_is_confined(workers, project, kept):
    folder = program(project, kept, WRITES[1])
    [check] = run.verify(Request(folder, folder, prepares=("main.py",), runs=("main.py",)), workers).checks
    assert (check.name, f"tried to write to {kept}" in check.reason) == ("--prepare main.py", True)


def test_a_write_as_a_module_is_imported(workers, project, kept):
    source = f"{HEAD}shutil.rmtree({str(kept)!r})\ndef input_fn():\n    return tf.data.Dataset.range(3)\n"
    [check] = run.verify(Request(project(source)), workers).checks
    assert f"tried to write to {kept}" in check.reason


def test_scratch_folders_can_be_written(confined, project, kept):
    lines = "os.makedirs('a/b'); shutil.move(tempfile.mkstemp()[1], 'a/b/c'); shutil.rmtree('a')\n"
    folder = program(project, kept, lines + "open(os.devnull, 'w').write(open(KEPT + '/records').read())")
    assert run.verify(Request(folder, folder, runs=("main.py",)), confined).outcome is Outcome.AGREED


def test_multiprocessing_works_or_says_what_it_needs(confined, kind, project, kept):
    folder = program(project, kept, "import multiprocessing; multiprocessing.Lock()")
    [check] = run.verify(Request(folder, folder, runs=("main.py",)), confined).checks
    if kind is confinement.landlock:
        assert "once bubblewrap is installed" in check.reason
    else:
        assert check.outcome is Outcome.AGREED


def test_child_processes_are_confined(kind, tmp_path, kept):
    (scratch := tmp_path / "scratch").mkdir()
    script = 'ln "$1/records" link; echo x > link; rm -rf "$1"; echo x > made'
    subprocess.run([*kind(scratch), "/bin/sh", "-c", script, "sh", kept], cwd=scratch, capture_output=True)
    assert (scratch / "made").exists()


def test_data_files_cannot_be_written(confined, project, kept):
    folder = project(REWRITES_ITS_DATA)
    [check] = run.verify(Request(folder, folder, data=(str(kept / "records"),)), confined).checks
    assert f"tried to write to {kept / 'records'}" in check.reason


def test_without_confinement_only_the_flag_runs_code(project, kept, monkeypatch):
    monkeypatch.setattr(confinement, "CANDIDATES", [confinement.unconfined, lambda folder: ["/no/bwrap"]])
    arguments = ["verify", str(project(REWRITES_ITS_DATA)), "--data", str(kept / "records")]
    refused = CliRunner().invoke(main, arguments)
    assert refused.exit_code == 2 and "nothing was run" in refused.stderr
    assert CliRunner().invoke(main, [*arguments, "--unconfined"]).exit_code == 0


def test_the_copy_gets_support_files_and_honours_exclusions(project, tmp_path):
    source = "import tensorflow as tf\ndef f(x, y, n):\n    return tf.contrib.crf.crf_decode(x, y, n)\n"
    root = project({".git/HEAD": "", "src/model.py": source, "src/old [1]/model.py": source})
    copy = tmp_path / "src"
    assert migrated_copy(Tree(root / "src"), copy, Options(exclude=("src/old*",))) == []
    assert (copy / "tf1_support" / "crf.py").is_file()
    assert (copy / "old [1]" / "model.py").read_text() == source != (copy / "model.py").read_text()
