"""tf-slim, called as TF1 programs call contrib."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import tf1migrate
from tests.migrating import migrate_source
from tf1migrate.catalog.slim import needs_fixes

EACH = """
    slim = tf.contrib.slim
    layers = tf.contrib.layers

    def each(*models):
        for model in models:
            tf.reset_default_graph()
            outputs = model(tf.constant(probe.values("x", 3, 4, 4, 2)))
            updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
            probe.report(outputs, train=updates or None)
"""


def test_batch_norm(same_on_both):
    same_on_both(f"""{EACH}
    on = lambda: tf.placeholder_with_default(True, [])
    each(
        lambda x: slim.batch_norm(x, 0.5, scale=True),
        lambda x: layers.batch_norm(x[0], 0.5, is_training=on(), fused=False),
        lambda x: layers.batch_norm(x[0, 0], 0.5, is_training=on()),
        lambda x: layers.batch_norm(x, updates_collections=None, is_training=on(), scope="bn"),
        lambda x: layers.batch_norm(x, 0.5, zero_debias_moving_mean=True),
        lambda x: layers.batch_norm(x, 0.5, batch_weights=tf.constant([1.0, 2.0, 3.0])),
        lambda x: layers.batch_norm(x[0, 0], 0.5, renorm=True),
        lambda x: [slim.batch_norm(x, scope="a"), slim.batch_norm(-x, reuse=True, scope="a")],
        lambda x: slim.batch_norm(x, is_training=False),
        lambda x: slim.conv2d(x, 2, 3, normalizer_fn=slim.batch_norm, normalizer_params={{"decay": 0.5}}),
    )
    """)


def test_layers_that_need_no_fixes(same_on_both):
    migration = same_on_both(f"""{EACH}
    def scoped(x):
        with slim.arg_scope([slim.conv2d], weights_regularizer=slim.l1_l2_regularizer(0.1, 0.2)):
            x = slim.repeat(x, 2, slim.conv2d, 2, 3, scope="twice")
        x = slim.stack(slim.flatten(x), slim.fully_connected, [3, 2])
        slim.losses.softmax_cross_entropy(x, slim.one_hot_encoding([0, 1, 1], 2))
        slim.losses.sigmoid_cross_entropy(x, tf.ones_like(x))
        slim.losses.sparse_softmax_cross_entropy(x, tf.constant([0, 1, 1]))
        slim.losses.mean_squared_error(x, tf.ones_like(x))
        layers.apply_regularization(layers.sum_regularizer([tf.nn.l2_loss]), slim.get_model_variables())
        return slim.losses.get_total_loss()

    each(
        scoped,
        lambda x: [slim.separable_conv2d(x, 3, 3, 2), slim.conv2d_transpose(x, 2, 3, 2), slim.bias_add(x)],
        lambda x: [layers.conv1d(x[0], 2, 3), layers.conv3d(x[None], 2, 2), layers.conv2d_in_plane(x, 3)],
        lambda x: [layers.layer_norm(x), layers.instance_norm(x), layers.group_norm(x, 2)],
        lambda x: [slim.max_pool2d(x, 2), slim.avg_pool3d(x[None], 2), slim.pool(x, 2, "MAX")],
        lambda x: [slim.softmax(x), layers.unit_norm(x, 1), layers.maxout(x, 1)],
        lambda x: slim.dropout(x, 0.5, is_training=tf.placeholder_with_default(False, [])),
    )
    """)
    assert "slim_fixes" not in migration.text


def test_other_layers_losses_and_nets(same_on_both):
    same_on_both(f"""{EACH}
    from tensorflow.contrib.layers.python.layers import utils
    from tensorflow.contrib.slim.nets import inception, resnet_v2

    def resnet(x):
        with slim.arg_scope(resnet_v2.resnet_arg_scope(batch_norm_decay=0.5)):
            blocks = [resnet_v2.resnet_v2_block("b", 1, 1, 2)]
            return resnet_v2.resnet_v2(x, blocks, 2, include_root_block=False)[0]

    def inception_stem(x):
        with slim.arg_scope(inception.inception_v3_arg_scope()):
            return inception.inception_v3_base(x, "Conv2d_1a_3x3", 2, 0.01)[0]

    def recomputed(x):
        with tf.variable_scope("again", use_resource=True):
            return layers.recompute_grad(lambda y: slim.fully_connected(y, 2))(x)

    metric = tf.contrib.losses.metric_learning
    labels = lambda: tf.constant([0, 1, 0, 1])
    each(
        resnet,
        inception_stem,
        recomputed,
        lambda x: [layers.legacy_fully_connected(x, 2), layers.gdn(x), layers.spatial_softmax(x)],
        lambda x: utils.smart_cond(tf.placeholder_with_default(True, []), lambda: x, lambda: -x),
        lambda x: [slim.local_variable([1.0]) * 1, tf.contrib.framework.global_variable(2.0, name="g") * 1],
        lambda x: metric.triplet_semihard_loss(labels(), x[0, 0]),
        lambda x: metric.npairs_loss(labels(), x[0, 0], x[0, 1]),
    )
    """)


def test_training_and_evaluation(same_on_both):
    same_on_both("""
        from tensorflow.contrib import layers, slim, training

        def model():
            tf.reset_default_graph()
            table = tf.get_variable("table", initializer=probe.values("table", 4, 2))
            w = tf.get_variable("w", initializer=probe.values("w", 2))
            return tf.reduce_sum(tf.gather(table, [0, 2]) * 3) + tf.reduce_sum(w * 5), w

        step = tf.train.get_or_create_global_step
        for make in [
            lambda loss, w: layers.optimize_loss(loss, step(), 0.1, "Adam", clip_gradients=1.0),
            lambda loss, w: layers.optimize_loss(
                loss, step(), tf.constant(0.1), lambda rate: tf.train.MomentumOptimizer(rate, 0.9),
                gradient_multipliers={"table:0": 2.0}, gradient_noise_scale=0.0,
                clip_gradients=slim.optimizers.adaptive_clipping_fn(), summaries=layers.OPTIMIZER_SUMMARIES,
            ),
            lambda loss, w: slim.learning.create_train_op(
                loss, tf.train.AdagradOptimizer(0.1), clip_gradient_norm=1.0, gradient_multipliers={w: 0.1},
                summarize_gradients=True,
            ),
            lambda loss, w: training.create_train_op(
                loss, tf.train.RMSPropOptimizer(0.1), transform_grads_fn=training.clip_gradient_norms_fn(1.0)
            ),
        ]:
            loss, w = model()
            probe.report(loss, train=make(loss, w))

        loss, w = model()
        operation = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
        # The timer thread would race the last save for the place of the latest checkpoint.
        slim.learning.train(operation, "logs", number_of_steps=2, save_interval_secs=0)
        path = tf.train.latest_checkpoint("logs")
        for evaluate in [
            lambda value, update: slim.evaluation.evaluate_once(
                "", path, "eval", 2, eval_op=update, final_op=value
            ),
            lambda value, update: slim.evaluation.evaluation_loop(
                "", "logs", "eval", 2, eval_op=update, final_op=value, max_number_of_evaluations=1
            ),
            lambda value, update: training.evaluate_once(
                path, eval_ops=update, final_ops=value,
                hooks=[training.StopAfterNEvalsHook(2), training.SummaryAtEndHook("eval")],
            ),
            lambda value, update: training.evaluate_repeatedly(
                "logs", eval_ops=update, final_ops=value, hooks=[training.StopAfterNEvalsHook(1)],
                max_number_of_evaluations=1,
            ),
        ]:
            loss, w = model()
            step()
            probe.show("evaluated", evaluate(*slim.metrics.streaming_mean(loss)))
    """)


def test_metrics(same_on_both):
    same_on_both("""
        m = tf.contrib.metrics
        scores, truth = tf.constant(probe.values("scores", 8) + 0.5), tf.constant([1, 0, 0, 1, 1, 0, 1, 0])
        facts, guesses, at = tf.cast(truth, tf.bool), tf.cast(scores > 0.5, tf.int32), [0.3, 0.6]
        real, table, classes = tf.to_float(truth), tf.reshape(scores, [4, 2]), tf.to_int64(truth[:4])
        pairs = [metric(guesses, truth) for metric in (
            m.streaming_accuracy, m.streaming_precision, m.streaming_recall, m.streaming_true_positives,
            m.streaming_false_negatives, m.streaming_false_positive_rate, m.streaming_false_negative_rate,
        )] + [metric(scores, real) for metric in (
            m.streaming_auc, m.streaming_mean_absolute_error, m.streaming_root_mean_squared_error,
            m.streaming_covariance, m.streaming_pearson_correlation,
        )] + [metric(scores, facts, at) for metric in (
            m.streaming_precision_at_thresholds, m.streaming_true_negatives_at_thresholds,
            m.streaming_false_positive_rate_at_thresholds,
        )] + [
            m.streaming_concat(scores), m.streaming_mean_tensor(scores), m.count(scores),
            m.streaming_curve_points(facts, scores, num_thresholds=3), m.streaming_dynamic_auc(truth, scores),
            m.auc_with_confidence_intervals(truth, scores), m.auc_using_histogram(facts, scores, [0.0, 1.0]),
            m.recall_at_precision(facts, scores, 0.5), m.precision_at_recall(facts, scores, 0.5),
            m.precision_recall_at_equal_thresholds(facts, scores, num_thresholds=3),
            m.cohen_kappa(truth, guesses, 2), m.f1_score(facts, scores),
            m.streaming_mean_iou(guesses, truth, 2),
            m.streaming_recall_at_k(table, classes, 1), m.streaming_sparse_precision_at_k(table, classes, 1),
            m.streaming_sensitivity_at_specificity(scores, facts, 0.5),
        ]
        with tf.Session() as session:
            session.run(tf.local_variables_initializer())
            for _ in range(2):
                session.run([update for _, update in pairs])
            probe.show("metric", session.run([value for value, _ in pairs] + [m.accuracy(guesses, truth)]))
    """)


def test_example_decoder(same_on_both):
    same_on_both("""
        decoders = tf.contrib.slim.tfexample_decoder
        example = tf.train.Example()
        feature = example.features.feature
        with tf.Session() as session:
            png = session.run(tf.image.encode_png(np.arange(12, dtype="uint8").reshape(2, 2, 3)))
        for key, value in ("png", png), ("format", b"png"), ("raw", b"abcd"), ("is_raw", b"raw"):
            feature[key].bytes_list.value.append(value)
        feature["values"].float_list.value.extend([1, 2])
        feature["size"].int64_list.value.append(2)
        feature["indices"].int64_list.value.extend([0, 3])
        keys = {key: tf.FixedLenFeature([], tf.string) for key in ("png", "format", "raw", "is_raw")}
        keys.update(values=tf.VarLenFeature(tf.float32), absent=tf.VarLenFeature(tf.float32))
        keys.update(size=tf.FixedLenFeature([], tf.int64), indices=tf.VarLenFeature(tf.int64))
        decoder = decoders.TFExampleDecoder(keys, {
            "png": decoders.Image("png", "format"),
            "raw": decoders.Image("raw", "is_raw", [2, 2, 1], channels=1),
            "shaped": decoders.Tensor("values", shape_keys=["size"]),
            "backup": decoders.BackupHandler(decoders.Tensor("absent"), decoders.Tensor("values")),
            "sparse": decoders.SparseTensor(shape=[5], densify=True),
            "box": decoders.BoundingBox(["values"] * 4),
        })
        probe.report(decoder.decode(tf.constant(example.SerializeToString()), sorted(decoder.list_items())))
    """)


def test_the_fixes_cover_all_of_tf_slim_and_go_where_they_are_needed():
    pytest.importorskip("tf_slim")
    script = Path(__file__).with_name("stale_names.py")
    before, after = json.loads(subprocess.run([sys.executable, script], stdout=subprocess.PIPE).stdout)
    assert {"batch_norm", "resnet_arg_scope", "optimize_loss", "create_train_op"} <= set(before)
    assert [name for name in before if not needs_fixes(name)] == []
    assert after == []


USE = "import tensorflow as tf\nslim = tf.contrib.slim\n\n\ndef f(x):\n    return {}\n"


@pytest.mark.parametrize("use", ["slim.batch_norm(x)", "getattr(slim, x)", "slim.learning.train(x, x)"])
def test_the_fixes_are_applied_once(tmp_path, use):
    text, _ = migrate_source(tmp_path, USE.format(use))
    assert text.count("\nslim_fixes.apply()\n") == 1
    assert not any(file.changed for file in migrate_source(tmp_path, text)[1].files)


def test_one_file_alone_says_that_it_needs_the_fixes():
    _, migration = tf1migrate.migrate_source(USE.format("slim.batch_norm(x)").encode())
    [finding] = [finding for finding in migration.findings if finding.level == "blocked"]
    assert "tf1_support/slim_fixes.py" in finding.message


def test_two_aliases_of_tf_slim_are_both_bound(tmp_path):
    text, _ = migrate_source(
        tmp_path,
        """
        import tensorflow as tf
        slim = tf.contrib.slim
        layers = tf.contrib.layers

        def f(x):
            slim = tf.contrib.slim
            return slim.conv2d(x, 1, 1)

        def g(x):
            return slim.conv2d(layers.conv2d(x, 1, 1), 1, 1), tf.contrib.framework.get_variables()
        """,
    )
    assert text.count("import tf_slim as slim\n") == 2 and "import tf_slim as layers\n" in text
    assert " = " not in text and "slim.get_variables()" in text
