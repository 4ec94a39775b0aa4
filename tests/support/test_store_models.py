"""Model code, migrated to the store, against TF 1.15. One pair of processes checks many models."""

import re
from pathlib import Path
from textwrap import dedent

import pytest

from tests.migrating import migrate_files
from tests.sessions.runner import NOT_NATIVE, TOLERANCE
from tf1migrate.verify.printed import compare_printed

PROBE = Path(__file__).with_name("model_probe.py").read_text()
START = """\
import numpy as np
import tensorflow as tf

slim = tf.contrib.slim


def call(function, *args, **keywords):
    return function(*args, **keywords)

"""
TRAIN = "import tensorflow as tf\nimport models\n\ntf.estimator.Estimator(models.call).train(None)\n"


def migrated(folder, models):
    result = migrate_files(folder, {"models.py": models, "train.py": TRAIN})
    return (folder / "models.py").read_text(), [f.message for f in result.findings if f.rule == "store"]


@pytest.fixture
def same_models(tmp_path, real_tensorflows):
    def check(models, in_graph_too=False):
        source = START + dedent(models)
        text, messages = migrated(tmp_path / "new", source)
        assert not NOT_NATIVE.search(text), messages
        before = real_tensorflows.run_original(tmp_path / "old", {"models.py": source, "main.py": PROBE})
        assert before.error is None, before.error
        (tmp_path / "new/main.py").write_text(PROBE)
        for _ in range(1 + in_graph_too):
            after = real_tensorflows.run_migrated(tmp_path / "new")
            assert after.error is None, after.error
            assert compare_printed(before.output, after.output, TOLERANCE) is None
            (tmp_path / "new/in_graph").touch()  # as for a script that shares the model

    return check


def test_layers(same_models):
    same_models("""
        layers = tf.layers
        l2 = slim.l2_regularizer(0.1)

        def model_convolutions(x):
            row, cube = x[:, 0], x[..., None]
            with tf.variable_scope("outer", regularizer=slim.l1_regularizer(0.2)):
                both = layers.dense(x, 2, "relu", kernel_regularizer=l2, activity_regularizer=l2)
            return [
                both,
                layers.conv1d(row, 3, 2, padding="causal", dilation_rate=2),
                layers.conv1d(row, **{"filters": 2, "kernel_size": 1, "activation": "hard_sigmoid"}),
                layers.conv2d(x, 3, (2, 3), 2, "same", kernel_regularizer=l2),
                layers.conv2d(x, 3, (2, 3), reuse=True, kernel_regularizer=l2),
                layers.conv2d(x, 2, 2, dilation_rate=2, use_bias=False, trainable=False),
                layers.conv3d(cube, 2, 2, kernel_initializer="he_normal", bias_initializer="ones"),
                layers.conv2d_transpose(x, 2, 3, 2),
                layers.conv2d_transpose(x, 2, (1, 4), (2, 3), "same"),
                layers.conv3d_transpose(cube, 2, 2, 2),
                layers.separable_conv2d(x, 3, 2, 2, depth_multiplier=2),
                layers.separable_conv1d(row, 3, 2, padding="same", dilation_rate=2),
            ]

        def model_classes(x):
            conv = layers.Conv2D(2, 3, activation=tf.tanh, kernel_regularizer=l2)
            norm = layers.BatchNormalization()
            return [
                [conv(x), conv.apply(-x), conv.kernel, layers.Conv2D(1, 1, use_bias=False)(x)],
                [norm(x, training=True), norm.moving_mean],
                layers.BatchNormalization(1, scale=False)(x[:, 0]),
                layers.Conv1D(2, 2, padding="causal", name="causal")(x[:, 0]),
                layers.Conv2DTranspose(2, 3, 2, "same")(x),
                layers.Dense(2, activity_regularizer=l2)(layers.Flatten()(layers.MaxPooling2D(2, 2)(x))),
                layers.Dropout()(layers.AveragePooling1D(2, 1)(x[:, 0])),
            ]

        def model_without_weights(x):
            never = tf.reduce_sum(x) > 1e6
            return [
                call(layers.max_pooling1d, x[:, 0], 2, 2),
                call(layers.average_pooling2d, x, 2, 1, "same"),
                call(layers.max_pooling3d, x[..., None], 2, 1),
                layers.max_pooling1d(x[:, 0], 2, 1, data_format="channels_first"),
                layers.flatten(x, data_format="channels_first"),
                layers.dropout(x, 0.5, [None, 1, 1, 4], training=never, name="off"),
                tf.cast(tf.reduce_any(tf.equal(layers.dropout(x, training=~never, name="on"), 0)), tf.int32),
            ]

        def model_batch_normalization(x):
            always, norm = tf.reduce_sum(x) < 1e6, layers.batch_normalization
            return [
                norm(given, momentum=0.5, training=training, **settings)
                for training in (True, False, always, ~always)
                for given, settings in [
                    (x, {"epsilon": 1e-7, "gamma_regularizer": l2}),
                    (x, {"fused": False, "scale": False}),
                    (x[:, 0], {"axis": 1, "moving_mean_initializer": tf.ones_initializer()}),
                ]
            ]
    """)


