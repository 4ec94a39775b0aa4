"""Session programs over the store. programs.txt describes the format of the two text files."""

import os
import re
from pathlib import Path

import pytest

from tests.sessions.runner import TensorFlows, fault_of, migrate_program
from tests.sessions.test_tricky_programs import IMPORTS, START
from tf1migrate.core.options import Options
from tf1migrate.engine import run, stages

STAGES = list(stages.STAGES)


def sections(name):
    for section in re.split("^## ", Path(__file__).with_name(name).read_text(), flags=re.MULTILINE)[1:]:
        heading, _, body = section.partition("\n")
        title, _, code = heading.partition(": ")
        parts = ["main.py", *re.split("^# file: (.*)\n", body.replace("START", START), flags=re.MULTILINE)]
        files = {path: IMPORTS + text for path, text in zip(parts[::2], parts[1::2], strict=True)}
        yield pytest.param(*([files, code] if code else [files]), id=title)


@pytest.fixture(scope="module")
def tensorflows():
    with TensorFlows(os.environ.get("TF1_PYTHON")) as servers:
        yield servers


@pytest.fixture(autouse=True)
def without_the_plain_lift():
    """It would take most of these small programs first."""
    stages.STAGES.remove(stages.lift_graphs)
    yield
    stages.STAGES[:] = STAGES


@pytest.mark.parametrize("files", list(sections("programs.txt")))
def test_a_program_prints_over_the_store_what_the_original_did(files, tmp_path, tensorflows):
    migration = migrate_program(tmp_path, files)
    assert migration.is_native and "steps.define(" in migration.text, migration.leftovers
    assert fault_of(migration, tensorflows) is None, migration.text


@pytest.mark.parametrize(("files", "code"), list(sections("refusals.txt")))
def test_a_program_that_steps_would_change_keeps_its_session(files, code, tmp_path):
    migration = migrate_program(tmp_path, files)
    assert "Session(" in migration.text
    assert code in {finding.topic for finding in migration.leftovers}


COMMENTED = """import tensorflow as tf


def main():
    # The input.
    x = tf.placeholder(tf.float32)  # any shape
    note = '''two
    lines'''
    if note:  # always
        y = x * tf.get_variable("w", initializer=2.0)
    # Drive it.
    with tf.Session() as sess:  # opens
        sess.run(tf.global_variables_initializer())  # first values
        print(sess.run(y, {  # feeds
            x: 1,  # one
        }), repr(note))


main()
"""


def migrated(folder, text):
    folder.mkdir()
    (folder / "main.py").write_bytes(text.encode())
    run.write(run.migrate([folder], Options()))
    return (folder / "main.py").read_bytes().decode()


def test_comments_and_strings_survive_the_move_into_a_function(tmp_path):
    text = migrated(tmp_path / "plain", COMMENTED)
    assert "steps.define(" in text and "'''two\n    lines'''" in text
    assert sorted(re.findall("#.*", text)) == sorted(re.findall("#.*", COMMENTED))


def test_line_ends_and_tabs_survive(tmp_path):
    plain = migrated(tmp_path / "plain", COMMENTED)
    text = migrated(tmp_path / "saved", COMMENTED.replace("    ", "\t").replace("\n", "\r\n"))
    assert text.count("\n") == text.count("\r\n") and "\n " not in text
    assert text.split() == plain.split()


SHARING = {
    "net.py": """
COUNTS = {}
def layer(x):
    COUNTS["layer"] = COUNTS.get("layer", 0) + 1
    return x * tf.get_variable("w%d" % COUNTS["layer"], initializer=2.0)
class Net:
    def __init__(self):
        self.x = tf.placeholder(tf.float32, name="x")
        self.y = tf.identity(layer(layer(self.x)), name="y")
        self.train = tf.train.AdamOptimizer(0.1).minimize(self.y)
""",
    "train.py": f"from net import Net\nnet = Net()\n{START}\nsess.run(net.train, {{net.x: 1}})\n",
    "main.py": f"""
from net import Net
net = Net()
{START}
sess.run(net.train, {{net.x: 1}})
print(sess.run("y:0", {{"x:0": 3}}), [v.op.name for v in tf.global_variables()])
""",
}


def test_a_script_that_stays_in_graph_mode_shares_the_model(tmp_path, tensorflows):
    migration = migrate_program(tmp_path, {name: IMPORTS + text for name, text in SHARING.items()})
    assert "steps.define(" in (tmp_path / "migrated/train.py").read_text()
    assert fault_of(migration, tensorflows) is None, migration.text


WITH_SLIM = {
    "net.py": """
slim = tf.contrib.slim
def loss():
    return tf.reduce_sum(slim.fully_connected(tf.ones([1, 2]), 1, weights_initializer=tf.ones_initializer()))
""",
    "train.py": "import net\nloss = net.loss()\n" + START + "\nprint(sess.run(loss))\n",
    "main.py": """
import sys
import net
slim = tf.contrib.slim
master = "".join(sys.argv[9:])
with tf.Graph().as_default():
    train = slim.learning.create_train_op(net.loss(), tf.train.GradientDescentOptimizer(0.1))
    slim.learning.train(train, "run", master=master, number_of_steps=2, save_interval_secs=0)
with tf.Graph().as_default():
    path = tf.train.latest_checkpoint("run")
    print(slim.evaluation.evaluate_once(master, path, "log", final_op=net.loss()))
""",
}


