"""Wrote pretrained/, on TensorFlow 1.15."""

import tensorflow as tf

from model import Tagger, default_hparams, make_batch

hparams = default_hparams()
tf.set_random_seed(1)
tagger = Tagger(hparams)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(60):
        sess.run(tagger.train, tagger.feed(make_batch(step, hparams), is_training=True))
    tf.train.Saver().save(sess, "pretrained/tagger", write_meta_graph=False, write_state=False)
