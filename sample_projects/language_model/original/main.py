import tensorflow as tf

import corpus
from model import LanguageModel


def train():
    with tf.Graph().as_default(), tf.Session() as sess:
        model = LanguageModel(len(corpus.ALPHABET), 2, is_training=True)
        saver = tf.train.Saver()
        saver.restore(sess, "pretrained/model")
        for _ in range(3):
            loss = model.run_epoch(sess, corpus.batches(2, 12))
            print("step %d loss %.3f" % (sess.run(model.global_step), loss))
        return saver.save(sess, "trained/model")


def sample(checkpoint):
    with tf.Graph().as_default(), tf.Session() as sess:
        model = LanguageModel(len(corpus.ALPHABET), 1, is_training=False)
        tf.train.Saver().restore(sess, checkpoint)
        ids = model.continuation(sess, corpus.ALPHABET.index("t"), 15)
        print("".join(corpus.ALPHABET[n] for n in ids))


sample(train())