def test_slim(same_models):
    same_models(
        """
        from tensorflow.contrib.layers.python.layers import utils

        def prelu(x):
            return tf.maximum(x, 0) + tf.get_variable("bias", [], initializer=tf.zeros_initializer) * x

        @slim.add_arg_scope
        def block(x, width=1, outputs_collections=None):
            with tf.variable_scope(None, "block") as scope:
                y = slim.conv2d(x, width, utils.last_dimension(x.shape) - 3)
                return utils.collect_named_outputs(outputs_collections, scope.name, y)

        def defaults():
            l2 = slim.l2_regularizer(0.1)
            with slim.arg_scope([slim.conv2d, slim.fully_connected], weights_regularizer=l2):
                with slim.arg_scope([slim.conv2d, block, slim.max_pool2d], outputs_collections="ends") as sc:
                    return sc

        def model_layers(x):
            with slim.arg_scope([block], width=5), slim.arg_scope(defaults()), tf.variable_scope("net"):
                outputs = [
                    block(x),
                    slim.repeat(x, 2, slim.conv2d, 2, [3, 3], variables_collections={"biases": ["mine"]}),
                    slim.stack(slim.flatten(x), slim.fully_connected, [3, 2], scope="fc"),
                    slim.conv2d(x, 2, 3, normalizer_fn=slim.batch_norm, normalizer_params={"scale": True}),
                    slim.convolution2d(x, 2, 1, 2, "VALID", activation_fn=prelu, biases_initializer=None),
                    slim.conv1d(x[:, 0], 2, 2, rate=2),
                    slim.conv3d(x[..., None], 2, 2),
                    slim.conv2d_transpose(x, 2, 3, 2),
                    slim.separable_conv2d(x, 3, 2, 2),
                    slim.separable_convolution2d(x, None, 3, 2, stride=2, variables_collections=["mine"]),
                    slim.max_pool2d(x, 2),
                    slim.avg_pool2d(x, [2, 3], 1, "SAME"),
                    tf.contrib.layers.linear(x, 2),
                    slim.bias_add(x),
                    slim.softmax(x),
                    slim.unit_norm(x, 1),
                    tf.contrib.layers.maxout(x, 2),
                    slim.dropout(x, is_training=False),
                    slim.one_hot_encoding(tf.argmax(x, 3), 4),
                    slim.layer_norm(x),
                    slim.instance_norm(x, center=False),
                    slim.instance_norm(x, data_format="NCHW"),
                    slim.group_norm(x, 2),
                    slim.group_norm(x, 3, 2, [1]),
                    tf.contrib.layers.embed_sequence(tf.argmax(x, 3), 4, 2),
                    slim.model_variable("own", [2], regularizer=slim.l1_l2_regularizer(0.5, 0.0)),
                    slim.variable("plain", [2], regularizer=call(slim.l2_regularizer, 0.0)),
                    slim.apply_regularization(slim.l1_l2_regularizer(), slim.get_variables("net/fc")),
                ]
            found = [
                slim.get_variables_to_restore(["net/Conv", "net/fc"], ["net/Conv_1"]),
                slim.get_variables_by_name("biases"),
                slim.get_model_variables("net/Rep", "weights"),
                slim.filter_variables(slim.get_trainable_variables(), ["Norm"], ["beta"]),
                [slim.get_unique_variable("net/own")],
            ]
            return [
                outputs,
                str([[variable.name for variable in each] for each in found]),
                str(list(utils.convert_collection_to_dict("ends"))),
                str(slim.model_analyzer.analyze_vars(slim.get_variables())),
            ]

        def model_batch_norm(x):
            always = tf.reduce_sum(x) < 1e6
            penalties = {"gamma": slim.l2_regularizer(0.1)}
            with slim.arg_scope([slim.batch_norm], decay=0.5, scale=True, param_regularizers=penalties):
                return [
                    slim.batch_norm(given, is_training=training, **settings)
                    for given, training, settings in [
                        (x, True, {}),
                        (x, False, {"center": False}),
                        (x, always, {"updates_collections": None}),
                        (x, ~always, {"updates_collections": None}),
                        (x, True, {"updates_collections": None, "fused": False, "data_format": "NCHW"}),
                        (x, True, {"zero_debias_moving_mean": True}),
                        (x[:, 0, 0], always, {"zero_debias_moving_mean": True}),
                        (x[:, 0, 0], True, {"variables_collections": ["mine"]}),
                        (x[:, 0, 0], True, {"fused": False}),
                        (x[:, 0], always, {"updates_collections": None}),
                        (x[..., None], True, {}),
                    ]
                ]
    """,
        in_graph_too=True,
    )


