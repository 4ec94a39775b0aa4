import tensorflow as tf


class inference(tf.Module):
    def __init__(self, n_classes):
        super().__init__()
        with tf.name_scope("softmax_linear"):
            self.weights = tf.Variable(tf.zeros([16, n_classes]), name="weights")
            self.biases = tf.Variable(tf.zeros([n_classes]), name="biases")

    def __call__(self, images):
        return tf.matmul(tf.reshape(images, [-1, 16]), self.weights) + self.biases


def losses(logits, labels):
    cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=logits, labels=labels)
    return tf.reduce_mean(cross_entropy, name="loss")


class training(tf.Module):
    def __init__(self, learning_rate):
        super().__init__()
        self.optimizer = tf.keras.optimizers.SGD(learning_rate=learning_rate)

    def __call__(self, loss, tape):
        variables = tape.watched_variables()
        self.optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
