"""Estimator programs over the store, against TF 1.15."""

import shutil
from textwrap import dedent

import pytest

from tests.migrating import migrate_files
from tests.sessions.runner import TOLERANCE, fault_of, migrate_program
from tf1migrate.verify.printed import compare_printed

PROGRAM = """
import numpy as np
import tensorflow as tf

def input_fn():
    images = np.sin(np.arange(6 * 5 * 5 * 2)).reshape(6, 5, 5, 2).astype("float32")
    return tf.data.Dataset.from_tensor_slices(({"x": images}, np.arange(6) % 2)).batch(3)

def model_fn(features, labels, mode):
    print("building for", mode)
    training = mode == tf.estimator.ModeKeys.TRAIN
    with tf.variable_scope("body", regularizer=lambda w: 0.01 * tf.reduce_sum(w * w)):
        x = tf.layers.conv2d(features["x"], 3, 2, padding="same", use_bias=False)
        x = tf.layers.batch_normalization(x, momentum=0.5, training=training)
        x = tf.layers.max_pooling2d(x, 2, 2)
        x = tf.layers.conv1d(tf.reshape(x, [-1, 4, 3]), 3, 2, padding="causal", activation=tf.tanh)
        x = tf.contrib.layers.layer_norm(tf.layers.dense(x, 3), begin_norm_axis=-1)
        x = tf.layers.batch_normalization(tf.layers.flatten(x), training=tf.constant(training))
        x = x * tf.Variable(1.5) + tf.layers.dense(x, 12, name="twice")
        x = x + tf.layers.dense(-x, 12, name="twice", reuse=True)
    logits = tf.layers.dense(x, 2, kernel_initializer=tf.truncated_normal_initializer(stddev=0.1))
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={"logits": logits})
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
    loss += tf.add_n(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))
    tf.summary.scalar("top", tf.reduce_max(logits))
    step = tf.train.get_global_step()
    rate = tf.train.exponential_decay(0.05, step, 2, 0.5) + tf.train.polynomial_decay(0.02, step, 3)
    rate += tf.train.cosine_decay(0.01, step, 5) + tf.train.piecewise_constant(step, [2], [0.01, 0.0])
    # Built in evaluation too, where it must not run.
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)), tf.variable_scope("fit"):
        kept = [v for v in tf.trainable_variables() if v not in tf.trainable_variables("body/conv1d")]
        train_op = OPTIMIZER.minimize(loss, step, kept)
    best = tf.argmax(logits, 1)
    found = {
        "accuracy": tf.metrics.accuracy(labels, best, weights=tf.cast(labels + 1, tf.float32)),
        "precision": tf.metrics.precision(labels, best),
        "recall": tf.metrics.recall(labels, best),
        "error": tf.metrics.root_mean_squared_error(tf.cast(labels, tf.float32), logits[:, :1]),
    }
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, eval_metric_ops=found)

tf.reset_default_graph()
estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(input_fn)
print(*(f"{name} {value}" for name, value in sorted(estimator.evaluate(input_fn).items())))
print(*(row["logits"].tolist() for row in estimator.predict(input_fn)))
for name in estimator.get_variable_names():
    print(name, np.ravel(estimator.get_variable_value(name))[:3].tolist())
"""


@pytest.mark.parametrize("optimizer", ["AdamOptimizer(rate, epsilon=1.0)", "MomentumOptimizer(rate, 0.9)"])
def test_it_goes_on_from_a_tf1_folder_as_tf1_does(tmp_path, real_tensorflows, optimizer):
    files = {"main.py": PROGRAM.replace("OPTIMIZER", f"tf.train.{optimizer}")}
    migration = migrate_program(tmp_path, files)
    assert (migration.leftovers, migration.is_native) == ([], True)
    assert real_tensorflows.run_original(tmp_path / "old", files).error is None
    shutil.copytree(tmp_path / "old/model", tmp_path / "migrated/model")
    before = real_tensorflows.run_original(tmp_path / "old", files)
    after = real_tensorflows.run_migrated(tmp_path / "migrated")
    assert after.error is None, after.error
    assert compare_printed(before.output, after.output, TOLERANCE) is None