def test_resnets(same_models):
    same_models("""
        from tensorflow.contrib.slim.nets import resnet_v1, resnet_v2

        def model_v1(x):
            blocks = [resnet_v1.resnet_v1_block(name, 1, 1, 2) for name in ("a", "b", "c")]
            with slim.arg_scope(resnet_v1.resnet_arg_scope()):
                net, ends = resnet_v1.resnet_v1(x, blocks, None, False, False, 2, include_root_block=False)
            return [net, str(list(ends))]

        def model_v2(x):
            with slim.arg_scope(resnet_v2.resnet_arg_scope(batch_norm_decay=0.5)):
                net, ends = resnet_v2.resnet_v2(x, [resnet_v2.resnet_v2_block("a", 1, 2, 2)], 3, False)
            return [net, ends["predictions"], str(list(ends))]
    """)


def test_vgg_and_inception(same_models):
    same_models("""
        from tensorflow.contrib.slim.nets import inception, vgg

        def described(ends):
            return [f"{name} {end.shape.as_list()[1:]}" for name, end in ends.items()]

        def model_vgg(x):
            made = []

            def unfilled(getter, name, shape, **rest):
                made.append(f"{name} {list(map(int, shape))}")
                return tf.fill(shape, x[0, 0, 0, 0])

            image = tf.image.resize_images(x, [vgg.vgg_16.default_image_size] * 2)
            with tf.variable_scope("", custom_getter=unfilled):
                nets = [vgg.vgg_a(image), vgg.vgg_16(image, 3, False, 1.0, False), vgg.vgg_19(image)]
            return made + [described(ends) for _, ends in nets]

        def model_inception(x):
            made, draws = [], np.random.RandomState(0)

            def drawn(getter, name, shape, **rest):
                made.append(name)
                is_kernel, size = name.endswith("weights"), list(map(int, shape))
                values = draws.uniform(0.1, 1, size) / (np.prod(size[:-1]) / 2 if is_kernel else 1)
                return tf.constant(values * (0.01 if "mean" in name else 1), tf.float32)

            image = tf.image.resize_images(x, [139, 139])
            with tf.variable_scope("", custom_getter=drawn):
                _, ends = inception.inception_v3(image, 3, False, min_depth=1, depth_multiplier=1 / 16)
            return sorted(made) + described(ends) + [tf.stop_gradient(end) for end in ends.values()]

        def model_stem(x):
            with slim.arg_scope(inception.inception_v3_arg_scope(batch_norm_var_collection="mine")):
                net, ends = inception.inception_v3_base(x, "Conv2d_1a_3x3", 2, 0.01)
            with slim.arg_scope(vgg.vgg_arg_scope(0.3)):
                net = slim.conv2d(net, 2, 3)
            return [net, str(tf.train.Optimizer.GATE_NONE), str(tf.layers.InputSpec(shape=[1, 2]).ndim)]
    """)


