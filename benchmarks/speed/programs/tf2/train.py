import numpy as np
import tensorflow as tf

random = np.random.RandomState(0)
inputs = random.rand(50, 64, 32).astype(np.float32)
targets = inputs.sum(axis=2, keepdims=True) + random.randn(50, 64, 1).astype(np.float32)

w1 = tf.Variable(random.randn(32, 64).astype(np.float32) / 10)
w2 = tf.Variable(random.randn(64, 1).astype(np.float32) / 10)
optimizer = tf.keras.optimizers.SGD(0.001)


@tf.function
def train(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(tf.tanh(x @ w1) @ w2 - y))
    optimizer.apply(tape.gradient(loss, [w1, w2]), [w1, w2])
    return loss


for step in range(3000):
    value = train(inputs[step % 50], targets[step % 50])
print(value.numpy())
