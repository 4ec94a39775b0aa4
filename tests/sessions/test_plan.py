"""What the lift decides, apart from the text that is printed from it."""

import ast
from pathlib import Path
from textwrap import dedent

import pytest

import tf1migrate.codemods.sessions
from tests.migrating import migrate_source
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.sessions.blocked import each_of
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal
from tf1migrate.codemods.sessions.program import plan_lift
from tf1migrate.codemods.sessions.tracing import checked_trace

TRAINING = """
x = tf.placeholder(tf.float32, [None, 2])
y = tf.layers.dense(x, 1)
loss = tf.reduce_sum(y)
train = tf.train.AdamOptimizer().minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: [[1, 2]]})
    print(sess.run(y, {x: [[1, 2]]}))
"""
TWO_FAULTS = """import tensorflow as tf
x = tf.placeholder(tf.float32)
print(x)
with tf.Session("grpc://worker") as sess:
    sess.run(x, {x: 1})
"""


def planned(source):
    module = Module(Path("/project/main.py"), f"import tensorflow as tf{dedent(source)}")
    project = Project(module.path.parent, [module], frozenset([module.path]))
    return plan_lift(project, checked_trace(project, [module]))


def test_each_run_gets_a_function_and_state_is_made_once():
    lift = planned(TRAINING)
    called = [(run.draft.name, run.draft.parameters, run.draft.is_compiled) for run in lift.runs]
    assert called == [("train", ["x"], True), ("y", ["x"], False)]
    assert [(hoist.name, hoist.what) for hoist in lift.hoists] == [("dense", "layer"), ("optimizer", "value")]


def test_every_run_that_cannot_be_lifted_is_named():
    with pytest.raises(Refusal) as raised:
        planned("""
            x = tf.placeholder(tf.float32)
            sess = tf.Session()
            print(sess.run(x * 2))
            print(sess.run(x + 1))
        """)
    found = {(one.obstacle, one.location.line) for one in each_of(raised.value)}
    assert {(Obstacle.FEEDS, 4), (Obstacle.FEEDS, 5)} <= found


def test_each_obstacle_has_a_finding_with_its_code(tmp_path):
    _, result = migrate_source(tmp_path, TWO_FAULTS)
    found = {finding.topic for finding in result.findings if finding.rule == "sessions"}
    assert found == {"unfollowed-code", "session-setup"}


def test_a_test_file_says_why_it_stays(tmp_path):
    source = """
        import tensorflow as tf
        class OnesTest(tf.test.TestCase):
            def test_it(self):
                tf.Session().run(tf.ones(1))
    """
    _, result = migrate_source(tmp_path, source)
    assert "test-case" in {finding.topic for finding in result.findings}


@pytest.mark.parametrize(
    "line",
    [
        "# See MyTestCase, Session( and csv.reader(",
        'ICON = "a\ue000\ue001\ue002b"',
        '"""from main import x, y"""',
    ],
)
def test_comments_and_strings_neither_change_nor_change_the_lift(line, tmp_path):
    plain, _ = migrate_source(tmp_path / "a", f"import tensorflow as tf{TRAINING}")
    other, _ = migrate_source(tmp_path / "b", f"import tensorflow as tf{TRAINING}{line}\n")
    assert "Session" not in plain
    assert other == f"{plain}{line}\n"


def test_the_lift_knows_no_offsets():
    for path in Path(tf1migrate.codemods.sessions.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        assert not any(getattr(node, "module", "") == "tf1migrate.core.splices" for node in nodes), path
        assert not {getattr(node, "attr", "") for node in nodes} & {"span", "source", "indent_of"}, path


def test_equal_comments_of_a_run_and_its_operation_both_stay(tmp_path):
    source = """
        import tensorflow as tf
        v = tf.Variable(1.0)
        up = v.assign_add(5.0)  # noqa
        with tf.Session() as sess:  # noqa
            sess.run(v.initializer)
            sess.run(up)  # noqa
    """
    text, _ = migrate_source(tmp_path, source)
    assert "Session" not in text and text.count("# noqa") == 3
