"""Eager code that leans on Keras 3 must not be written for TensorFlow 2.15, which has Keras 2."""

import pytest

from tests.migrating import migrate_source

TRAINING = """
import tensorflow as tf
w = tf.Variable(1.0)
train = tf.train.{}Optimizer(0.1).minimize(w * w)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train)
"""


@pytest.mark.parametrize(
    ("optimizer", "target", "is_lifted"),
    [("RMSProp", "latest", True), ("RMSProp", "2.15", False), ("Adam", "2.15", True)],
)
def test_only_what_keras_2_cannot_run_keeps_its_session(optimizer, target, is_lifted, tmp_path):
    text, result = migrate_source(tmp_path, TRAINING.format(optimizer), target=target)
    assert ("Session(" not in text) == is_lifted
    assert any("needs Keras 3" in finding.message for finding in result.findings) != is_lifted
