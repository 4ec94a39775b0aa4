import numpy as np
import tensorflow as tf
from tf1_support import layers, recurrent, rnn_cell, variables


def fixed_initializer(shape, dtype=tf.float32, partition_info=None):
    """The same weights on every machine, so that runs can be compared."""
    return tf.constant(np.random.RandomState(7).uniform(-0.5, 0.5, shape), dtype=dtype)


def classify(words, lengths, vocab_size, hidden_size=6):
    with variables.variable_scope("sentiment", initializer=fixed_initializer):
        embeddings = variables.get_variable("embeddings", [vocab_size, 4])
        inputs = tf.nn.embedding_lookup(embeddings, words)
        cell = rnn_cell.LSTMCell(hidden_size, initializer=fixed_initializer)
        _, state = recurrent.dynamic_rnn(cell, inputs, sequence_length=lengths, dtype=tf.float32)
        return layers.dense(state.h, 2, kernel_initializer=fixed_initializer, name="output")
