"""Whole programs: exit status, what is printed, and the records written."""

import pytest

from tf1migrate.verify.outcome import Outcome, Tolerance
from tf1migrate.verify.printed import Leeway, compare_printed

WRITER = """
import sys
import tensorflow as tf

writer = tf.python_io.TFRecordWriter(sys.argv[1])
for number in range(3):
    example = tf.train.Example()
    example.features.feature["a"].int64_list.value.extend([number, 7])
    example.features.feature["b"].float_list.value.append(number / 3)
    writer.write(example.SerializeToString())
writer.close()
with tf.Session() as sess:
    print("total", sess.run(tf.reduce_sum([0.1, 0.2])))
"""
# The features are encoded in the other order, so the bytes differ.
MIGRATED = """
import sys
import tensorflow as tf

with tf.io.TFRecordWriter(sys.argv[1]) as writer:
    for number in range(3):
        a, b = tf.train.Example(), tf.train.Example()
        a.features.feature["a"].int64_list.value.extend([number, 7])
        b.features.feature["b"].float_list.value.append(number / 3)
        writer.write(b.SerializeToString() + a.SerializeToString())
print("total", float(tf.reduce_sum([0.1, 0.2])))
"""


@pytest.fixture
def run(verify):
    return lambda old, new, **settings: verify(old, new, runs=("inputs.py out.rec",), **settings).checks[0]


def test_equal_records_in_other_bytes_agree(run, baseline):
    check = run(WRITER, MIGRATED, tf1_python=baseline)
    assert (check.outcome, check.compared) == (
        Outcome.AGREED,
        "exit status 0, 1 printed line, 3 records in 1 file",
    )


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [
        (
            "[number, 7]",
            "[number, 7 + number // 2]",
            {"record": 2, "component": "['a']", "index": (1,), "migrated": "8"},
        ),
        ("range(3)", "range(2)", {"kind": "end", "file": "out.rec", "record": 2}),
        ("sys.argv[1]", "'other.rec'", {"kind": "file", "file": "other.rec"}),
        ("0.2", "0.21", {"kind": "output", "line": 1}),
        ("print(", "sys.exit(3); print(", {"kind": "status", "migrated": "exit status 3"}),
        ("print(", "tf.Session(); print(", {"kind": "error"}),
    ],
)
def test_difference_is_located(run, right, wrong, expected):
    difference = run(WRITER, MIGRATED.replace(right, wrong)).difference
    assert {field: getattr(difference, field) for field in expected} == expected


SEEDED = """
import tensorflow as tf
tf.set_random_seed(1)
noise = tf.random_normal([2], stddev=2.0)
with tf.Session() as sess:
    first, second = sess.run(noise), sess.run(noise)
"""
SEEDED_MIGRATED = """
import tensorflow as tf
tf.random.set_seed(1)
first, second = (tf.random.normal([2], stddev=2.0).numpy() for _ in range(2))
"""


def test_random_output_is_compared_pinned(run):
    check = run(SEEDED + "print(first)", SEEDED_MIGRATED + "print(first)")
    assert (check.outcome, "the same draws" in check.notes[0]) == (Outcome.AGREED, True)
    wider = SEEDED_MIGRATED.replace("2.0", "3.0")
    assert run(SEEDED + "print(first)", wider + "print(first)").outcome is Outcome.DIFFERENT


def test_steady_output_of_a_random_program_is_compared_unpinned(run):
    ending = "print((first != second).all())"
    frozen = SEEDED_MIGRATED + "second = first\n"
    assert run(SEEDED + ending, SEEDED_MIGRATED + ending).outcome is Outcome.AGREED
    assert run(SEEDED + ending, frozen + ending).outcome is Outcome.DIFFERENT


def test_lines_that_vary_must_be_skipped(run):
    source = "import os\nprint('loss 0.5')\nprint('run', os.urandom(9).hex())"
    assert "printed line 2" in run(source, source).reason
    assert run(source, source, skip_lines="^run").outcome is Outcome.AGREED


@pytest.mark.parametrize(
    ("source", "reason"), [("print(1); 1 / 0", "ZeroDivisionError"), ("import sys", "print nothing")]
)
def test_failing_or_silent_original_proves_nothing(run, source, reason):
    check = run(source, source)
    assert (check.outcome, reason in check.reason) == (Outcome.NOT_COMPARED, True)


@pytest.mark.parametrize(
    ("original", "migrated", "same"),
    [
        ("[ 1.   -2.25]", "[1.0 -2.2500001]", True),
        ("[1.5, 2, True, b'a']", "[np.float32(1.5), np.int64(2), np.True_, np.bytes_(b'a')]", True),
        ("1e-09", "0.0", True),
        ("step 1000000", "step 1000001", False),
        ("3", "3.0", False),
        ("0.5", "-0.5", False),
        ("1 2", "12", False),
        ("nan", "0.0", False),
        ("a\nb", "a", False),
        ("a", "a\nb", False),
    ],
)
def test_printed_numbers(original, migrated, same):
    assert (compare_printed(original, migrated, Leeway(Tolerance())) is None) == same
