"""Estimator programs over the store, against TF 1.15."""

import shutil
from textwrap import dedent

import pytest

from tests.migrating import migrate_files
from tests.sessions.runner import TOLERANCE, migrate_program
from tf1migrate.verify.printed import compare_printed

PROGRAM = """
import numpy as np
import tensorflow as tf

def input_fn():
    images = np.sin(np.arange(6 * 5 * 5 * 2)).reshape(6, 5, 5, 2).astype("float32")
    return tf.data.Dataset.from_tensor_slices(({"x": images}, np.arange(6) % 2)).batch(3)

def model_fn(features, labels, mode):
    print("building for", mode)
    training = mode == tf.estimator.ModeKeys.TRAIN
    with tf.variable_scope("body", regularizer=lambda w: 0.01 * tf.reduce_sum(w * w)):
        x = tf.layers.conv2d(features["x"], 3, 2, padding="same", use_bias=False)
        x = tf.layers.batch_normalization(x, momentum=0.5, training=training)
        x = tf.layers.max_pooling2d(x, 2, 2)
        x = tf.layers.conv1d(tf.reshape(x, [-1, 4, 3]), 3, 2, padding="causal", activation=tf.tanh)
        x = tf.contrib.layers.layer_norm(tf.layers.dense(x, 3), begin_norm_axis=-1)
        x = tf.layers.batch_normalization(tf.layers.flatten(x), training=tf.constant(training))
        x = x * tf.Variable(1.5) + tf.layers.dense(x, 12, name="twice")
        x = x + tf.layers.dense(-x, 12, name="twice", reuse=True)
    logits = tf.layers.dense(x, 2, kernel_initializer=tf.truncated_normal_initializer(stddev=0.1))
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"logits": logits})
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    loss += tf.add_n(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))
    tf.summary.scalar("top", tf.reduce_max(logits))
    step = tf.train.get_global_step()
    rate = tf.train.exponential_decay(0.05, step, 2, 0.5) + tf.train.polynomial_decay(0.02, step, 3)
    rate += tf.train.cosine_decay(0.01, step, 5) + tf.train.piecewise_constant(step, [2], [0.01, 0.0])
    # Built in evaluation too, where it must not run.
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)), tf.variable_scope("fit"):
        kept = [v for v in tf.trainable_variables() if v not in tf.trainable_variables("body/conv1d")]
        train_op = OPTIMIZER.minimize(loss, step, kept)
    best = tf.argmax(logits, 1)
    found = {
        "accuracy": tf.metrics.accuracy(labels, best, weights=tf.cast(labels + 1, tf.float32)),
        "precision": tf.metrics.precision(labels, best),
        "recall": tf.metrics.recall(labels, best),
        "error": tf.metrics.root_mean_squared_error(tf.cast(labels, tf.float32), logits[:, :1]),
    }
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, eval_metric_ops=found)

estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(input_fn)
print(*(f"{name} {value}" for name, value in sorted(estimator.evaluate(input_fn).items())))
print(*(row["logits"].tolist() for row in estimator.predict(input_fn)))
for name in estimator.get_variable_names():
    print(name, np.ravel(estimator.get_variable_value(name))[:3].tolist())
"""


@pytest.mark.parametrize("optimizer", ["AdamOptimizer(rate, epsilon=1.0)", "MomentumOptimizer(rate, 0.9)"])
def test_it_goes_on_from_a_tf1_folder_as_tf1_does(tmp_path, real_tensorflows, optimizer):
    files = {"main.py": PROGRAM.replace("OPTIMIZER", f"tf.train.{optimizer}")}
    migration = migrate_program(tmp_path, files)
    assert (migration.leftovers, migration.is_native) == ([], True)
    assert real_tensorflows.run_original(tmp_path / "old", files).error is None
    shutil.copytree(tmp_path / "old/model", tmp_path / "migrated/model")
    before = real_tensorflows.run_original(tmp_path / "old", files)
    after = real_tensorflows.run_migrated(tmp_path / "migrated")
    assert after.error is None, after.error
    assert compare_printed(before.output, after.output, TOLERANCE) is None


MODEL = """
import tensorflow as tf

def model(x):
    with tf.variable_scope("m"):
        return tf.layers.dense(x, 2)
"""
TRAIN = dedent("""
    import tensorflow as tf
    from model import model

    def model_fn(features, mode):
        return tf.estimator.EstimatorSpec(mode, predictions=model(features))

    tf.estimator.Estimator(model_fn).predict(None)
""")


def test_a_script_in_graph_mode_shares_the_model(same_on_both, tmp_path):
    program = """
        from model import model
        with tf.variable_scope("outer"):
            output = model(tf.constant(probe.values("x", 3, 4)))
        probe.report(output, train=tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(output**2)))
    """
    same_on_both(program, {"model.py": MODEL, "train.py": TRAIN})
    assert "native_estimators.Estimator" in (tmp_path / "migrated/train.py").read_text()


@pytest.mark.parametrize(
    "code, reason",
    [
        ("tf.train.ExponentialMovingAverage(0.9)", "has no form outside graph mode"),
        ("tf.layers.dense(x, 2, activity_regularizer=f)", "does not take `activity_regularizer`"),
        ("None\n\nimport horovod", "may build on TF1's graphs"),
        ("tf.layers.dense(**x)", "cannot be checked"),
        ("tf.get_variable('w', []).op.name", "`.op`"),
        ("tf.py_func(f, [x], tf.float32)", "has no form outside graph mode"),
    ],
)
def test_what_is_not_known_to_run_there_keeps_the_graph(tmp_path, code, reason):
    result = migrate_files(
        tmp_path, {"model.py": f"{MODEL}\ndef other(x, f):\n    return {code}\n", "train.py": TRAIN}
    )
    [finding] = [finding for finding in result.findings if finding.rule == "store"]
    assert reason in finding.message and finding.cause.path.name == "model.py"
    assert "disable_v2_behavior" in (tmp_path / "train.py").read_text()
