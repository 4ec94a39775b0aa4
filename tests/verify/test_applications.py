"""Preparation, logs, result files, training runs, and the entry points that were left out."""

import os

import pytest

from tf1migrate.verify import run, scratch
from tf1migrate.verify.outcome import Outcome, VerifyError
from tf1migrate.verify.request import Request

TRAIN = """
import os
import tensorflow as tf
weights = tf.get_variable("weights", initializer=tf.random_normal([3]))
step = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(weights * weights))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run(step)
    tf.train.Saver().save(sess, os.path.abspath("out/model"), global_step=4)
"""
TRAIN_MIGRATED = """
import tensorflow as tf
weights = tf.Variable(tf.random.normal([3]))
@tf.function
def step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weights * weights)
    weights.assign_sub(0.1 * tape.gradient(loss, weights))
for _ in range(4):
    step()
tf.compat.v1.train.Saver({"weights": weights}).save(None, "out/model", global_step=4)
"""
EVALUATE = """
import tensorflow as tf
tf.logging.set_verbosity(tf.logging.INFO)
weights = tf.get_variable("weights", [3])
with tf.Session() as sess:
    tf.train.Saver().restore(sess, tf.train.latest_checkpoint("out"))
    tf.logging.info("score %s", sess.run(tf.reduce_sum(weights * weights) + 1))
"""
EVALUATE_MIGRATED = """
import tensorflow as tf
from absl import logging
logging.set_verbosity(logging.INFO)
weights = tf.train.load_variable(tf.train.latest_checkpoint("out"), "weights")
logging.info("score %s", (weights * weights).sum() + 1)
"""
ORIGINAL = {"train.py": TRAIN, "evaluate.py": EVALUATE}


def test_both_sides_start_from_what_was_prepared(verify, project, workers, baseline, tmp_path):
    migrated = {"train.py": "1 / 0", "evaluate.py": EVALUATE_MIGRATED}
    golden = tmp_path / "golden"
    settings = {"prepares": ("train.py",), "runs": ("evaluate.py",), "record": golden}
    result = verify(ORIGINAL, migrated, tf1_python=baseline, **settings)
    assert (result.outcome, result.checks[0].compared) == (Outcome.AGREED, "exit status 0, 1 logged line")
    assert (result.prepared, result.not_run) == (["train.py"], ["train.py"])
    for right, wrong, kind in [("+ 1", "+ 1", None), ("+ 1", "+ 2", "log"), ('"weights"', '"w"', "error")]:
        folder = project({"evaluate.py": EVALUATE_MIGRATED.replace(right, wrong)})
        [check] = run.verify(Request(folder, golden=golden), workers).checks
        assert (check.difference and check.difference.kind, check.reason) == (kind, None)


def test_preparations_follow_one_another_and_runs_do_not(verify):
    files = {
        "stale.txt": "",
        "first.py": "import os; os.remove('stale.txt'); os.mkdir('empty'); open('a', 'w').write('1')",
        "second.py": "open('b', 'w').write(open('a').read() + '2')",
        "main.py": "import os; assert open('b').read() == '12' and not os.path.exists('stale.txt')\n"
        "os.rmdir('empty'); os.remove('b'); print('fine')",
    }
    result = verify(files, files, prepares=("first.py", "second.py"), runs=("main.py", "main.py"))
    assert [check.outcome for check in result.checks] == [Outcome.AGREED] * 2


@pytest.mark.parametrize(
    ("source", "reason"), [("1 / 0", "ZeroDivisionError"), ("exit('no data')", "no data")]
)
def test_nothing_runs_after_a_failed_preparation(verify, source, reason):
    files = {"first.py": source, "main.py": "print(1)"}
    [check] = verify(files, files, prepares=("first.py",), runs=("main.py",)).checks
    assert (check.name, check.outcome) == ("--prepare first.py", Outcome.NOT_COMPARED)
    assert reason in check.reason


