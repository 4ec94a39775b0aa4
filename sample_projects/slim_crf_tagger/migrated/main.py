"""Tags a batch with the pretrained model, trains on, and tags it again."""

from tf1_support import savers, steps

from model import Tagger, default_hparams, make_batch

hparams = default_hparams().parse("rate=0.02")

def build_tagger(*, words, tags, lengths, is_training):
    return Tagger(hparams, words=words, tags=tags, lengths=lengths, is_training=is_training)

tagger = steps.define(build_tagger)


def report():
    step, loss, best = steps.together([tagger.step, tagger.loss, tagger.best])(**tagger.feed(make_batch(100, hparams)))
    print("step %d loss %.3f tags %s" % (step, loss, best.tolist()))


savers.Saver().restore("pretrained/tagger")
report()
for seed in range(3):
    tagger.train(**tagger.feed(make_batch(seed, hparams), is_training=True))
report()
