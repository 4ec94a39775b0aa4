"""A graph that one module builds at import and another runs."""

import pytest

from tests.sessions.runner import fault_of, migrate_program

MODEL = """\
import tensorflow as tf

RATE = 0.1
x = tf.placeholder(tf.float32, [None])
w = tf.Variable(1.0)
y = w * x
loss = tf.reduce_mean(tf.square(y - 3 * x))
train_op = tf.train.GradientDescentOptimizer(RATE).minimize(loss)
"""
MAIN = """\
import tensorflow as tf

{imports}

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        print("%.3f" % sess.run([{m}train_op, {m}loss], {{{m}x: [1, 2]}})[1])
    print("%.3f" % sess.run({m}w), "%.3f" % sess.run({m}y, {{{m}x: [1]}})[0])
"""


@pytest.mark.parametrize(
    ("imports", "prefix"),
    [
        ("import model", "model."),
        ("from model import loss, train_op, w, x, y", ""),
        ("from model import *", ""),
    ],
)
def test_it_is_lifted_however_it_is_imported(imports, prefix, tmp_path, tensorflows):
    files = {"model.py": MODEL, "main.py": MAIN.format(imports=imports, m=prefix)}
    migration = migrate_program(tmp_path, files)
    assert migration.is_native, migration.leftovers
    assert fault_of(migration, tensorflows) is None, migration.text


def test_a_run_that_adds_to_it_says_so(tmp_path):
    main = MAIN.format(imports="import model", m="model.").replace("model.y,", "model.y * 2,")
    migration = migrate_program(tmp_path, {"model.py": MODEL, "main.py": main}, ignore={"store"})
    assert [f.topic for f in migration.leftovers if f.rule == "sessions"] == ["out-of-scope"]
