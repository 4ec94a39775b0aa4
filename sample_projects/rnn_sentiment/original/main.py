import tensorflow as tf

import network
import reviews

reviews.write("reviews.tfrecord")
words, lengths, labels = reviews.batches("reviews.tfrecord", batch_size=3)

logits = network.classify(words, lengths, reviews.VOCAB_SIZE)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
train_op = tf.train.AdamOptimizer(0.03).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(12):
        _, value = sess.run([train_op, loss])
        if step % 3 == 0:
            print("step %d loss %.3f" % (step, value))
    scores, truth = sess.run([logits, labels])
    print("predicted", scores.argmax(axis=1).tolist(), "true", truth.tolist())
