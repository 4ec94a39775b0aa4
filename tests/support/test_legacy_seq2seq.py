from textwrap import dedent

from tests.migrating import migrate_files


def test_models_and_losses(same_on_both):
    same_on_both("""
        from tensorflow.contrib import legacy_seq2seq as old

        def cell():
            return tf.nn.rnn_cell.BasicRNNCell(2)

        ids = [tf.constant([0, 3]), tf.constant([2, 1]), tf.constant([4, 4])]
        x = [tf.constant(4 * probe.values(name, 2, 2)) for name in "ab"]
        weights = [tf.constant([1.0, 0.5]), tf.constant([1.0, 0.0]), tf.constant([2.0, 0.0])]
        projection = tf.get_variable("w", [2, 5]), tf.get_variable("b", [5])
        feeds = tf.placeholder_with_default(True, [])

        def sampled(labels, logits):
            scores = tf.matmul(logits, projection[0])
            return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=scores)

        def translate(source, target):
            stack = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(2)])
            return old.embedding_attention_seq2seq(source, target, stack, 5, 5, 3, 1, projection, True)

        outputs = [
            old.rnn_decoder(x, x[0], cell(), lambda last, step: last * step),
            old.basic_rnn_seq2seq(x, x, cell()),
            old.embedding_rnn_seq2seq(ids[:1], ids[:2], cell(), 5, 6, 3, feed_previous=feeds),
            old.embedding_tied_rnn_seq2seq(ids[:1], ids[:2], cell(), 5, 3, feed_previous=True),
            old.one2many_rnn_seq2seq(ids[:1], {"de": ids[:2]}, cell(), {"de": cell()}, 5, {"de": 6}, 3),
            old.attention_decoder(x, x[1], tf.stack(x, 1), cell(), 3, 2, initial_state_attention=True),
            old.embedding_attention_seq2seq(ids[:2], ids[:2], cell(), 5, 6, 3, 1, None, ~feeds, scope="s"),
            old.model_with_buckets(ids, ids, ids, weights, [(1, 2), (2, 3)], translate, sampled),
        ]
        logits = outputs[2][0]
        outputs.append(old.sequence_loss_by_example(logits, ids[:2], weights[:2], False))
        outputs.append(old.sequence_loss(logits, ids[:2], weights[:2], average_across_batch=False))
        probe.report(outputs, inputs=x)
    """)


def test_a_program_from_before_release_1(tmp_path, real_tensorflows):
    """TF 1.15 cannot run it: one cell serves all buckets, and the loss takes its labels second."""
    source = """
        import tensorflow as tf

        ids, weights = [tf.constant([0, 1])] * 2, [tf.ones([2])] * 2
        cell = tf.nn.rnn_cell.BasicRNNCell(2)

        def model(source, target):
            return tf.nn.seq2seq.embedding_rnn_seq2seq(source, target, cell, 3, 3, 2)

        def loss(inputs, labels):
            return tf.to_float(labels) + tf.reduce_sum(0 * inputs, 1)

        _, losses = tf.nn.seq2seq.model_with_buckets(ids, ids, ids, weights, [(1, 1), (2, 2)], model, loss)
        print(len(tf.global_variables()))
        with tf.variable_scope("old"):
            tf.nn.rnn_cell._linear(tf.ones([1, 2]), 2, True, 1.0)
        print(*[variable.op.name for variable in tf.global_variables("old")])
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            print(*session.run(losses))
    """
    migrate_files(tmp_path, {"main.py": dedent(source)})
    result = real_tensorflows.run_migrated(tmp_path)
    assert result.output.split() == ["8", "old/Linear/Matrix", "old/Linear/Bias", "0.5", "0.5"], result.error
