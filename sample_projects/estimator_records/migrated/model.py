import tensorflow as tf
from tf1_support import estimator_specs, layers, losses, metrics, training, variables


def model_fn(features, labels, mode, params):
    table = variables.get_variable("embedding", [8, params["width"]])
    pooled = tf.reduce_max(tf.nn.embedding_lookup(table, features["tokens"]), axis=1)
    logits = layers.dense(pooled, 2, name="output")
    classes = tf.argmax(logits, axis=1)
    if mode == "infer":
        return estimator_specs.EstimatorSpec(mode, {"class": classes, "score": tf.nn.softmax(logits)[:, 1]})

    loss = losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == "eval":
        scores = {"accuracy": metrics.accuracy(labels, classes)}
        return estimator_specs.EstimatorSpec(mode, loss=loss, eval_metric_ops=scores)

    train_op = training.AdamOptimizer(0.02).minimize(loss, variables.get_global_step())
    return estimator_specs.EstimatorSpec(mode, loss=loss, train_op=train_op)