def test_losses_and_metrics(same_models):
    same_models("""
        def model_losses(x):
            z, w = x[:, 0, 0], tf.nn.relu(x[:, 1, 0])
            p, y, labels, R = tf.sigmoid(z), tf.nn.softmax(x[:, 2, 0]), tf.argmax(w, 1), tf.losses.Reduction
            each = tf.losses.absolute_difference(y, z, loss_collection=None, reduction=R.NONE)
            for reduction in (R.SUM, R.MEAN, R.SUM_OVER_BATCH_SIZE, R.SUM_BY_NONZERO_WEIGHTS):
                tf.losses.mean_squared_error(y, z, w[:, :1], reduction=reduction)
            tf.losses.huber_loss(y, z, w, 0.5)
            tf.losses.log_loss(y, p)
            tf.losses.hinge_loss(y, z, 0.0)
            tf.losses.cosine_distance(y, z, 1)
            tf.losses.sigmoid_cross_entropy(y, z, 2.0, 0.1)
            tf.losses.softmax_cross_entropy(y, z, w[:, 0], 0.1)
            tf.losses.sparse_softmax_cross_entropy(labels[:, None], z, w[:, :1])
            with tf.name_scope("contrib"):
                slim.losses.mean_squared_error(z, y, w[:, 0])
                slim.losses.absolute_difference(z, y, w[:, :1])
                slim.losses.log_loss(p, y)
                slim.losses.sigmoid_cross_entropy(z, y, w)
                slim.losses.softmax_cross_entropy(z, y, w[:, :1], 0.2)
                slim.losses.sparse_softmax_cross_entropy(z, labels)
                penalized = slim.fully_connected(z, 1, weights_regularizer=tf.nn.l2_loss)
                slim.losses.add_loss(tf.reduce_sum(penalized))
            totals = [tf.losses.get_total_loss(), slim.losses.get_total_loss(False)]
            return [each, totals, tf.losses.get_losses(), str(len(tf.losses.get_losses("contrib")))]

        def model_metrics(x):
            m = tf.metrics
            old = tf.contrib.metrics
            p, w, y = tf.sigmoid(x[:, 0]), tf.nn.relu(x[:, 1]), x[:, 2] + x[:, 0] > 0
            a, b, real = tf.argmax(x, 3), tf.argmax(x[:, ::-1], 3), tf.cast(y, tf.float32)
            found = [
                m.auc(y, p),
                m.auc(y, p, w, 20, curve="PR", summation_method="careful_interpolation"),
                m.auc(y, p, curve="PR", summation_method="minoring", thresholds=[0.7, 0.2]),
                m.precision_at_thresholds(y, p, [0.3, 0.6]),
                m.recall_at_thresholds(y, p, [0.3], w),
                m.mean_iou(a, b, 5),
                m.mean_per_class_accuracy(a, b, 5, tf.abs(x[..., 0])),
                m.mean_tensor(x[0]),
                m.true_negatives(y, p > 0.5, w),
                m.precision(y, p > 0.5),
                old.streaming_recall(p > 0.5, y, w),
                old.streaming_accuracy(a, b),
                old.streaming_auc(p, y),
                old.streaming_mean(p, w),
                old.streaming_root_mean_squared_error(p, real),
                old.streaming_recall_at_k(x[:, 0, 0], a[:, 1, 1], 2),
            ]
            names = str([variable.name for variable in tf.local_variables()])
            found.append(old.streaming_pearson_correlation(p, real, w))
            values, updates = old.aggregate_metric_map(dict(enumerate(found)))
            for update in updates.values():
                tf.add_to_collection("steps", update)
            return [values, names, old.accuracy(a, b)]
    """)


