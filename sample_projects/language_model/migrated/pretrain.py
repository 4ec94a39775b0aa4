"""Wrote the checkpoint in pretrained/, on TensorFlow 1.15."""
from tf1_support import savers, steps

import corpus
from model import LanguageModel

def build_model(*, inputs, targets, initial_state):
    return LanguageModel(len(corpus.ALPHABET), 2, is_training=True, inputs=inputs, targets=targets,
        initial_state=initial_state)

model = steps.define(build_model)
saver = savers.Saver()
for _ in range(80):
    model.run_epoch(corpus.batches(2, 12))
saver.save("pretrained/model", write_state=False)