MODEL = """
import tensorflow as tf

def model(x):
    with tf.variable_scope("m"):
        return tf.layers.dense(x, 2)
"""
TRAIN = dedent("""
    import tensorflow as tf
    from model import model

    def model_fn(features, mode):
        return tf.estimator.EstimatorSpec(mode, predictions=model(features))

    tf.estimator.Estimator(model_fn).predict(None)
""")


def test_a_script_in_graph_mode_shares_the_model(same_on_both, tmp_path):
    program = """
        from model import model
        with tf.variable_scope("outer"):
            output = model(tf.constant(probe.values("x", 3, 4)))
        probe.report(output, train=tf.train.AdamOptimizer(0.1).minimize(tf.reduce_sum(output**2)))
    """
    same_on_both(program, {"model.py": MODEL, "train.py": TRAIN})
    assert "native_estimators.Estimator" in (tmp_path / "migrated/train.py").read_text()


@pytest.mark.parametrize(
    "code, reason",
    [
        ("tf.train.SyncReplicasOptimizer(f, 2)", "has no form outside graph mode"),
        ("tf.layers.batch_normalization(x, renorm=f)", "does not take `renorm`"),
        ("None\n\nimport horovod", "may build on TF1's graphs"),
        ("tf.layers.batch_normalization(**{'renorm': x})", "which the project names"),
        ("tf.get_variable('w', []).op.type", "`.op`"),
        ("tf.placeholder(tf.float32)", "only an Estimator's export is fed"),
        ("tf.py_function(f, [x], tf.float32)", "has no form outside graph mode"),
        ("{tf.square(x): 1}", "cannot take them as keys"),
        ("(y := tf.square(x)) and tf.square(y)[0] in f", "compares tensors by value"),
        ("tf.train.LoggingTensorHook(['m/dense/BiasAdd'], 1)", "names that `tf.identity` gives"),
        ("tf.train.LoggingTensorHook({'x': tf.square(x)}, at_end=True)", "`at_end`"),
        ("tf.train.Scaffold(init_fn=lambda _, sess: sess.run(tf.square(x)))", "no Session to run this"),
        ("tf.ConfigProto(allow_soft_placement=True)", "settings are handed on"),
        ("tf.estimator.inputs.numpy_input_fn(x, shuffle=False)()", "gives a dataset"),
    ],
)
def test_what_is_not_known_to_run_there_keeps_the_graph(tmp_path, code, reason):
    model = MODEL.replace("dense(x, 2)", "dense(other(x, [x]), 2)")
    result = migrate_files(
        tmp_path, {"model.py": f"{model}\ndef other(x, f):\n    return {code}\n", "train.py": TRAIN}
    )
    [finding] = [finding for finding in result.findings if finding.rule == "store"]
    assert reason in finding.message and finding.cause.path.name == "model.py"
    assert "disable_v2_behavior" in (tmp_path / "train.py").read_text()


