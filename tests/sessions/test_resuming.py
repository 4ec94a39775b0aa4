"""TF 1.15 and the migrated code take turns at one checkpoint, and must end where an unbroken run does.

Without TF1_PYTHON, tf.compat.v1 stands in for TF 1.15.
"""

import shutil

import pytest

from tests.sessions.runner import TOLERANCE, migrate_program
from tf1migrate.verify.printed import compare_printed

PROGRAM = """
import os
import numpy as np
import tensorflow as tf

ids = tf.placeholder(tf.int32, [None])
with tf.variable_scope("net"):
    table = tf.get_variable("table", initializer=np.cos(np.arange(8, dtype="f")).reshape(4, 2))
    rows = tf.nn.embedding_lookup(table, ids)
    out = tf.layers.dense(rows, 1, kernel_initializer=tf.constant_initializer(0.3))
scale = tf.Variable(2.0)
step = tf.train.get_or_create_global_step()
with tf.name_scope("train"):
    train = tf.train.OPTIMIZER.minimize(tf.reduce_sum(tf.square(scale * out - 1)), global_step=step)
saver = tf.train.Saver(max_to_keep=2)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    if os.path.exists("ck/checkpoint"):
        saver.restore(sess, tf.train.latest_checkpoint("ck"))
    for _ in range(int(open("steps").read())):
        sess.run(train, {ids: [sess.run(step) % 4, 1, 1]})
    path = saver.save(sess, "ck/model", global_step=step)
for name, _ in tf.train.list_variables(path):
    print(name, np.ravel(tf.train.load_variable(path, name)).tolist())
"""
OPTIMIZERS = [
    "GradientDescentOptimizer(0.02)",
    "MomentumOptimizer(0.02, 0.9, use_nesterov=True)",
    "AdamOptimizer(0.1)",
    "AdagradOptimizer(0.1)",
    "AdadeltaOptimizer(1.0, epsilon=1e-3)",
    "RMSPropOptimizer(0.05, momentum=0.5)",
    "RMSPropOptimizer(0.05, centered=True)",
    "FtrlOptimizer(0.1, l1_regularization_strength=0.01)",
]


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_training_goes_on_across_versions(optimizer, tmp_path, tensorflows):
    program = {"main.py": PROGRAM.replace("OPTIMIZER", optimizer)}
    migration = migrate_program(tmp_path, program)
    assert migration.is_native and not migration.exit_status, migration.leftovers
    unbroken = tensorflows.run_original(tmp_path / "unbroken", program | {"steps": "9"})

    old, new = tmp_path / "original", tmp_path / "migrated"
    tensorflows.run_original(old, program | {"steps": "3"})
    shutil.move(old / "ck", new)
    shutil.copy(old / "steps", new)
    assert tensorflows.run_migrated(new).error is None
    shutil.move(new / "ck", old)
    resumed = tensorflows.run_original(old, program)

    assert "global_step [9]" in resumed.output, resumed.error
    assert compare_printed(unbroken.output, resumed.output, TOLERANCE) is None
