import tensorflow as tf


class RidgeRegression(object):
    def __init__(self, n_features, learning_rate=0.1, l2=0.01):
        self.x = tf.placeholder(tf.float32, [None, n_features], name="x")
        self.y = tf.placeholder(tf.float32, [None, 1], name="y")

        self.w = tf.get_variable("w", [n_features, 1], initializer=tf.zeros_initializer())
        self.b = tf.get_variable("b", [1], initializer=tf.zeros_initializer())

        self.prediction = tf.matmul(self.x, self.w) + self.b
        self.loss = tf.reduce_mean(tf.square(self.prediction - self.y)) + l2 * tf.nn.l2_loss(self.w)
        self.train_op = tf.train.GradientDescentOptimizer(learning_rate).minimize(self.loss)
        self.saver = tf.train.Saver()

    def train_step(self, sess, x, y):
        _, loss = sess.run([self.train_op, self.loss], feed_dict={self.x: x, self.y: y})
        return loss

    def predict(self, sess, x):
        return sess.run(self.prediction, feed_dict={self.x: x})
