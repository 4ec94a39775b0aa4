"""The rule for Keras code itself. `legacy-keras` is the one that selects Keras 2."""

from __future__ import annotations

from tf1migrate.core.rules import Rule

KERAS = Rule(
    "keras",
    "Keras code of TF1's years keeps its defaults, its metric names and its methods.",
    "The package `keras` is now Keras 3, so old code imports `tf_keras`. Even there, `lr=` is ignored and "
    "several defaults have changed.",
    before="from keras.layers.recurrent import LSTM\n\nLSTM(8)",
    after='from tf_keras.layers import LSTM\n\nLSTM(8, recurrent_activation="hard_sigmoid")',
    recipe="Replace each blocked use as its finding says.",
)
