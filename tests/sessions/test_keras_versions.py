"""Eager code that leans on Keras 3 must not be written for TensorFlow 2.15, which has Keras 2."""

import pytest

from tests.migrating import migrate_source

RNN = "tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(2), x, dtype=tf.float32)[0]"
TRAINING = """
import tensorflow as tf
x = tf.ones([1, 2, 1])
y = {}
train = tf.train.RMSPropOptimizer(0.1).minimize(tf.reduce_sum(y))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train)
"""


@pytest.mark.parametrize(
    ("model", "target", "is_lifted"),
    [(RNN, "latest", True), (RNN, "2.15", False), ("tf.layers.dense(x, 1)", "2.15", True)],
)
def test_only_what_keras_2_cannot_run_keeps_its_session(model, target, is_lifted, tmp_path):
    text, result = migrate_source(tmp_path, TRAINING.format(model), target=target)
    assert ("Session(" not in text) == is_lifted
    assert any("needs Keras 3" in finding.message for finding in result.findings) != is_lifted
