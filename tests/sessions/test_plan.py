"""What the lift decides, apart from the text that is printed from it."""

import ast
from pathlib import Path
from textwrap import dedent

import pytest

import tf1migrate.codemods.sessions
from tests.migrating import migrate_source
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.sessions import stage
from tf1migrate.codemods.sessions.emit.lift import emit
from tf1migrate.codemods.sessions.lift import plan_lift
from tf1migrate.codemods.sessions.obstacles import Refusal
from tf1migrate.codemods.sessions.plan.function_kinds import FunctionKind
from tf1migrate.codemods.sessions.refusals import each_of
from tf1migrate.codemods.sessions.tracing import trace_of
from tf1migrate.core.options import Options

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
MODEL_CLASS = """
class Model:
    def __init__(self, size, unused):
        self.x = tf.placeholder(tf.float32, [None, size])
        w = tf.Variable(tf.ones([size, 1]))
        self.y = double(tf.matmul(self.x, w))

def double(x):
    return 2 * x

def show(sess, model):
    print(sess.run(model.y, {model.x: [[1, 2]]}))

with tf.Session() as sess:
    model = Model(2, None)
    sess.run(tf.global_variables_initializer())
    show(sess, model)
"""
READING = """
dataset = tf.data.Dataset.range(3)
iterator = dataset.make_initializable_iterator()
item = iterator.get_next()
other = dataset.make_one_shot_iterator().get_next()
square = other * other
sess = tf.Session()
sess.run(iterator.initializer)
while True:
    try:
        print(sess.run(item))
    except tf.errors.OutOfRangeError:
        break
print(sess.run(square))
"""


def project_of(source):
    module = Module(Path("/project/main.py"), f"import tensorflow as tf{dedent(source)}")
    return Project(module.path.parent, [module], frozenset([module.path]))


def planned(source):
    project = project_of(source)
    return plan_lift(project, trace_of(project, list(project.modules.values())))


def obstacles_of(source):
    with pytest.raises(Refusal) as raised:
        planned(source)
    return {(one.obstacle.code, one.location.line) for one in each_of(raised.value)}


def findings_of(source):
    return [finding for plan in stage.lift_graphs(project_of(source), Options()) for finding in plan.findings]


def test_each_run_gets_a_function_and_state_is_made_once():
    plan = planned(TRAINING)
    functions = [step.function for step in plan.runs.steps.values()]
    assert [(f.name, f.parameters, f.is_compiled, f.gradients) for f in functions] == [
        ("train", ["x"], True, 1),
        ("y", ["x"], False, 0),
    ]
    assert [sorted(s.lineno for s in f.statements) for f in functions] == [[2, 3, 4, 5], [2, 3]]
    hoists = plan.program.kept.hoists.values()
    assert [(hoist.name, hoist.is_resource) for hoist in hoists] == [("dense", True), ("optimizer", False)]


def test_a_class_keeps_on_self_only_what_its_steps_read():
    program = planned(MODEL_CLASS).program
    assert {function.name: kind for function, kind in program.units.kinds.items()} == {
        "__init__": FunctionKind.MEMBER,
        "double": FunctionKind.PURE,
        "show": FunctionKind.HOST,
    }
    assert sorted(program.kept.fields.values()) == ["size", "w"]


def test_an_iterator_that_one_loop_drains_gives_way_to_its_dataset():
    iterators = planned(READING).iterators
    assert [statement.lineno for statement in iterators.drains] == [9]
    assert [made.lineno for made in iterators.elided] == [made.lineno for made in iterators.numpy] == [3]


def test_a_value_that_changes_after_the_graph_is_built_is_kept_for_every_pass():
    plan = planned("""
        x = tf.placeholder(tf.float32)
        scale = 2.0
        y = x * scale
        sess = tf.Session()
        for _ in range(int(input())):
            print(sess.run(y, {x: 1}))
            scale = 3.0
    """)
    assert [hoist.name for hoist in plan.program.kept.hoists.values()] == ["initial_scale"]
    assert len(plan.runs.functions) == 1


@pytest.mark.parametrize("source", [TRAINING, MODEL_CLASS, READING], ids=["training", "class", "reading"])
def test_printing_leaves_the_plan_as_it_was(source):
    plan = planned(source)

    def decisions():
        kept, functions = plan.program.kept, plan.runs.functions
        bodies = [(function.name, function.parameters, list(function.items)) for function in functions]
        return dict(kept.hoists), dict(kept.fields), bodies

    before, edits = decisions(), emit(plan).edits
    assert decisions() == before
    assert emit(plan).edits == edits


