"""Wrote pretrained/, on TensorFlow 1.15."""

import os
os.environ["TF_USE_LEGACY_KERAS"] = "1"
import tensorflow as tf

from model import Tagger, default_hparams, make_batch

tf.compat.v1.disable_v2_behavior()

hparams = default_hparams()
tf.random.set_seed(1)
tagger = Tagger(hparams)
with tf.compat.v1.Session() as sess:
    sess.run(tf.compat.v1.global_variables_initializer())
    for step in range(60):
        sess.run(tagger.train, tagger.feed(make_batch(step, hparams), is_training=True))
    tf.compat.v1.train.Saver().save(sess, "pretrained/tagger", write_meta_graph=False, write_state=False)
