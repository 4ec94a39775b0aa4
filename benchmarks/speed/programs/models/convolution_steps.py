"""Trains a convolutional model in a Session, and prints the median CPU time of a step."""
import time

import numpy as np
import tensorflow as tf

slim = tf.contrib.slim


def network(images, is_training):
    with slim.arg_scope(
        [slim.conv2d],
        normalizer_fn=slim.batch_norm,
        normalizer_params={"is_training": is_training},
        weights_regularizer=slim.l2_regularizer(1e-4),
    ):
        for width in (16, 32, 64):
            images = slim.max_pool2d(slim.repeat(images, 2, slim.conv2d, width, 3), 2)
    return slim.fully_connected(slim.flatten(images), 10, activation_fn=None)


images = tf.placeholder(tf.float32, [None, 32, 32, 3])
labels = tf.placeholder(tf.int32, [None])
tf.losses.sparse_softmax_cross_entropy(labels, network(images, True))
loss = tf.losses.get_total_loss()
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = tf.train.AdamOptimizer().minimize(loss)

rng = np.random.RandomState(0)
batch, answers, times = rng.rand(16, 32, 32, 3), rng.randint(10, size=16), []
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(45):
        times.append(time.process_time())
        sess.run([train_op, loss], {images: batch, labels: answers})
print(np.median(np.diff(times)[5:]))
