"""Pipelines that TF2 cannot run as they are: the whole migration must print what TensorFlow 1.15 printed."""

import os
import subprocess
import sys

import pytest

from tests.migrating import migrate_files
from tests.pipelines.workbench import RULES, programs_in, write_program
from tf1migrate.core.findings import Level

RECORDS = """--- records.py
slim = tf.contrib.slim

def describe(files, reader=None):
    if reader is None:
        reader = tf.TFRecordReader
    features = {"id": tf.FixedLenFeature([], tf.int64), "tags": tf.VarLenFeature(tf.int64)}
    handlers = {name: slim.tfexample_decoder.Tensor(name) for name in features}
    decoder = slim.tfexample_decoder.TFExampleDecoder(features, handlers)
    return slim.dataset.Dataset(files, reader, decoder, num_samples=5, items_to_descriptions={})
"""
PROGRAMS = {name: text.partition(">>> ")[::2] for name, text in programs_in("contrib.txt").items()}
# Each gets a process of its own, since a migrated program may switch the whole of it to graph mode.
RUN_EACH = """
import importlib, os, runpy, signal, sys, traceback
importlib.import_module(sys.argv[1])
for folder in sys.argv[2:]:
    if not os.fork():
        signal.alarm(100)
        sys.path[0], sys.stdout = folder, open(folder + "/printed", "w")
        try:
            runpy.run_path(folder + "/main.py", run_name="__main__")
        except Exception:
            traceback.print_exc(file=sys.stdout)
        sys.stdout.flush()
        os._exit(0)
    os.wait()
"""


def files_of(program):
    return write_program(program + RECORDS * ("import records" in program))


def printed(python, library, folders, data):
    environment = os.environ | {"TF_USE_LEGACY_KERAS": "1"}
    command = [python, "-c", RUN_EACH, library, *map(str, folders.values())]
    subprocess.run(command, cwd=data, env=environment, check=True, capture_output=True, timeout=600)
    return {name: (folder / "printed").read_text() for name, folder in folders.items()}


def test_the_migrations_print_what_tf1_did(data, tmp_path):
    folders = {name: tmp_path / str(number) for number, name in enumerate(PROGRAMS)}
    for name, (program, _) in PROGRAMS.items():
        result = migrate_files(folders[name], files_of(program))
        assert [f.message for f in result.findings if f.rule in RULES and f.level.is_leftover] == [], name
        text = (folders[name] / "main.py").read_text()
        for word in ("DataProvider", "prefetch_queue", "contrib", "train.batch", "start_queue_runners"):
            assert word not in text, name
    assert printed(sys.executable, "tf_slim", folders, data) == {n: out for n, (_, out) in PROGRAMS.items()}


def test_an_image_handler_that_cannot_be_rewritten_stays_on_tf_slim(tmp_path):
    program = write_program("handler = tf.contrib.slim.tfexample_decoder.Image(repeated=True)")
    assert max(finding.level for finding in migrate_files(tmp_path, program).findings) is Level.COMPAT
    assert "slim_fixes.apply()" in (tmp_path / "main.py").read_text()


@pytest.mark.skipif(not os.environ.get("TF1_PYTHON"), reason="TF1_PYTHON is not set")
def test_tf1_prints_what_is_recorded(data, tmp_path):
    folders = {name: tmp_path / str(number) for number, name in enumerate(PROGRAMS)}
    for name, (program, _) in PROGRAMS.items():
        folders[name].mkdir()
        for path, text in files_of(program).items():
            (folders[name] / path).write_text(text)
    found = printed(os.environ["TF1_PYTHON"], "tensorflow.contrib.slim", folders, data)
    assert found == {name: output for name, (_, output) in PROGRAMS.items()}
