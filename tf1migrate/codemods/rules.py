"""The rules for each rung of the ladder: native, compat, an extra package, or blocked."""

from __future__ import annotations

from tf1migrate.core.rules import Rule

RENAME = Rule(
    "rename",
    "A function or class that moved gets its TF2 name.",
    "TF2 has it under another name, with the same results.",
    before="tf.parse_single_example(record, {'ids': tf.VarLenFeature(tf.int64)})",
    after="tf.io.parse_single_example(record, {'ids': tf.io.VarLenFeature(tf.int64)})",
)
ARGUMENTS = Rule(
    "arguments",
    "Arguments that were renamed or moved get their TF2 keywords.",
    "An old keyword is an error in TF2, and an old position can silently mean something else.",
    before="tf.reduce_sum(x, reduction_indices=1, keep_dims=True)",
    after="tf.reduce_sum(x, axis=1, keepdims=True)",
)
COMPAT_V1 = Rule(
    "compat-v1",
    "What has no TF2 form with the same results runs through tf.compat.v1.",
    "tf.compat.v1 keeps the TF1 meaning, so the program does what it did.",
    before="weights = tf.get_variable('w', [3, 2])",
    after="weights = tf.compat.v1.get_variable('w', [3, 2])",
    recipe="This runs on TF2 as it is. To finish, replace each use with its native form.",
)
SLIM = Rule(
    "slim",
    "tf.contrib.slim, and the contrib layers that it shares, come from the tf-slim package.",
    "TF2 has no contrib. tf-slim carries the same functions on, with the same variable names.",
    before="slim = tf.contrib.slim",
    after="import tf_slim as slim",
    recipe="Install tf-slim and tf-keras. To finish, rebuild the model from tf.keras.layers.",
)
SUPPORT_CODE = Rule(
    "support",
    "What TF2 dropped with no successor is written into the project, as the package tf1_support.",
    "It is plain Python that keeps TF1's results and variable names. The project gets only the modules that "
    "it uses, and owns them: one that was edited is never overwritten.",
    before="tags, _ = tf.contrib.crf.crf_decode(scores, transitions, lengths)",
    after="from tf1_support import crf\n\ntags, _ = crf.crf_decode(scores, transitions, lengths)",
    recipe="Commit tf1_support with the code. Its modules run on TF2 as they are.",
)
PRIVATE_API = Rule(
    "private-api",
    "Code uses a private module of TensorFlow that has no public counterpart.",
    "The module is still there in TF2, but any release may change or remove it.",
    before="from tensorflow.python.client import device_lib",
    recipe="Use a public API, or pin the TensorFlow release that you tested with.",
)
ESTIMATOR = Rule(
    "estimator",
    "Estimator, and whatever else ended with TensorFlow 2.15.",
    "Later releases do not have it, so Estimator comes from tf1_support, which runs it on one device "
    "through tf.compat.v1. With --target 2.15 the code uses that release's own.",
    before="tf.contrib.tpu.TPUEstimator(model_fn, use_tpu=False)",
    after="tpu_estimators.TPUEstimator(model_fn, use_tpu=False)",
    recipe="For a TPU, several devices or a name that stays blocked, run with --target 2.15. To leave "
    "tf.compat.v1, move model_fn to a tf.keras.Model and call fit.",
)
REMOVED = Rule(
    "removed",
    "A symbol has no form that runs on TF2.",
    "Most of tf.contrib was removed, or moved to packages with other interfaces. The code stays as it is.",
    before="tf.contrib.factorization.WALSModel(rows, columns, 10)",
    recipe="Replace each use. A program that reaches one will not run until you do.",
)
GRAPH_MODE = Rule(
    "graph-mode",
    "An entry point that still runs a graph turns TF2 behaviour off; one that does not loses its switch.",
    "The mode holds for the whole process, so it is set in scripts, tests and notebooks, never in a library.",
    before="import tensorflow as tf",
    after="import tensorflow as tf\n\ntf.compat.v1.disable_v2_behavior()",
    recipe="This runs on TF2 as it is. Once the graph code is gone, run again and the switch goes too.",
)
LEGACY_KERAS = Rule(
    "legacy-keras",
    "An entry point that needs Keras 2 asks for it before TensorFlow is imported.",
    "tf.compat.v1.layers, the RNN cells, tf-slim and Keras models in a graph do not work with Keras 3.",
    before="import tensorflow as tf",
    after='os.environ["TF_USE_LEGACY_KERAS"] = "1"\nimport tensorflow as tf',
    recipe="Install tf-keras. To finish, move those layers to tf.keras.layers and run them eagerly.",
)
VERSION_CHECK = Rule(
    "version-check",
    "Code tests that TensorFlow's version is 1.",
    "The test comes out the other way on TF2, and only a person knows what it was there to protect.",
    before="assert tf.__version__.startswith('1.')",
    recipe="Remove the test, or change it to the versions that the migrated code is meant for.",
)
RANDOM_SEED = Rule(
    "random-seed",
    "A seed gives other numbers in TF2.",
    "The distributions are the same, and runs on TF2 repeat each other, but not the runs on TF1.",
    before="tf.set_random_seed(1)",
    after="tf.random.set_seed(1)",
)


def needs_support_file(module: str) -> str:
    return f"needs tf1_support/{module}.py, and only one file can be returned here; run `rewrite` on its path"
