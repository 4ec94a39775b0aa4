from tf1_support import savers, steps, store

import corpus
from model import LanguageModel


def train():
    with store.Store():
        def build_model(*, inputs, targets, initial_state):
            return LanguageModel(len(corpus.ALPHABET), 2, is_training=True, inputs=inputs,
                targets=targets, initial_state=initial_state)

        model = steps.define(build_model)
        saver = savers.Saver()
        saver.restore("pretrained/model")
        for _ in range(3):
            loss = model.run_epoch(corpus.batches(2, 12))
            print("step %d loss %.3f" % (model.global_step.numpy(), loss))
        return saver.save("trained/model")


def sample(checkpoint):
    with store.Store():
        def build_model(*, inputs, targets, initial_state):
            return LanguageModel(len(corpus.ALPHABET), 1, is_training=False, inputs=inputs,
                targets=targets, initial_state=initial_state)

        model = steps.define(build_model)
        savers.Saver().restore(checkpoint)
        ids = model.continuation(corpus.ALPHABET.index("t"), 15)
        print("".join(corpus.ALPHABET[n] for n in ids))


sample(train())
