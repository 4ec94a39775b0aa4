import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
inputs = random.rand(50, 64, 32).astype(np.float32)
targets = inputs.sum(axis=2, keepdims=True) + random.randn(50, 64, 1).astype(np.float32)

x = tf.placeholder(tf.float32, [None, 32])
y = tf.placeholder(tf.float32, [None, 1])
w1 = tf.Variable(random.randn(32, 64).astype(np.float32) / 10)
w2 = tf.Variable(random.randn(64, 1).astype(np.float32) / 10)
loss = tf.reduce_mean(tf.square(tf.matmul(tf.tanh(tf.matmul(x, w1)), w2) - y))
train = tf.train.GradientDescentOptimizer(0.001).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(3000):
        _, value = sess.run([train, loss], feed_dict={x: inputs[step % 50], y: targets[step % 50]})
print(value)