def test_training_is_compared_in_outline(verify, project, workers, baseline, tmp_path):
    golden = tmp_path / "golden"
    result = verify(
        ORIGINAL, {"train.py": TRAIN_MIGRATED}, tf1_python=baseline, runs=("train.py",), record=golden
    )
    [check] = result.checks
    assert check.compared == (
        "training: 4 steps on each side, with finite losses;"
        " the same names and shapes in out/model-N (1 variable)"
    )
    assert "that is all this shows" in check.notes[0]
    faults = {
        ('"weights":', '"w":'): "has w",
        ("[3]", "[4]"): "[4]",
        ("range(4)", "range(0)"): "takes no step",
        ("weights * weights", "weights / 0"): "at step 1",
        ("0.1 *", "1e38 *"): "at step 2",
        ("out/model", "out/other"): "not written",
    }
    for (right, wrong), expected in faults.items() if baseline is None else ():
        folder = project({"train.py": TRAIN_MIGRATED.replace(right, wrong)})
        assert expected in run.verify(Request(folder, golden=golden), workers).checks[0].difference.migrated


KERAS = """
import numpy as np, tensorflow as tf
model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
model.compile(optimizer="sgd", loss="mse")
model.fit(np.ones((6, 2)), np.ones((6, 1)), batch_size=2)
print("fitted")
"""


def test_the_progress_bar_of_keras_is_left_out(verify):
    assert verify(KERAS, KERAS, runs=("inputs.py",)).checks[0].compared == "exit status 0, 1 printed line"


def test_a_checkpoint_that_no_draw_decides_is_compared_by_value(verify):
    old, new = (
        text.replace("tf.random_normal", "tf.ones").replace("tf.random.normal", "tf.ones")
        for text in (TRAIN, TRAIN_MIGRATED)
    )
    assert verify(old, new, runs=("inputs.py",)).checks[0].compared == "exit status 0, out/model-4"
    found = verify(old, new.replace("0.1", "0.2"), runs=("inputs.py",)).checks[0].difference
    assert (found.kind, found.file, found.component) == ("value", "out/model-4.index", "weights")


WRITER = """
import json, logging, os, pickle, sys, time
import numpy as np
from PIL import Image
logging.basicConfig(filename="run.log", level=logging.INFO, format="%(asctime)s %(process)d %(message)s")
logging.info("accuracy %.3f in %.9f s", 0.75, time.perf_counter())
print("to stderr", 5, file=sys.stderr)
json.dump({"b": [0.5, 2], "a": "x"}, open("result.json", "w"))
open("table.csv", "w").write("2019-05-01 10:00:00,1.25,3.5 s\\n")
open(f"timing-{time.time()}.txt", "w").write(f"score 7, took {time.perf_counter()}")
np.save("one.npy", np.array([1.0, 4.0]))
np.savez("two.npz", first=np.arange(3))
pickle.dump({"boxes": [np.array([6.0]), "face"]}, open("found.pkl", "wb"))
Image.new("RGB", (8, 8), (100, 0, 0)).save("picture.png")
Image.new("L", (8, 8), 50).save("photo.jpg")
open("sound.raw", "wb").write(b"\\0\\1")
"""


@pytest.fixture(scope="module")
def rewritten(project, workers, tmp_path_factory):
    golden, folder = tmp_path_factory.mktemp("golden") / "golden", project({"inputs.py": WRITER, "kept": ""})
    assert run.verify(Request(folder, folder, runs=("inputs.py",), record=golden), workers).exit_status == 0

    def check(right, wrong):
        assert right in WRITER
        migrated = project({"inputs.py": WRITER.replace(right, wrong), "kept": ""})
        return run.verify(Request(folder, migrated, golden=golden), workers).checks[0]

    return check


@pytest.mark.parametrize(
    ("right", "same"),
    [
        ('{"b": [0.5, 2], "a": "x"}', '{"a": "x", "b": [0.5000001, 2]}'),
        ("(100, 0, 0)", "(101, 0, 0)"),
        (
            "import numpy as np",
            "import numpy as np, tensorflow as tf; tf.compat.v1.Summary; tf.compat.v1.to_float(1)",
        ),
    ],
)
def test_what_does_not_count(rewritten, right, same):
    assert rewritten(right, same).outcome is Outcome.AGREED


