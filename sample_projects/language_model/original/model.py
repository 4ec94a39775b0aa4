import tensorflow as tf


class LanguageModel(object):
    """Predicts the next character, and carries its state from one batch to the next."""

    def __init__(self, vocab_size, batch_size, is_training):
        self.inputs = tf.placeholder(tf.int32, [batch_size, None])
        self.targets = tf.placeholder(tf.int32, [batch_size, None])

        embedding = tf.get_variable("embedding", [vocab_size, 6])
        cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.LSTMCell(12) for _ in range(2)])
        self.initial_state = cell.zero_state(batch_size, tf.float32)
        outputs, self.final_state = tf.nn.dynamic_rnn(
            cell, tf.nn.embedding_lookup(embedding, self.inputs), initial_state=self.initial_state)
        logits = tf.layers.dense(outputs, vocab_size, name="softmax")
        self.best = tf.argmax(logits, -1)
        self.loss = tf.losses.sparse_softmax_cross_entropy(self.targets, logits)

        if is_training:
            self.global_step = tf.train.get_or_create_global_step()
            weights = tf.trainable_variables()
            gradients, _ = tf.clip_by_global_norm(tf.gradients(self.loss, weights), 1.0)
            self.train_op = tf.train.AdamOptimizer(0.02).apply_gradients(
                zip(gradients, weights), self.global_step)

    def run_epoch(self, sess, batches):
        state, total = sess.run(self.initial_state), 0.0
        for inputs, targets in batches:
            feed = {self.inputs: inputs, self.targets: targets, self.initial_state: state}
            _, loss, state = sess.run([self.train_op, self.loss, self.final_state], feed)
            total += loss
        return total / len(batches)

    def continuation(self, sess, first, length):
        state, found = sess.run(self.initial_state), [first]
        for _ in range(length):
            best, state = sess.run(
                [self.best, self.final_state], {self.inputs: [found[-1:]], self.initial_state: state})
            found.append(best[0, 0])
        return found