def test_training(same_models):
    same_models(
        """
        from tensorflow.python.ops import control_flow_ops
        from tensorflow.python.training import moving_averages

        def loss_of(x):
            table = tf.get_variable("table", [4, 2])
            y = slim.fully_connected(x[:, 0, 0], 2, tf.tanh, normalizer_fn=slim.batch_norm)
            return tf.reduce_mean((y - tf.gather(table, tf.argmax(x[:, 1, 1], 1))) ** 2, name="loss")

        def model_create_train_op(x):
            optimizer, factors = tf.train.FtrlOptimizer(0.1, l1_regularization_strength=0.01), {"table": 2.0}
            step = slim.learning.create_train_op(
                loss_of(x), optimizer, clip_gradient_norm=0.3, gradient_multipliers=factors,
                summarize_gradients=True
            )
            tf.add_to_collection("steps", step)
            return x

        def model_optimize_loss(x):
            step = tf.contrib.layers.optimize_loss(
                loss_of(x), tf.train.get_or_create_global_step(), 0.1, "Adam", None, {"table:0": 3.0}, 0.2,
                lambda rate, step: rate / 2, summaries=slim.OPTIMIZER_SUMMARIES,
            )
            tf.add_to_collection("steps", step)
            return x

        def model_averages(x):
            loss, ema = loss_of(x), tf.train.ExponentialMovingAverage(0.9, 5, zero_debias=True)
            tf.Variable(tf.ones([2]) * 3)
            names = str(sorted(ema.variables_to_restore()))
            with tf.variable_scope("outer"):
                update = ema.apply([loss, *tf.trainable_variables()])
            own = tf.get_variable("own", [], initializer=tf.zeros_initializer(), trainable=False)
            rows = tf.get_variable("rows", [3, 4], initializer=tf.ones_initializer(), trainable=False)
            with tf.control_dependencies([call(tf.scatter_update, rows, [0], x[0, 0, :1])]):
                scattered = call(tf.scatter_nd_add, rows, [[1, 2]], [loss])
            updates = [update, scattered, moving_averages.assign_moving_average(own, loss, 0.5)]
            tf.add_to_collection("steps", control_flow_ops.with_dependencies(updates, loss))
            return [ema.average(loss), names, str(sorted(ema.variables_to_restore())), ema.average_name(loss)]

        def model_decays(x):
            return [
                [
                    tf.train.natural_exp_decay(0.1, step, 4, 0.5, True),
                    tf.train.inverse_time_decay(0.1, step, 4, 0.5),
                    tf.train.cosine_decay_restarts(1.0, step, 4, 2.0, 0.5, 0.1),
                    tf.train.cosine_decay_restarts(1.0, step, 4, 1.0),
                ]
                for step in (tf.constant(0), tf.constant(5), tf.constant(14))
            ]
    """,
        in_graph_too=True,
    )


def test_operations_and_initializers(same_models):
    same_models("""
        def model_operations(x):
            z, ids = x[:, 0, 0], tf.argmax(x[:, 0], 2) + 1
            labels = tf.SparseTensor([[0, 0], [1, 0], [1, 1], [2, 0]], [0, 1, 1, 2], [3, 2])
            beams, scores = tf.nn.ctc_beam_search_decoder(x[0, :, :3], [5, 4, 5], 3, 2)
            shared = tf.make_template("shared", tf.layers.dense, units=2)
            early = tf.make_template("shared", slim.bias_add, create_scope_now_=True)
            return [
                call(tf.where, z[:, 0] > 0, z, -z),
                call(tf.div, ids - 3, 2),
                call(tf.nn.dropout, x, 1.0),
                call(tf.nn.relu_layer, z, x[0, 0, :4], x[0, 0, 5]),
                tf.nn.embedding_lookup([x[0, 0, :3], x[1, 0, :2]], ids),
                call(tf.sparse_to_dense, [1, 3], [5], 2.0, 1.0),
                call(tf.cond, z[0, 0] > 0, lambda: [z], lambda: [-z]),
                tf.map_fn(tf.sin, z, back_prop=False),
                tf.scan(tf.multiply, z, reverse=True, back_prop=False),
                tf.foldl(tf.add, z, back_prop=False),
                tf.Print(z, [z], first_n=0),
                tf.image.resize_images(x, [3, 9], tf.image.ResizeMethod.BICUBIC),
                tf.image.resize_bilinear(x, [7, 4], True),
                tf.image.resize_nearest_neighbor(x, [7, 4]),
                tf.nn.ctc_loss(labels, x[:, 0], [6, 5, 6], time_major=False),
                [beams[1].values, scores],
                [shared(z), shared(-z), early(z), early(z), shared.trainable_variables],
            ]

        def model_distributions(x):
            z, d = x[:, 0, 0], x[:, 1, 0]
            normal = tf.distributions.Normal(z, tf.exp(d[0]))
            other = tf.contrib.distributions.Normal(0.5, 2.0)
            classes = tf.distributions.Categorical(probs=tf.nn.softmax(z))
            narrow, sure = tf.distributions.Normal(z, 1e-9), tf.distributions.Categorical(1e6 * z)
            return [
                [normal.prob(d), normal.cdf(d), normal.survival_function(d), normal.quantile(0.3)],
                [normal.entropy(), normal.variance(), tf.distributions.kl_divergence(normal, other)],
                [classes.log_prob([[1], [2]]), classes.entropy(), classes.mode()],
                classes.cross_entropy(tf.distributions.Categorical(d)),
                [narrow.sample(), narrow.sample(2)[0], sure.sample([2, 1])[1, 0]],
            ]

        def model_initializers(x):
            found = []
            for initializer in [
                tf.glorot_normal_initializer(),
                tf.glorot_uniform_initializer(),
                tf.truncated_normal_initializer(0.2),
                tf.variance_scaling_initializer(2.0, "fan_out", "untruncated_normal"),
                tf.uniform_unit_scaling_initializer(2.0),
                tf.initializers.he_normal(),
                tf.initializers.lecun_uniform(),
                tf.orthogonal_initializer(2.0),
                call(tf.random_uniform_initializer),
                call(tf.random_normal_initializer),
                call(slim.xavier_initializer, False),
                call(slim.variance_scaling_initializer),
                call(slim.variance_scaling_initializer, 3.0, "FAN_AVG", True),
            ]:
                # The logarithm makes the tolerance for small numbers relative, and wider than the noise.
                drawn = initializer([2, 300, 900], tf.float32)
                found.append(tf.math.log(tf.reduce_mean(tf.abs(drawn))) / 40)
            return [found, call(tf.constant_initializer, [1, 2])([2, 2])]
    """)


