import tensorflow as tf
from tf1_support import inputs as tf1_inputs, layers, losses, recurrent, rnn_cell, steps, training, variables


class LanguageModel(object):
    """Predicts the next character, and carries its state from one batch to the next."""

    def __init__(self, vocab_size, batch_size, is_training, inputs=None, targets=None,
            initial_state=None):
        self.inputs = tf1_inputs.tensor(inputs, tf.int32, [batch_size, None])
        self.targets = tf1_inputs.tensor(targets, tf.int32, [batch_size, None])

        embedding = variables.get_variable("embedding", [vocab_size, 6])
        cell = rnn_cell.MultiRNNCell([rnn_cell.LSTMCell(12) for _ in range(2)])
        self.initial_state = tf1_inputs.tensors_or(
            initial_state, cell.zero_state(batch_size, tf.float32))
        outputs, self.final_state = recurrent.dynamic_rnn(
            cell, tf.nn.embedding_lookup(embedding, self.inputs), initial_state=self.initial_state)
        logits = layers.dense(outputs, vocab_size, name="softmax")
        self.best = tf.argmax(logits, -1)
        self.loss = losses.sparse_softmax_cross_entropy(self.targets, logits)

        if is_training:
            self.global_step = variables.get_or_create_global_step()
            weights = variables.trainable_variables()
            gradients, _ = tf.clip_by_global_norm(training.gradients(self.loss, weights), 1.0)
            self.train_op = training.AdamOptimizer(0.02).apply_gradients(
                zip(gradients, weights), self.global_step)

    def run_epoch(self, batches):
        state, total = steps.together(self.initial_state)(), 0.0
        for inputs, targets in batches:
            feed = {"inputs": inputs, "targets": targets, "initial_state": state}
            _, loss, state = steps.together([self.train_op, self.loss, self.final_state])(**feed)
            total += loss
        return total / len(batches)

    def continuation(self, first, length):
        state, found = steps.together(self.initial_state)(), [first]
        for _ in range(length):
            best, state = steps.together(
                [self.best, self.final_state])(inputs=[found[-1:]], initial_state=state)
            found.append(best[0, 0])
        return found
