from textwrap import dedent

import pytest

from tests.migrating import migrate_files

INPUTS = """
    from tensorflow.contrib import rnn, seq2seq

    memory = tf.placeholder_with_default(4 * probe.values("memory", 3, 4, 2), SHAPE + [2])
    given = tf.placeholder_with_default(4 * probe.values("given", 3, 4, 3), SHAPE + [3])
    lengths = tf.placeholder_with_default([4, 1, 2], SHAPE[:1])
    batch = SHAPE[0] or tf.shape(memory)[0]
    table = 6 * tf.get_variable("table", [5, 3])
    starts = tf.placeholder_with_default([0, 3, 4], SHAPE[:1])
    outputs = []

    def keep(result):
        for leaf in tf.nest.flatten(result):
            print(type(leaf).__name__ == "TensorArray")
            outputs.append(leaf.stack() if isinstance(leaf, tf.TensorArray) else leaf)
"""


def program(body, shape=(None, None), end="probe.report(outputs, inputs=[memory, given])\n"):
    return f"SHAPE = {list(shape)}\n{dedent(INPUTS)}{dedent(body)}{end}"


def test_attention_and_losses(same_on_both):
    same_on_both(
        program("""
        from tensorflow.contrib.seq2seq.python.ops.attention_wrapper import BahdanauAttention, _bahdanau_score

        class Cumulative(BahdanauAttention):
            def __call__(self, query, state):
                vector = tf.get_variable("own", [self._num_units])
                score = _bahdanau_score(self.query_layer(query), self.keys, vector)
                alignments = self._probability_fn(score, state)
                return alignments, alignments + state

        mechanisms = [
            seq2seq.LuongAttention(3, memory, lengths, scale=True),
            seq2seq.LuongAttention(3, memory, probability_fn=seq2seq.hardmax),
            seq2seq.BahdanauAttention(2, memory, lengths, normalize=True, score_mask_value=-1.0),
            seq2seq.BahdanauMonotonicAttention(2, memory, lengths, score_bias_init=1.0),
            seq2seq.LuongMonotonicAttention(3, memory, scale=True, mode="recursive"),
            seq2seq.LuongMonotonicAttention(3, memory, lengths, mode="hard"),
            Cumulative(2, memory, lengths),
        ]
        cell = seq2seq.AttentionWrapper(rnn.GRUCell(3), mechanisms, [2] * 7, alignment_history=True)
        state = cell.zero_state(batch, tf.float32).clone(cell_state=given[:, 0])
        helper = seq2seq.TrainingHelper(given, lengths)
        decoder = seq2seq.BasicDecoder(cell, helper, state, tf.layers.Dense(5))
        result = seq2seq.dynamic_decode(decoder, impute_finished=True)
        keep(result)

        logits, targets = result[0].rnn_output, tf.reshape(tf.range(12) % 5, [3, 4])
        weights = tf.sequence_mask([4, 0, 2], 4, tf.float32) / 2
        for time, row in [(0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (2, 0), (2, 2), (1, 2)]:
            keep(seq2seq.sequence_loss(logits, targets, weights, time == 1, row == 1, time == 2, row == 2))

        own = seq2seq.AttentionWrapper(
            rnn.GRUCell(3), mechanisms[0], None, False, lambda x, _: x, False, given[:, 1], "own",
            tf.layers.Dense(4, tf.tanh),
        )
        keep(own(given[:, 0], own.zero_state(batch, tf.float32)))
        print(own.output_size, own.state_size.attention, logits.shape.as_list())
        """)
    )


