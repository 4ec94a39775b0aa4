"""Tags a batch with the pretrained model, trains on, and tags it again."""

import os
os.environ["TF_USE_LEGACY_KERAS"] = "1"
import tensorflow as tf

from model import Tagger, default_hparams, make_batch

tf.compat.v1.disable_v2_behavior()

hparams = default_hparams().parse("rate=0.02")
tagger = Tagger(hparams)


def report(sess):
    step, loss, best = sess.run([tagger.step, tagger.loss, tagger.best], tagger.feed(make_batch(100, hparams)))
    print("step %d loss %.3f tags %s" % (step, loss, best.tolist()))


with tf.compat.v1.Session() as sess:
    tf.compat.v1.train.Saver().restore(sess, "pretrained/tagger")
    report(sess)
    for seed in range(3):
        sess.run(tagger.train, tagger.feed(make_batch(seed, hparams), is_training=True))
    report(sess)
