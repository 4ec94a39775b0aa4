"""Wrote the checkpoint in pretrained/, on TensorFlow 1.15."""
import tensorflow as tf

import corpus
from model import LanguageModel

model = LanguageModel(len(corpus.ALPHABET), 2, is_training=True)
saver = tf.train.Saver()
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(80):
        model.run_epoch(sess, corpus.batches(2, 12))
    saver.save(sess, "pretrained/model", write_meta_graph=False, write_state=False)
