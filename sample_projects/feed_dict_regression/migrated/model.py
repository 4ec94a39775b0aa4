import numpy as np
import tensorflow as tf
from tf1_support import checkpoints


class RidgeRegression(object):
    def __init__(self, n_features, learning_rate=0.1, l2=0.01):
        self.l2 = l2
        self.n_features = n_features

        self.w = tf.Variable(tf.zeros([n_features, 1]), name="w")
        self.b = tf.Variable(tf.zeros([1]), name="b")

        self.optimizer = tf.keras.optimizers.SGD(learning_rate=learning_rate)
        self.saver = checkpoints.Saver({"w": self.w, "b": self.b})

    @tf.function
    def train_op(self, x, y):
        with tf.GradientTape() as tape:
            prediction = self.prediction(x)
            y = tf.ensure_shape(tf.convert_to_tensor(y, tf.float32), [None, 1])
            loss = tf.reduce_mean(tf.square(prediction - y)) + self.l2 * tf.nn.l2_loss(self.w)
        variables = [self.w, self.b]
        self.optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        return loss

    def prediction(self, x):
        x = tf.ensure_shape(tf.convert_to_tensor(x, tf.float32), [None, self.n_features])
        return tf.matmul(x, self.w) + self.b

    def train_step(self, x, y):
        loss = self.train_op(np.asarray(x, np.float32), np.asarray(y, np.float32)).numpy()
        return loss

    def predict(self, x):
        return self.prediction(x).numpy()