def test_helpers(same_on_both):
    """Draws are made certain, by probabilities of 0 or 1 and by steep scores."""
    same_on_both(
        program("""
        class Counting(seq2seq.TrainingHelper):
            def next_inputs(self, time, outputs, state, **unused):
                return time + 2 > self._sequence_length, self._zero_inputs + tf.to_float(time), state

        by_time = tf.transpose(given, [1, 0, 2])
        steep = tf.layers.Dense(5, lambda scores: 1e4 * tf.stop_gradient(scores))
        ends = lambda time: tf.fill([batch], time > 0)
        helpers = [
            (Counting(by_time, lengths, time_major=True), None),
            (seq2seq.GreedyEmbeddingHelper(table, starts, 2), tf.layers.Dense(5)),
            (seq2seq.SampleEmbeddingHelper(table, starts, 2, 1e-5), tf.layers.Dense(5)),
            (seq2seq.ScheduledEmbeddingTrainingHelper(given, lengths, table, 1.0), steep),
            (seq2seq.ScheduledEmbeddingTrainingHelper(given, lengths, table, 0.0), steep),
            (seq2seq.ScheduledOutputTrainingHelper(given, lengths, 1.0, False, 1, tf.sin, memory), None),
            (seq2seq.InferenceHelper(tf.sin, [3], tf.float32, given[:, 0], lambda x: x[:, 0] > 0), None),
            (
                seq2seq.CustomHelper(
                    lambda: (ends(0), given[:, 0]),
                    lambda time, outputs, state: starts,
                    lambda time, outputs, state, sample_ids: (ends(time), outputs, state),
                ),
                None,
            ),
        ]
        for helper, layer in helpers:
            decoder = seq2seq.BasicDecoder(rnn.BasicRNNCell(3), helper, given[:, 1], layer)
            result = seq2seq.dynamic_decode(decoder, output_time_major=True, maximum_iterations=3)
            keep((result[0].sample_id, result[1:], () if layer is steep else result[0].rnn_output))
        """)
    )


@pytest.mark.parametrize("shape", [(None, None), (3, 4)])
def test_beam_search(same_on_both, shape):
    body = """
        lengths = tf.maximum(lengths, 2)  # with one place to attend to, two paths tie
        for length_weight, coverage_weight, end in (0.0, 0.0, 1), (0.8, 0.3, 3):
            mechanism = seq2seq.LuongAttention(3, *seq2seq.tile_batch((memory, lengths), 3))
            cell = seq2seq.AttentionWrapper(rnn.LSTMCell(3), mechanism, alignment_history=True)
            state, scores = cell.zero_state(batch * 3, tf.float32), tf.layers.Dense(5, lambda x: 3 * x)
            decoder = seq2seq.BeamSearchDecoder(
                cell, table, starts, end, state, 3, scores, length_weight, coverage_weight
            )
            result = seq2seq.dynamic_decode(decoder, maximum_iterations=5)
            keep(result)
            print(result[0].predicted_ids.shape.as_list())
        ids, parents = np.random.RandomState(0).randint(4, size=[2, 6, 4, 4]).astype("int32")
        keep(seq2seq.gather_tree(ids, parents, [0, 1, 4, 9], 3))
    """
    same_on_both(program(body, shape, "probe.report([tf.stop_gradient(output) for output in outputs])\n"))


def test_the_loss_alone_is_native(tmp_path):
    source = """
        import tensorflow as tf

        def loss(logits, ids, weights, own):
            return tf.contrib.seq2seq.sequence_loss(logits, ids, weights, softmax_loss_function=own)
    """
    assert migrate_files(tmp_path, {"a.py": dedent(source)}).exit_status == 0
    assert sorted(path.stem for path in tmp_path.glob("tf1_support/*")) == ["__init__", "seq2seq_loss"]


def test_a_module_that_is_taken_as_a_value(same_on_both):
    same_on_both("""
        cells = tf.contrib.rnn
        memory = tf.constant(probe.values("memory", 2, 3, 2))
        cell = tf.contrib.rnn.MultiRNNCell([getattr(cells, name)(2) for name in ("GRUCell", "LSTMBlockCell")])
        mechanism = getattr(tf.contrib.seq2seq, "Luong" + "Attention")(2, memory)
        probe.report(mechanism(cell(memory[:, 0], cell.zero_state(2, tf.float32))[0], None))
    """)


def test_an_alias_of_a_module_brings_only_what_is_used(tmp_path):
    source = "import tensorflow as tf\n\nseq2seq = tf.contrib.seq2seq\ntiled = seq2seq.tile_batch([1], 2)\n"
    assert migrate_files(tmp_path, {"a.py": source}).exit_status == 0
    assert sorted(path.stem for path in tmp_path.glob("tf1_support/*")) == ["__init__", "seq2seq_beams"]
