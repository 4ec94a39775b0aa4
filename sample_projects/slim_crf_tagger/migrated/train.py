"""Wrote pretrained/, on TensorFlow 1.15."""

from tf1_support import savers, steps

from model import Tagger, default_hparams, make_batch

hparams = default_hparams()
steps.set_seed(1)

def build_tagger(*, words, tags, lengths, is_training):
    return Tagger(hparams, words=words, tags=tags, lengths=lengths, is_training=is_training)

tagger = steps.define(build_tagger)
for step in range(60):
    tagger.train(**tagger.feed(make_batch(step, hparams), is_training=True))
savers.Saver().save("pretrained/tagger", write_state=False)
