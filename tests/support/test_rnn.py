"""Each case is built in a scope of its own, so that one pair of processes checks many."""

from textwrap import dedent

INPUTS = """
    rnn = tf.contrib.rnn
    x = tf.placeholder_with_default(4 * probe.values("x", 3, 4, 2), [None, None, 2])
    steps = tf.unstack(x, 4, 1)[:2]
    lengths = tf.constant([3, 0, 2])
    outputs = []
"""


def program(body):
    return dedent(INPUTS) + dedent(body) + "probe.report(outputs, inputs=[x])\n"


def test_cells(same_on_both):
    same_on_both(
        program("""
        cells = [
            rnn.LSTMBlockCell(3),
            rnn.LSTMBlockCell(3, 0.5, 0.1, use_peephole=True, name="clipped"),
            rnn.GRUBlockCell(3),
            rnn.GRUBlockCellV2(cell_size=3),
            tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(3),
            tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(3),
            rnn.LayerNormBasicLSTMCell(3, dropout_keep_prob=tf.constant(1.0)),
            rnn.LayerNormBasicLSTMCell(3, layer_norm=False, dropout_keep_prob=1),
            rnn.CoupledInputForgetGateLSTMCell(3, True, None, 2, 0.05, 3, 2, state_is_tuple=False),
            rnn.CoupledInputForgetGateLSTMCell(3, layer_norm=True),
            rnn.NASCell(3, 2, use_bias=True),
            rnn.UGRNNCell(3),
            rnn.SRUCell(3),
            rnn.IndRNNCell(3),
            rnn.InputProjectionWrapper(rnn.GRUCell(3), 4, tf.tanh),
            rnn.OutputProjectionWrapper(rnn.LSTMBlockCell(3), 4),
            rnn.AttentionCellWrapper(rnn.BasicLSTMCell(3), 2, attn_vec_size=4),
            rnn.AttentionCellWrapper(rnn.GRUCell(3), 2, 2, input_size=4, state_is_tuple=False),
            rnn.HighwayWrapper(rnn.GRUCell(2), couple_carry_transform_gates=False),
        ]
        for i, cell in enumerate(cells):
            with tf.variable_scope("case_%02d" % i):
                outputs.append(tf.nn.static_rnn(cell, steps, dtype=tf.float32))
        embedded = rnn.EmbeddingWrapper(rnn.MultiRNNCell([rnn.LayerNormBasicLSTMCell(3)]), 5, 2)
        ids = tf.constant([[[1], [4]], [[0], [2]]])
        outputs.append(tf.nn.dynamic_rnn(embedded, ids, dtype=tf.float32))
        line = rnn.Conv1DLSTMCell(input_shape=[4, 2], output_channels=2, kernel_shape=[3])
        outputs.append(line(x, line.zero_state(3, tf.float32)))
        plane = rnn.ConvLSTMCell(2, [4, 2, 1], 2, [2, 2], use_bias=False, skip_connection=True)
        outputs.append(plane(x[..., None], plane.zero_state(3, tf.float32)))
        steady = tf.global_variables("(?!case_07).*/(bias|biases|b_ru|b_c|B|[a-z]+_b|gamma|beta):")
        outputs.append({variable.name: variable.initial_value for variable in steady})
        """)
    )


def test_stacks_fused_cells_and_linear(same_on_both):
    same_on_both(
        program("""
        from tensorflow.contrib.rnn.python.ops import core_rnn_cell
        from tensorflow.contrib.rnn.python.ops.core_rnn_cell import _linear

        def cells():
            return [tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(2), rnn.GRUCell(3)]

        outputs.append(
            rnn.stack_bidirectional_dynamic_rnn(cells(), cells(), x, None, None, tf.float32, lengths)
        )
        starts = [tf.ones([3, 2])]
        outputs.append(
            rnn.stack_bidirectional_rnn([rnn.GRUCell(2)], [rnn.GRUCell(2)], steps, starts, starts, scope="s")
        )
        by_time = rnn.transpose_batch_time(x)
        forward = rnn.LSTMBlockFusedCell(3)
        outputs.append(forward(by_time, dtype=tf.float32))
        outputs.append(forward(by_time, outputs[-1][1], sequence_length=lengths))
        backward = rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(3, cell_clip=0.1, use_peephole=True))
        outputs.append(backward(by_time, dtype=tf.float32, sequence_length=lengths))
        adapted = rnn.TimeReversedFusedRNN(rnn.FusedRNNCellAdaptor(rnn.GRUCell(2), use_dynamic_rnn=True))
        outputs.append(adapted(steps, dtype=tf.float32, scope="adapted"))
        outputs.append(rnn.FusedRNNCellAdaptor(rnn.GRUCell(2))(tf.stack(steps), dtype=tf.float32))
        with tf.variable_scope("parts", partitioner=tf.fixed_size_partitioner(2)):
            outputs.append(_linear(steps, 4, True))
        outputs.append(core_rnn_cell._Linear(steps[0], 3, False)(steps[1]))
        """)
    )
