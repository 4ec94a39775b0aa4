"""From one checkpoint of TF 1.15's, three steps over the store give TF 1.15's weights."""

import os
import shutil

import pytest

from tests.sessions.runner import TOLERANCE, TensorFlows, migrate_program
from tf1migrate.verify.printed import compare_printed

# With reference variables, TF 1.15 disagrees with itself where one run reads and updates them.
START = """
import os
import numpy as np
import tensorflow as tf
tf.enable_resource_variables()
rng = np.random.RandomState(0)
"""
DRIVER = """
saver = tf.train.Saver()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    if os.path.exists("first"):
        saver.restore(sess, "first/model")
    for _ in range(3):
        train(sess)
    path = saver.save(sess, "last/model")
for name, _ in tf.train.list_variables(path):
    print(name, np.ravel(tf.train.load_variable(path, name))[:12].tolist())
"""
MODELS = {
    "adversarial": """
def network(x, name, width, reuse=False):
    with tf.variable_scope(name, reuse=reuse):
        return tf.layers.dense(tf.layers.dense(x, 4, tf.tanh), width) * tf.Variable(1.5)

real, noise = tf.placeholder(tf.float32, [None, 3]), tf.placeholder(tf.float32, [None, 2])
on_real = network(real, "critic", 1)
on_fake = network(network(noise, "maker", 3), "critic", 1, reuse=True)
losses = {"critic": tf.nn.softplus(on_fake) + tf.nn.softplus(-on_real), "maker": tf.nn.softplus(-on_fake)}
updates = {}
for name in sorted(losses):
    own = tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, name)
    updates[name] = tf.train.AdamOptimizer(0.05, 0.5).minimize(tf.reduce_mean(losses[name]), var_list=own)

def train(sess):
    sess.run(updates["critic"], {real: rng.rand(5, 3), noise: rng.rand(5, 2)})
    sess.run(updates["maker"], {noise: rng.rand(5, 2)})
""",
    "slim": """
slim = tf.contrib.slim

def defaults(is_training):
    penalty = slim.l2_regularizer(0.1)
    with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm, weights_regularizer=penalty):
        with slim.arg_scope([slim.batch_norm], is_training=is_training, decay=0.7) as scope:
            return scope

images, is_training = tf.placeholder(tf.float32, [4, 5, 5, 2]), tf.placeholder(tf.bool, [])
with slim.arg_scope(defaults(is_training)):
    logits = slim.fully_connected(slim.flatten(slim.repeat(images, 2, slim.conv2d, 3, 3)), 2, None)
tf.losses.sparse_softmax_cross_entropy([0, 1, 1, 0], logits)
step = tf.train.get_or_create_global_step()
optimizer = tf.train.MomentumOptimizer(tf.train.exponential_decay(0.05, step, 2, 0.5), 0.9)
with tf.control_dependencies([slim.learning.create_train_op(tf.losses.get_total_loss(), optimizer)]):
    update = tf.train.ExponentialMovingAverage(0.8).apply(tf.trainable_variables())

def train(sess):
    sess.run(update, {images: rng.rand(4, 5, 5, 2), is_training: True})
""",
    "recurrent_class": """
class Tagger(object):
    def add_inputs(self):
        self.words, self.tags = tf.placeholder(tf.int32, [None, None]), tf.placeholder(tf.int32, [None, None])
        self.lengths = tf.placeholder(tf.int32, [None])

    def add_loss(self):
        rows = tf.nn.embedding_lookup(tf.get_variable("words", [9, 3]), self.words)
        cells = tf.nn.rnn_cell.LSTMCell(2), tf.nn.rnn_cell.GRUCell(2)
        outputs, _ = tf.nn.bidirectional_dynamic_rnn(cells[0], cells[1], rows, self.lengths, dtype=tf.float32)
        scores = tf.layers.dense(tf.concat(outputs, -1), 3)
        self.loss = -tf.reduce_mean(tf.contrib.crf.crf_log_likelihood(scores, self.tags, self.lengths)[0])

tagger = Tagger()
tagger.add_inputs()
tagger.add_loss()
with tf.variable_scope("training"):
    update = tf.train.RMSPropOptimizer(0.05, momentum=0.5).minimize(tagger.loss)

def train(sess):
    words = rng.randint(9, size=(2, 4))
    sess.run(update, {tagger.words: words, tagger.tags: words % 3, tagger.lengths: [4, 2]})
""",
}


@pytest.fixture(scope="module")
def real_tensorflows():
    if not os.environ.get("TF1_PYTHON"):
        pytest.skip("TF1_PYTHON is not set")
    with TensorFlows(os.environ["TF1_PYTHON"]) as servers:
        yield servers


@pytest.mark.parametrize("model", MODELS)
def test_three_steps_give_the_weights_of_tf1(model, tmp_path, real_tensorflows):
    program = {"main.py": START + MODELS[model] + DRIVER}
    migration = migrate_program(tmp_path, program)
    assert migration.is_native and "steps.define" in migration.text, migration.leftovers

    first = real_tensorflows.run_original(tmp_path / "first", program)
    for side in ("original", "migrated"):
        shutil.copytree(tmp_path / "first/last", tmp_path / side / "first")
    before = real_tensorflows.run_original(tmp_path / "original", program)
    after = real_tensorflows.run_migrated(tmp_path / "migrated")

    assert before.output != first.output and after.error is None, after.error or before.error
    assert compare_printed(before.output, after.output, TOLERANCE) is None
