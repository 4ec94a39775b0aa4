"""A convolutional tagger with batch normalization and a CRF on top."""

import numpy as np
import tensorflow as tf
from tf1_support import embeddings, hparam, inputs, native_crf, slim, slim_training, variables


def default_hparams():
    return hparam.HParams(words=12, tags=3, width=4, rate=0.05)


def make_batch(seed, hparams):
    """A word's tag follows from the word and the one before it."""
    words = np.random.RandomState(seed).randint(1, hparams.words, (4, 6))
    tags = (words + np.roll(words, 1, axis=1) % 2) % hparams.tags
    return words, tags, [6, 4, 1, 5]


class Tagger(object):
    def __init__(self, hparams, words=None, tags=None, lengths=None, is_training=None):
        self.words = inputs.tensor(words, tf.int32, [None, None])
        self.tags = inputs.tensor(tags, tf.int32, [None, None])
        self.lengths = inputs.tensor(lengths, tf.int32, [None])
        self.is_training = inputs.tensor_or(is_training, False, [])

        net = embeddings.embed_sequence(self.words, hparams.words, hparams.width)
        normalizer = {"is_training": self.is_training, "decay": 0.8}
        with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm, normalizer_params=normalizer):
            net = slim.repeat(net[:, None], 2, slim.conv2d, hparams.width, [1, 3], scope="context")
        scores = slim.fully_connected(net[:, 0], hparams.tags, activation_fn=None, scope="scores")

        likelihood, transitions = native_crf.crf_log_likelihood(scores, self.tags, self.lengths)
        self.best, _ = native_crf.crf_decode(scores, transitions, self.lengths)
        self.loss = -tf.reduce_mean(likelihood)
        self.step = variables.get_or_create_global_step()
        self.train = slim_training.optimize_loss(self.loss, self.step, hparams.rate, "Adam", clip_gradients=1.0)

    def feed(self, batch, is_training=False):
        words, tags, lengths = batch
        return {"words": words, "tags": tags, "lengths": lengths, "is_training": is_training}
