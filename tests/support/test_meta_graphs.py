import os
import subprocess

from tests.sessions.runner import migrate_program

SAVE = """import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 1, 1, 2], name="x")
y = tf.identity(tf.layers.batch_normalization(x, training=False), "y")
tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    tf.train.Saver().save(sess, "./model")
"""
LOAD = """import tensorflow as tf
with tf.Session() as sess:
    tf.train.import_meta_graph("model.meta").restore(sess, "model")
    print("%.3f" % sess.run("y:0", {"x:0": [[[[1, 3]]]]}).sum())
    try:
        tf.train.import_meta_graph("missing.meta")
    except IOError:
        print("missing")
"""


def test_a_graph_that_tf1_saved_with_batch_normalization_is_imported(tmp_path, real_tensorflows):
    migrate_program(tmp_path, {"main.py": LOAD})
    folder = tmp_path / "migrated"
    subprocess.run([os.environ["TF1_PYTHON"], "-c", SAVE], cwd=folder, check=True, capture_output=True)
    after = real_tensorflows.run_migrated(folder)
    assert (after.error, after.output.split()) == (None, ["3.998", "missing"])