EQUIPPED = """
import glob, logging
import numpy as np
import tensorflow as tf

class Shown(logging.Handler):
    def emit(self, record):
        if record.getMessage().startswith("seen"):
            print(record.getMessage().split(" (")[0])

tf.get_logger().addHandler(Shown())
tf.get_logger().setLevel(logging.INFO)

def doubled(values):
    print("doubling", values.tolist())
    return values * 2

def model_fn(features, labels, mode, params):
    table = tf.contrib.lookup.index_table_from_tensor(["a", "b"], num_oov_buckets=1)
    pairs = tf.lookup.KeyValueTensorInitializer(["a", "c"], [1.0, 3.0])
    x = tf.cast(table.lookup(features["word"]), tf.float32)
    x += tf.lookup.StaticHashTable(pairs, 0.0).lookup(features["word"])
    w = tf.get_variable("w", initializer=0.5, use_resource=True)
    with tf.name_scope("inputs"):
        tf.identity(tf.reduce_sum(x), name="total")
    twice = tf.py_func(doubled, [x], tf.float32)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=twice * w)
    loss = tf.reduce_mean(tf.square(w * x - labels))
    with tf.control_dependencies([loss]):
        train_op = tf.train.GradientDescentOptimizer(0.02).minimize(loss, tf.train.get_global_step())
    hooks = [
        tf.train.LoggingTensorHook({"seen loss": loss}, every_n_iter=2),
        tf.train.SummarySaverHook(save_steps=2, output_dir="own", summary_op=tf.summary.scalar("x", x[0])),
    ]
    init_fn = None
    if params["start"]:
        loader = tf.train.Saver([w])
        init_fn = lambda scaffold, sess: loader.restore(sess, params["start"])
    scaffold = tf.train.Scaffold(init_fn=init_fn, saver=tf.train.Saver(max_to_keep=2))
    return tf.estimator.EstimatorSpec(mode, None, loss, train_op, training_hooks=hooks, scaffold=scaffold)

words, targets = {"word": np.array(["a", "b", "c", "b"])}, np.array([1, 2, 3, 4], np.float32)
endless = tf.estimator.inputs.numpy_input_fn(words, targets, 2, num_epochs=None, shuffle=False)
once = tf.estimator.inputs.numpy_input_fn(words, targets, 2, shuffle=False)
settings = tf.ConfigProto(allow_soft_placement=True)
settings.gpu_options.allow_growth = True
config = tf.estimator.RunConfig(session_config=settings, save_checkpoints_steps=2)

first = tf.estimator.Estimator(model_fn, "first", config, {"start": None})
by_name = tf.train.LoggingTensorHook({"seen total": "inputs/total"}, every_n_iter=3)
first.train(endless, hooks=[by_name, tf.train.StopAtStepHook(last_step=5)])
print(sorted(glob.glob("first/*.index")), first.evaluate(once, hooks=[by_name])["loss"])
print([float(value) for value in first.predict(once)])

second = tf.estimator.Estimator(model_fn, "second", config, {"start": first.latest_checkpoint()})
stop = tf.estimator.experimental.stop_if_lower_hook(second, "loss", 100, None, 0, None, 1)
training = tf.estimator.TrainSpec(endless, 50, [stop])
found, _ = tf.estimator.train_and_evaluate(second, training, tf.estimator.EvalSpec(once, throttle_secs=0))
print(found["loss"], found["global_step"], second.get_variable_names())
"""


def test_hooks_settings_tables_and_scaffolds_need_no_graph(tmp_path, real_tensorflows):
    migration = migrate_program(tmp_path, {"main.py": EQUIPPED})
    assert not migration.leftovers, [(f.cause, f.message) for f in migration.leftovers if f.rule == "store"]
    if fault := fault_of(migration, real_tensorflows):
        pytest.fail(fault, pytrace=False)


@pytest.mark.parametrize("in_model", [False, True])
def test_only_a_dataset_may_draw_with_its_own_seed(tmp_path, in_model):
    source = f"""
import tensorflow as tf

def flip(image):
    return tf.image.random_flip_left_right(image, seed=1)

def input_fn():
    return tf.data.Dataset.from_tensors(tf.ones([2, 2, 1])).shuffle(2, seed=1).map(lambda x: flip(x))

def model_fn(features, mode):
    w = tf.get_variable("w", [], initializer=tf.random_normal_initializer(seed=1))
    return tf.estimator.EstimatorSpec(mode, predictions=w * {"flip" * in_model}(features))

print(next(tf.estimator.Estimator(model_fn).predict(input_fn)))
"""
    result = migrate_files(tmp_path, {"main.py": source})
    assert [f.topic or None for f in result.findings if f.rule == "store"] == [
        "random-streams" if in_model else None
    ]