@pytest.mark.parametrize(
    ("right", "wrong", "kind", "file"),
    [
        ("0.75", "0.76", "log", None),
        ('stderr", 5', 'stderr", 6', "log", None),
        ("[0.5, 2]", "[0.5, 3]", "text", "result.json"),
        ("10:00:00", "11:00:00", "text", "table.csv"),
        ("3.5 s", "3.6 s", "text", "table.csv"),
        ("score 7", "score 8", "text", "timing-<time>.txt"),
        ("4.0]", "4.1]", "value", "one.npy"),
        ("first=", "second=", "name", "two.npz"),
        ("[6.0]", "[6.0, 6.0]", "shape", "found.pkl"),
        ("(100, 0, 0)", "(102, 0, 0)", "value", "picture.png"),
        ("8), 50", "8), 54", "value", "photo.jpg"),
        ("np.save(", "print and (", "file", "one.npy"),
        ("np.save(", "os.remove('kept'); np.save(", "file", "kept"),
    ],
)
def test_logs_and_result_files_are_compared(rewritten, right, wrong, kind, file):
    found = rewritten(right, wrong).difference
    assert (found.kind, found.file) == (kind, file)


def test_other_bytes_in_an_unknown_format_are_no_pass(rewritten, verify):
    assert "sound.raw differs" in rewritten("\\0\\1", "\\0\\2").reason
    source = "import os; os.mkdir('logs'); open('logs/id', 'wb').write(b'\\0' + os.urandom(9)); print(1)"
    assert "--skip-files" in verify(source, source, runs=("inputs.py",)).checks[0].reason
    assert verify(source, source, runs=("inputs.py",), skip_files=("logs/",)).outcome is Outcome.AGREED


def test_printed_arguments_agree_across_pythons(verify, tf1_python):
    source = "import argparse; print(argparse.Namespace(b=1, a=2))"
    assert verify(source, source, runs=("inputs.py",)).outcome is Outcome.AGREED


def test_folders_modules_and_input(verify):
    source = "import os, tensorflow\nassert os.path.exists('words')\nprint(len(open(0).read()))"
    files = {"src/words": "abc", "src/one.py": source, "src/pkg/__main__.py": source, "src/two.py": source}
    files |= {"old.py": "import tensorflow\nprint 1", "tool.py": "print(1)", "book.ipynb": "{}"}
    result = verify(files, files, cwd="src", runs=("python one.py < words", "-m pkg", "cd src && one.py"))
    assert [check.name for check in result.checks] == [
        "cd src && one.py < words",
        "cd src && -m pkg",
        "cd src && one.py",
    ]
    assert (result.outcome, result.not_run) == (Outcome.AGREED, ["book.ipynb", "old.py", "src/two.py"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"runs": ("inputs.py && inputs.py",)}, "no shell"),
        ({"runs": ("inputs.py",), "cwd": ".."}, "not a folder in"),
        ({"prepares": ("absent.py",)}, "--prepare 'absent.py' must start"),
        ({"cwd": "."}, "--cwd applies"),
    ],
)
def test_wrong_commands(verify, settings, message):
    with pytest.raises(VerifyError, match=message):
        verify("", "", **settings)


def test_the_users_own_checkpoints_are_read_and_left_alone(project, workers, monkeypatch):
    """They may be large, and their `checkpoint` file may hold absolute paths."""
    monkeypatch.setattr(scratch, "LARGE_FILE_BYTES", 1000)
    source = "import os\npath = open('out/checkpoint').read().split('\"')[1]\nprint(len(open(path).read()))\n"
    scripts = {"prune.py": source + "os.remove(path)", "spoil.py": source + "open(path, 'w')"}
    folder = project({**scripts, "out/model": "x" * 2000})
    (folder / "out/checkpoint").write_text(f'model_checkpoint_path: "{folder}/out/model"\n')
    pruned, spoiled = run.verify(Request(folder, runs=tuple(scripts)), workers).checks
    assert pruned.outcome is Outcome.AGREED
    assert "can only be read" in spoiled.reason
    assert (os.path.getsize(folder / "out/model"), len(os.listdir(folder / "out"))) == (2000, 2)
