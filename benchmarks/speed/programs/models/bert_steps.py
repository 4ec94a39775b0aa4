"""Trains BERT through an Estimator, and prints the median CPU time of a step. BERT's own files go beside it."""
import time

import numpy as np
import tensorflow as tf

import modeling
import optimization

times = []


def noted(labels):
    times.append(time.process_time())
    return labels


def input_fn():
    # No generator: TF2's from_generator changes how the whole process allocates, and BERT does not use it.
    rng = np.random.RandomState(0)
    batches = rng.randint(1000, size=(45, 8, 64), dtype="int32"), rng.randint(2, size=(45, 8), dtype="int32")
    dataset = tf.data.Dataset.from_tensor_slices(batches)
    return dataset.map(lambda ids, labels: (ids, tf.reshape(tf.py_func(noted, [labels], tf.int32), [8])))


def model_fn(features, labels, mode):
    config = modeling.BertConfig(1000, 128, 2, 2, 512)
    pooled = modeling.BertModel(config, True, features).get_pooled_output()
    logits = tf.layers.dense(pooled, 2)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    train_op = optimization.create_optimizer(loss, 1e-4, 100, 10, False)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


tf.estimator.Estimator(model_fn, "model-%d" % time.time()).train(input_fn)
print(np.median(np.diff(times)[5:]))