def test_slims_loops_in_graph_mode_share_the_model(tmp_path, tensorflows):
    migration = migrate_program(tmp_path, {name: IMPORTS + text for name, text in WITH_SLIM.items()})
    assert "steps.define(" in (tmp_path / "migrated/train.py").read_text()
    assert "disable_v2_behavior" in (tmp_path / "migrated/main.py").read_text()
    assert fault_of(migration, tensorflows) is None, migration.text


HELPERS = """
def weight(value):
    return tf.Variable(value)
def layer(x):
    with tf.variable_scope("l"):
        return x * tf.get_variable("w", initializer=3.0)
"""
TRAINS = f"""
from helpers import weight
a, b, c = weight(1.0), weight(2.0), tf.Variable(3.0)
train = tf.train.AdamOptimizer(0.5).minimize(a * b * c)
{START}
sess.run(train)
print(sess.run([a, b, c]))
"""
TEMPLATED = f"""
from helpers import layer, weight
y = tf.make_template("t", layer)(weight(1.0))
{START}
print(sess.run(y))
"""


@pytest.mark.parametrize("tail", ["", "tf.import_graph_def(tf.GraphDef())\n"], ids=["eager", "in graph mode"])
def test_a_script_keeps_its_own_variables_beside_the_store(tail, tmp_path, tensorflows):
    stages.STAGES[:] = STAGES
    files = {"helpers.py": HELPERS, "main.py": TRAINS + tail, "other.py": TEMPLATED}
    migration = migrate_program(tmp_path, {name: IMPORTS + text for name, text in files.items()})
    main, other = ((tmp_path / "migrated" / name).read_text() for name in ("main.py", "other.py"))
    assert "steps.define(" in other and "steps" not in main and ("Session" in main) == bool(tail)
    assert fault_of(migration, tensorflows) is None, migration.text


@pytest.mark.parametrize(
    "use",
    [
        "sess.run(b * 2, {b: 5})",
        "sess.run('Variable_1:0')",
        "sess.run([v.name for v in tf.trainable_variables()])",
        "sess.graph.get_tensor_by_name(a.name).eval(session=sess)",
        "sess.run(tf.assign(a, [1.0, 2.0], validate_shape=False))",
    ],
)
def test_a_script_that_needs_reference_variables_shares_no_model(use, tmp_path):
    script = f"{TRAINS}tf.import_graph_def(tf.GraphDef())\n{use}\n"
    files = {"helpers.py": HELPERS, "main.py": script, "other.py": TEMPLATED}
    migration = migrate_program(tmp_path, {name: IMPORTS + text for name, text in files.items()})
    assert "tf1_support" not in migration.text
    assert any("needs a reference variable" in finding.message for finding in migration.leftovers)


def test_a_graph_is_added_to_outside_its_block(tmp_path, tensorflows):
    script = """
with tf.Graph().as_default():
    tf.import_graph_def(tf.GraphDef())
    w = tf.Variable(2.0)
    sess = tf.Session()
print(sess.run(w.assign(3.0) + 1))
"""
    assert fault_of(migrate_program(tmp_path, {"main.py": IMPORTS + script}), tensorflows) is None


INPUT = """
def batch():
    return tf.data.Dataset.range(9).batch(2).make_one_shot_iterator().get_next()
class Net:
    def __init__(self):
        self.y = tf.identity(tf.to_float(batch()) * tf.get_variable("w", initializer=2.0), name="y")
        self.saver, self.init = tf.train.Saver(), tf.global_variables_initializer()
def value(sess, net):
    return sess.run(net.y)
def frozen(sess):
    return tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["y"])
def size(sess):
    return bool(frozen(sess).node), len(sess.run("y:0"))
if __name__ == "__main__":
    print(Net().y.shape.ndims)
"""
OPENED = "import net\nmodel = net.Net()\nsess = tf.Session()\nsess.run(model.init)\n"
STEPPING = OPENED + "print(net.value(sess, model), sess.run(model.y))\n"
FREEZING = (
    OPENED
    + """
model.saver.restore(sess, model.saver.save(sess, "./model"))
print(net.frozen(sess).node[-1].name, net.size(sess), sess.run(model.y))
"""
)


@pytest.mark.parametrize(("stepping", "freezing"), [("main.py", "freeze.py"), ("train.py", "main.py")])
def test_a_script_that_freezes_shares_the_input_the_saver_and_the_file(
    stepping, freezing, tmp_path, tensorflows
):
    files = {"net.py": INPUT, stepping: STEPPING, freezing: FREEZING}
    migration = migrate_program(tmp_path, {name: IMPORTS + text for name, text in files.items()})
    text = (tmp_path / "migrated" / stepping).read_text()
    assert "steps.define(" in text and "compat" not in text, migration.leftovers
    assert fault_of(migration, tensorflows) is None, migration.text


@pytest.mark.parametrize(
    "files",
    [
        {"net.py": INPUT, "freeze.py": FREEZING + "net.value(sess, model)\n"},
        {"net.py": INPUT + "def unused(sess, net):\n    return frozen(sess), value(sess, net)\n"},
    ],
)
def test_code_in_graph_mode_cannot_share_a_function_that_runs(files, tmp_path):
    files = {name: IMPORTS + text for name, text in {"main.py": STEPPING, **files}.items()}
    migration = migrate_program(tmp_path, files)
    assert "Session(" in (tmp_path / "migrated/main.py").read_text()
    assert "shared-code" in {finding.topic for finding in migration.leftovers}
