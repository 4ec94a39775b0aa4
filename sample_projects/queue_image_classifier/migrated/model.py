import tensorflow as tf
from tf1_support import training as tf1_training, variables


def inference(images, n_classes):
    with tf.name_scope("softmax_linear"):
        weights = variables.Variable(tf.zeros([16, n_classes]), name="weights")
        biases = variables.Variable(tf.zeros([n_classes]), name="biases")
        return tf.matmul(tf.reshape(images, [-1, 16]), weights) + biases


def losses(logits, labels):
    cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=labels)
    return tf.reduce_mean(cross_entropy, name="loss")


def training(loss, learning_rate):
    return tf1_training.GradientDescentOptimizer(learning_rate).minimize(loss)