def test_the_obstacles_of_functions_calls_and_runs_are_found_together():
    found = obstacles_of("""
        def layer(x):
            return x * tf.Variable(1.0)
        x = tf.placeholder(tf.float32)
        v = tf.get_variable("v", [8], partitioner=tf.fixed_size_partitioner(2))
        y = layer(x)
        sess = tf.Session()
        print(sess.run(y))
        print(sess.run(x + 1))
        print(v.name)
    """)
    assert found == {
        ("model-function", 2),
        ("unsupported-argument", 5),
        ("feeds", 8),
        ("feeds", 9),
        ("variable-names", 10),
    }


def test_code_that_cannot_be_followed_hides_only_what_the_runs_need():
    found = obstacles_of("""
        x = tf.placeholder(tf.float32)
        print(x)
        tf.summary.FileWriter("logs", session=1)
        with tf.Session("grpc://worker") as sess:
            sess.run(x)
    """)
    assert found == {("unfollowed-code", 3), ("unsupported-argument", 4), ("session-setup", 5)}


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return x * tf.Variable(1.0)", "makes variables"),
        ("return tf.layers.dense(x, 1)", "makes variables"),
        ("return x * tf.placeholder_with_default(1.0, [])", "makes a placeholder"),
        ("tf.summary.scalar('x', x); return x * 2", "makes a summary"),
        ("return tf.gradients(x * x, x)[0]", "takes gradients"),
        ("return x * given", "reads some that it is not given"),
        ("print('building'); return x * 2", "calls or changes something besides"),
    ],
)
def test_a_function_that_does_more_than_compute_is_not_split(body, reason):
    [finding] = findings_of(f"""
        def f(x):
            {body}
        given = tf.placeholder(tf.float32)
        print(tf.Session().run(f(given), {{given: 1}}))
    """)
    assert (finding.topic, finding.cause.line) == ("model-function", 2)
    assert finding.message.endswith(reason)


def test_what_names_alone_rule_out_is_not_traced(monkeypatch):
    monkeypatch.setattr(stage, "trace_of", None)
    [finding] = findings_of("""
        x = tf.placeholder(tf.float32)
        y = tf.layers.batch_normalization(x)
        tf.train.import_meta_graph("model.meta")
        tf.Session().run(y)
    """)
    assert (finding.topic, finding.cause.line) == ("graph-only-call", 3)
    assert "batch_normalization" in finding.message and "import_meta_graph" in finding.message


@pytest.mark.parametrize(
    "call", ["learning.train(tf.no_op(), 'logs')", "evaluation.evaluate_once('', 'a', 'b')"]
)
def test_a_session_that_slim_opens_is_named(call):
    [finding] = findings_of(f"\nslim = tf.contrib.slim\nslim.{call}\n")
    assert (finding.topic, finding.cause.line) == ("graph-only-call", 3)


def test_a_session_that_the_trace_never_comes_to_is_named():
    [finding] = findings_of("""
        import atexit
        def report():
            print(tf.Session().run(tf.ones(1)))
        if False:
            report()
        atexit.register(print)
    """)
    assert (finding.topic, finding.cause.line) == ("unfollowed-code", 4)


def test_a_lift_that_would_leave_graph_code_is_not_written(tmp_path):
    source = """
        import tensorflow as tf
        def unused():
            return tf.placeholder(tf.float32)
        HELPERS = [unused]
        print(tf.Session().run(tf.ones(1)))
    """
    text, result = migrate_source(tmp_path, source, ignore={"store"})
    [finding] = [finding for finding in result.findings if finding.rule == "sessions"]
    assert "Session()" in text and finding.topic == "graph-only-call"


def test_a_test_file_says_why_it_stays():
    source = """
        class OnesTest(tf.test.TestCase):
            def test_it(self):
                tf.Session().run(tf.ones(1))
    """
    assert [finding.topic for finding in findings_of(source)] == ["test-case"]


def test_placeholders_of_one_statement_get_a_line_each(tmp_path):
    source = """
        import tensorflow as tf
        a, b = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
        print(tf.Session().run(a * 2, {a: 1}))
    """
    text, _ = migrate_source(tmp_path, source)
    assert "    a = tf.convert_to_tensor(a, tf.float32)\n    return a * 2\n" in text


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
