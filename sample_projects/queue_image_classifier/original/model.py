import tensorflow as tf


def inference(images, n_classes):
    with tf.name_scope("softmax_linear"):
        weights = tf.Variable(tf.zeros([16, n_classes]), name="weights")
        biases = tf.Variable(tf.zeros([n_classes]), name="biases")
        return tf.matmul(tf.reshape(images, [-1, 16]), weights) + biases


def losses(logits, labels):
    cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=labels)
    return tf.reduce_mean(cross_entropy, name="loss")


def training(loss, learning_rate):
    return tf.train.GradientDescentOptimizer(learning_rate).minimize(loss)
