import tensorflow as tf


def model_fn(features, labels, mode, params):
    table = tf.get_variable("embedding", [8, params["width"]])
    pooled = tf.reduce_max(tf.nn.embedding_lookup(table, features["tokens"]), axis=1)
    logits = tf.layers.dense(pooled, 2, name="output")
    classes = tf.argmax(logits, axis=1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, {"class": classes, "score": tf.nn.softmax(logits)[:, 1]})

    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        scores = {"accuracy": tf.metrics.accuracy(labels, classes)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=scores)

    train_op = tf.train.AdamOptimizer(0.02).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