def test_settings_of_variables(same_models):
    same_models("""
        def make(*args, **settings):
            return tf.Variable(*args, **settings)

        def halved(getter, name, shape, caching_device, validate_shape, **rest):
            return getter(name, shape, caching_device=caching_device, **rest) / 2

        def model_constraints(x):
            small = lambda w: tf.clip_by_value(w, -0.1, 0.1)
            norm, l2 = tf.keras.constraints.max_norm(0.2), tf.keras.regularizers.l2(l=0.3)
            y = tf.layers.conv2d(x, 2, 1, kernel_constraint=small, kernel_regularizer=l2)
            y = tf.layers.Dense(2, tf.keras.activations.tanh, kernel_constraint=norm, bias_constraint=abs)(y)
            with tf.variable_scope("all", constraint=small, partitioner=None):
                y *= tf.get_variable("w", [2]) + make([1.0, 2.0], constraint=tf.nn.relu, shape=[2])
            tf.add_to_collection("steps", tf.train.MomentumOptimizer(0.1, 0.5).minimize(tf.reduce_sum(y)))
            return y

        def model_growing(x):
            seen = tf.Variable([], False, [tf.GraphKeys.LOCAL_VARIABLES], False, use_resource=False)
            longer = tf.concat([seen, x[0, 0, 0]], 0)
            tf.add_to_collection("steps", tf.assign(seen, longer, validate_shape=False))
            return [tf.reshape(seen, [-1]), str(seen.shape), str(isinstance(seen, (tf.Tensor, tf.Variable)))]

        def model_scopes(x):
            with tf.variable_op_scope([x], None, "old"), tf.container("c"), tf.device(lambda op: "/cpu:0"):
                w = tf.get_variable("w", [4], custom_getter=halved, caching_device="/cpu:0")
                count = tf.get_local_variable("count", [], initializer=tf.ones_initializer())
            with tf.device(tf.train.replica_device_setter(1, "/cpu:0", "/cpu:0")), tf.colocate_with(w):
                eye = slim.model_variable("eye", [2, 3], tf.float32, tf.initializers.identity(2), None, False)
            return [x * w * count, eye, str([v.name for v in tf.local_variables() + tf.model_variables()])]
    """)


def test_the_optimizers_of_contrib(same_models):
    same_models("""
        opt = tf.contrib.opt

        def model_optimizers(x):
            optimizers = [
                opt.LazyAdamOptimizer(0.1),
                opt.NadamOptimizer(0.1, 0.8),
                opt.AdamWOptimizer(0.2, 0.1),
                opt.MomentumWOptimizer(0.2, 0.1, 0.5),
            ]
            for number, optimizer in enumerate(optimizers):
                table, w = (tf.get_variable(f"{name}{number}", [9, 4]) for name in "tw")
                rows = tf.gather(table, tf.argmax(x[0, 0], 1) * 2)
                # TF1's decay races with the reads of the weights, so no gradient may depend on them.
                pairs = optimizer.compute_gradients(tf.reduce_sum((rows + w[:6]) * x[1, 1]), [table, w])
                only = {"decay_var_list": [table]} if number == 2 else {}
                tf.add_to_collection("steps", optimizer.apply_gradients(pairs, **only))
            return x
    """)


