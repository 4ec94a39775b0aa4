import pytest


@pytest.mark.parametrize("time, lengths", [(5, [5, 3, 1, 0, 2]), (1, [1, 1, 1, 0, 1])])
def test_scores_tags_and_gradients(same_on_both, time, lengths):
    migration = same_on_both(f"""
        crf = tf.contrib.crf
        scores = tf.placeholder(tf.float32, [None, None, 4])
        tags = tf.placeholder_with_default(np.arange({5 * time}).reshape(5, -1) * 7 % 4, [None, None])
        lengths = tf.constant({lengths})
        with tf.variable_scope("tagger"):
            likelihood, transitions = crf.crf_log_likelihood(scores, tags, lengths)
        best, best_score = crf.crf_decode(scores, transitions, lengths)
        allowed = tf.one_hot(tags, 4, True, False)
        several = crf.crf_multitag_sequence_score(scores, allowed, lengths, transitions)
        given = probe.values("scores", 5, {time}, 4)
        outputs = [likelihood, best, tf.stop_gradient(best_score), tf.stop_gradient(several)]
        probe.report(outputs, {{scores: given}}, [scores])
        probe.show("viterbi", crf.viterbi_decode(given[0], probe.values("steps", 4, 4)))
    """)
    assert "from tf1_support import crf\n" in migration.text


def test_double_precision_and_static_shapes(same_on_both):
    """TF 1.15 takes single precision only, so that is what the doubles are compared with."""
    same_on_both("""
        import sys
        from tensorflow.contrib.crf import crf_decode, crf_log_likelihood

        dtype = tf.float64 if sys.version_info >= (3, 8) else tf.float32
        scores = tf.constant(probe.values("scores", 3, 4, 5), dtype)
        transitions = tf.constant(probe.values("transitions", 5, 5), dtype)
        tags, lengths = tf.reshape(tf.range(12) * 3 % 5, [3, 4]), tf.constant([4, 1, 2], tf.int64)
        outputs = [crf_log_likelihood(scores, tags, lengths, transitions)[0]]
        outputs += crf_decode(scores, transitions, lengths)
        print([output.shape.as_list() for output in outputs])
        probe.report(outputs, inputs=[scores, transitions])
    """)
