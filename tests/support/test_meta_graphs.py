import os
import shutil
import subprocess

import pytest

from tests.sessions.runner import migrate_program

SAVE = """import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 1, 1, 2], name="x")
y = tf.identity(tf.layers.batch_normalization(x, training=False), "y")
tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(y))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    tf.train.Saver().save(sess, "./model")
    tf.saved_model.simple_save(sess, "export", {"x": x}, {"y": y})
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
SERVE = """import tensorflow as tf
with tf.Session() as sess:
    tf.saved_model.loader.load(sess, ["serve"], "export")
    print("%.3f" % sess.run("y:0", {"x:0": [[[[1, 3]]]]}).sum())
print("%.3f" % tf.contrib.predictor.from_saved_model("export")({"x": [[[[1, 3]]]]})["y"].sum())
"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory, real_tensorflows):
    folder = tmp_path_factory.mktemp("saved")
    subprocess.run([os.environ["TF1_PYTHON"], "-c", SAVE], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.mark.parametrize(
    "program, printed", [(LOAD, ["3.998", "missing"]), (SERVE, ["3.998"] * 2)], ids=["meta", "served"]
)
def test_a_graph_that_tf1_saved_with_batch_normalization_is_imported(
    tmp_path, real_tensorflows, saved, program, printed
):
    migrate_program(tmp_path, {"main.py": program})
    shutil.copytree(saved, tmp_path / "migrated", dirs_exist_ok=True)
    after = real_tensorflows.run_migrated(tmp_path / "migrated")
    assert (after.error, after.output.split()) == (None, printed)


FLIPS = """import tensorflow as tf
flip = tf.placeholder(tf.bool, [], name="flip")
image = tf.ones([2, 2, 1])
image = tf.cond(flip, lambda: tf.image.random_flip_left_right(image), lambda: tf.identity(image))
"""


def test_a_graph_is_imported_into_one_that_has_the_same_condition(tmp_path, real_tensorflows):
    save = """tf.reduce_sum(tf.identity(image, "image") * 2, name="y")
tf.train.export_meta_graph("model.meta")
"""
    load = """tf.train.import_meta_graph("model.meta", input_map={"image": image + 1})
print(tf.Session().run("y:0", {flip: True}))
"""
    migrate_program(tmp_path, {"main.py": FLIPS + load})
    subprocess.run([os.environ["TF1_PYTHON"], "-c", FLIPS + save], cwd=tmp_path / "migrated", check=True)
    after = real_tensorflows.run_migrated(tmp_path / "migrated")
    assert (after.error, after.output.split()) == (None, ["16.0"])
