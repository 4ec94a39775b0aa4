import os
os.environ["TF_USE_LEGACY_KERAS"] = "1"
import tensorflow as tf

import network
import reviews

tf.compat.v1.disable_v2_behavior()

reviews.write("reviews.tfrecord")
words, lengths, labels = tf.compat.v1.data.make_one_shot_iterator(reviews.batches("reviews.tfrecord", batch_size=3)).get_next()

logits = network.classify(words, lengths, reviews.VOCAB_SIZE)
loss = tf.compat.v1.losses.sparse_softmax_cross_entropy(labels, logits)
train_op = tf.compat.v1.train.AdamOptimizer(0.03).minimize(loss)

with tf.compat.v1.Session() as sess:
    sess.run(tf.compat.v1.global_variables_initializer())
    for step in range(12):
        _, value = sess.run([train_op, loss])
        if step % 3 == 0:
            print("step %d loss %.3f" % (step, value))
    scores, truth = sess.run([logits, labels])
    print("predicted", scores.argmax(axis=1).tolist(), "true", truth.tolist())
