"""The short cuts that keep large projects quick, and what they must not cost."""

import re
from pathlib import Path

import pytest

from tests.support import migrate_files
from tf1migrate.analysis import project as project_module
from tf1migrate.analysis.mentions import mentions, survey_basics
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project

SCRIPT = """
import tensorflow as tf
import library
x = tf.placeholder(tf.float32)
y = library.{}(x)
with tf.Session() as sess:
    print(sess.run(y, {{x: 1.0}}))
"""
LIBRARY = """
import tensorflow as tf
def square(x):
    return tf.square(x)
def imported(x):
    return tf.train.import_meta_graph("model.meta")
"""
BUSY = "def busy(x):\n    return " + " + ".join(["abs(x)"] * 100) + "\n" + "busy(1)\n" * 2
BUSY += "".join(f"total = {' + '.join(['len(str(1))'] * 100)}\n" for _ in range(10))


@pytest.fixture
def any_size_is_large(monkeypatch):
    monkeypatch.setattr(project_module, "_LARGE", 0)


def test_a_large_program_is_lifted_if_it_reaches_no_obstacle(tmp_path, any_size_is_large):
    result = migrate_files(tmp_path, {"main.py": SCRIPT.format("square"), "library.py": LIBRARY})
    assert "Session" not in (tmp_path / "main.py").read_text()
    assert [f.level.label for f in result.findings if f.rule == "sessions"] == ["migrated"]


def test_a_large_program_is_refused_at_the_line_that_it_can_reach(tmp_path, any_size_is_large):
    result = migrate_files(tmp_path, {"main.py": SCRIPT.format("imported"), "library.py": LIBRARY})
    (finding,) = (f for f in result.findings if f.rule == "sessions")
    assert "can reach `tf.train.import_meta_graph`" in finding.message
    assert (finding.cause.path.name, finding.cause.line) == ("library.py", 5)


def test_a_helper_that_is_no_longer_followed_is_not_taken_for_a_constant(tmp_path):
    pipeline = """
def size():
    return tf.random_uniform([], 1, 9, tf.int32)
size(), size()
queue = tf.train.range_input_producer(size(), shuffle=False)
with tf.Session() as sess:
    tf.train.start_queue_runners()
    print(sess.run(queue.dequeue()))
"""
    result = migrate_files(tmp_path, {"main.py": "import tensorflow as tf\n" + BUSY + pipeline})
    (finding,) = (f for f in result.findings if f.rule == "queue-pipeline")
    assert finding.level.label == "compat" and "changes at each run" in finding.message


def test_what_a_module_mentions_follows_the_module_that_lends_it_tf():
    texts = {
        "a.py": "import tensorflow as tf\n",
        "b.py": "from a import *\n",
        "c.py": "from b import tf\ntf.log\n",
    }
    a, _, c = modules = [Module(Path("/project", name), text) for name, text in texts.items()]
    project = Project(Path("/project"), modules, frozenset())
    survey_basics(project, modules)
    assert [m.name.route.value for m in mentions(project, c)] == ["bare"]
    project = project.with_modules([Module(a.path, re.sub("flow", "flow.compat.v1", a.text))])
    assert [m.name.route.value for m in mentions(project, c)] == ["v1"]
