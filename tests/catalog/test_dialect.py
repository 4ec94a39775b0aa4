"""Telling TF1 from TF2, where the same words mean different things."""

import pytest

from tests.catalog.checked import migrated
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate, write

AMBIGUOUS = "import tensorflow as tf\n\ndef f(x, p):\n    return tf.nn.dropout(x, p)\n"
AS_TF1 = AMBIGUOUS.replace("x, p)\n", "x, rate=1 - p)\n")
OLD = "import tensorflow as tf\nlog = tf.log\n"
NEW = "import tensorflow as tf\nseed = tf.random.set_seed\n"


@pytest.mark.parametrize(
    "others, expected",
    [
        ({}, AMBIGUOUS),
        ({"src/other.py": OLD}, AS_TF1),
        ({"src/other.py": NEW}, AMBIGUOUS),
        ({"src/other.py": NEW, "legacy/a.py": OLD, "legacy/b.py": OLD}, AMBIGUOUS),
        ({"src/other.py": NEW, "src/user.py": "import ops\n" + OLD}, AS_TF1),
        ({"requirements.txt": "tensorflow==1.13.1\n"}, AS_TF1),
        ({"requirements.txt": "tensorflow>=1.13\n"}, AMBIGUOUS),
    ],
)
def test_a_file_without_evidence_follows_its_surroundings(tmp_path, others, expected):
    assert migrated(tmp_path, {"src/ops.py": AMBIGUOUS, **others})[0]["src/ops.py"] == expected


@pytest.mark.parametrize(
    "source",
    [
        NEW + AMBIGUOUS,
        AMBIGUOUS + "y = tf.zeros_like(input=1)\n",
        "# tf1migrate: dialect=tf2\n" + AMBIGUOUS,
        NEW + AMBIGUOUS + "if tf.__version__ < '2':\n    tf.enable_resource_variables()\n",
        NEW + "def log(x):\n    tf.summary.scalar('x', x, 1)\n    return tf.where(x, x, x), tf.Variable(1)\n",
    ],
)
def test_tf2_code_in_a_tf1_project_is_left_alone(tmp_path, source):
    texts, left = migrated(tmp_path, {"ops.py": source, "a.py": OLD, "b.py": OLD})
    assert (texts["ops.py"], left) == (source, set())


LOOP = "import tensorflow as tf\n\ndef f(c, b):\n    return tf.while_loop(c, b, [0])\n"


def test_a_file_that_was_rewritten_alone_is_not_rewritten_again(tmp_path):
    (tmp_path / "loop.py").write_text(LOOP)
    (tmp_path / "other.py").write_text(OLD)
    write(migrate([tmp_path / "loop.py"], Options()))
    once = (tmp_path / "loop.py").read_text()
    assert once == "# tf1migrate: dialect=tf2\n" + LOOP.replace("[0])", "[0])[0]")
    write(migrate([tmp_path], Options()))
    assert (tmp_path / "loop.py").read_text() == once


def test_blocked_contrib_does_not_make_the_output_tf1_again(tmp_path):
    texts, left = migrated(tmp_path, {"loop.py": LOOP + "decode = tf.contrib.tensor_forest.ForestHParams\n"})
    assert "[0])[0]\n" in texts["loop.py"]
    assert left == {("loop.py", "removed")}


def test_a_name_that_is_already_tf2s_gets_no_finding_and_no_mark(tmp_path):
    source = "import tensorflow as tf\n\nreader = tf.io.gfile.GFile\n"
    (tmp_path / "files.py").write_text(source + "log = tf.log\n")
    (tmp_path / "other.py").write_text(OLD)
    result = migrate([tmp_path / "files.py"], Options())
    assert [finding.rule for finding in result.findings] == ["rename"]
    assert result.files[0].after.decode() == source + "log = tf.math.log\n"
