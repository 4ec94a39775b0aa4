from tf1_support import iterators, losses, steps, training

import network
import reviews

reviews.write("reviews.tfrecord")

def build_model():
    words, lengths, labels = iterators.one_shot(reviews.batches("reviews.tfrecord", batch_size=3)).get_next()

    logits = network.classify(words, lengths, reviews.VOCAB_SIZE)
    loss = losses.sparse_softmax_cross_entropy(labels, logits)
    train_op = training.AdamOptimizer(0.03).minimize(loss)
    return labels, logits, loss, train_op

labels, logits, loss, train_op = steps.define(build_model)

for step in range(12):
    _, value = steps.together([train_op, loss])()
    if step % 3 == 0:
        print("step %d loss %.3f" % (step, value))
scores, truth = steps.together([logits, labels])()
print("predicted", scores.argmax(axis=1).tolist(), "true", truth.tolist())