def test_rarer_operations(same_models):
    same_models("""
        from tensorflow.python.framework import dtypes, tensor_shape
        from tensorflow.python.ops import check_ops, control_flow_ops, math_ops, nn_grad

        def pick(x, func, sel):
            return control_flow_ops.merge([
                func(control_flow_ops.switch(x, tf.equal(sel, case))[1], case) for case in range(4)
            ])[0]

        def model_private_names(x):
            y = pick(x, lambda v, n: v * n + 1, tf.argmax(x[0, 0, 0]))
            checks = [check_ops.assert_positive(tf.shape(x), ["empty"]), tf.assert_less(x, 9.0, data=[x])]
            with tf.control_dependencies(checks):
                y = math_ops.reduce_sum(tf.cast(y, dtypes.float64), 1)
            return [y, str(tensor_shape.unknown_shape()), str(tf.keras.utils.to_categorical([1], 2).dtype)]

        def model_operations(x):
            w, scale = tf.get_variable("w", [2, 2, 3, 4]), tf.get_variable("scale", [4])
            checked = tf.add_check_numerics_ops()
            with tf.control_dependencies([checked]):
                return [
                    list(map(tf.to_int32, [x])),
                    slim.conv2d_in_plane(x, [2, 3], 2, weights_regularizer=slim.l2_regularizer(0.1)),
                    tf.nn.fused_batch_norm(x, scale, -scale, epsilon=1e-7),
                    tf.nn.fused_batch_norm(x, scale, scale, scale, scale**2, is_training=False)[0],
                    tf.batch_to_space(tf.concat([x] * 4, 0), [[0, 0], [1, 0]], 2),
                    tf.nn.conv2d_backprop_input([3, 10, 12, 3], w, x, [1, 2, 2, 1], "SAME"),
                    call(tf.nn.softmax_cross_entropy_with_logits, labels=tf.sigmoid(x), logits=x, dim=1),
                ]

        def model_distributions(x):
            a, b = x[:, 0, 0], x[:, 1, 1]
            old = tf.contrib.distributions
            coin, other = tf.distributions.Bernoulli(a), old.Bernoulli(probs=tf.sigmoid(b))
            cloud, choice = old.MultivariateNormalDiag(a, b), old.OneHotCategorical(a, dtype=tf.float32)
            pairs = [
                (coin, other, b > 0),
                (cloud, old.MultivariateNormalDiag(b), b),
                (choice, old.OneHotCategorical(b), tf.one_hot([0, 3, 1], 4)),
            ]
            return [
                [one.log_prob(value), one.entropy(), one.mode(), tf.distributions.kl_divergence(one, two)]
                + [tf.shape(one.sample(2)), str(one.sample().dtype), str(one.event_shape)]
                for one, two, value in pairs
            ] + [coin.stddev(), cloud.covariance()]
    """)


def test_slim_needs_only_another_import(tmp_path):
    body = """
        def model(x, **settings):
            with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm):
                return slim.repeat(x, 2, slim.conv2d, 8, 3, **settings)
    """
    for number, start in enumerate(
        ["import tensorflow.contrib.slim as slim", "from tensorflow.contrib import slim"]
    ):
        text, _ = migrated(tmp_path / str(number), f"{start}\n{dedent(body)}")
        assert text == f"from tf1_support import slim\n{dedent(body)}"


def test_one_member_of_slim_comes_without_the_others(tmp_path):
    text, _ = migrated(
        tmp_path, "import tensorflow as tf\n\nmodel = lambda x: tf.contrib.layers.layer_norm(x)\n"
    )
    assert "slim_norms.layer_norm(x)" in text and not (tmp_path / "tf1_support/slim_layers.py").exists()


@pytest.mark.parametrize(
    "code",
    [
        "slim.batch_norm(x, renorm=True)",
        "slim.arg_scope([slim.batch_norm], renorm=True)",
        "slim.conv2d(x, 1, 1, normalizer_fn=slim.batch_norm, normalizer_params={'renorm': True})",
    ],
)
def test_an_argument_without_a_form_keeps_the_graph(tmp_path, code):
    text, [message] = migrated(tmp_path, f"{START}def model(x):\n    return {code}\n")
    assert re.search("does not take `renorm`", message) and "tf_slim" in text
