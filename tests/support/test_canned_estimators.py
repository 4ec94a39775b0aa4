"""A canned estimator resumes from the folder that TF 1.15 trained, and then does what TF 1.15 does."""

from textwrap import dedent

import pytest

# The first run, on TF 1.15, leaves its trained model in START.
PROGRAM = """
import os, shutil, tempfile
START = {start!r}
fc = tf.feature_column
DATA = {{
    "x": probe.values("x", 8, 2),
    "word": np.array(list("abcabdab")),
    "id": np.arange(8) % 3,
    "weight": 1 + probe.values("weight", 8),
}}
x, id = fc.numeric_column("x", [2]), fc.categorical_column_with_identity("id", 3)
word = fc.categorical_column_with_vocabulary_list("word", ["a", "b", "c"])
wide = [x, word, fc.crossed_column([word, id], 5), fc.bucketized_column(x, [0.0])]
deep = [x, fc.embedding_column(word, 2), fc.indicator_column(id)]
labels = {labels}

def input_fn():
    return tf.data.Dataset.from_tensor_slices((DATA, labels)).batch(4)

def make(folder):
    return tf.estimator.{model}

def show(label, values):
    for name in sorted(values):
        probe.show(label + " " + name, values[name])

if not os.path.exists(START):
    make(START).train(input_fn)
model = make(shutil.copytree(START, tempfile.mkdtemp() + "/model")).train(input_fn)
show("saved", {{name: model.get_variable_value(name) for name in model.get_variable_names()}})
show("metric", model.evaluate(input_fn))
show("row", next(model.predict(input_fn)))
spec = tf.estimator.classifier_parse_example_spec(wide + deep, "label", weight_column="weight")
print(sorted(spec), spec.pop("label").shape)
folder = model.export_saved_model(
    tempfile.mkdtemp(), tf.estimator.export.build_parsing_serving_input_receiver_fn(spec))
with tf.Session(graph=tf.Graph()) as session:
    loaded = tf.saved_model.loader.load(session, ["serve"], folder)
    for name, signature in sorted(loaded.signature_def.items()):
        print(name, signature.method_name, sorted(signature.inputs), sorted(signature.outputs))
"""
BINARY, NUMBERS = "np.arange(8) % 2", "probe.values('y', 8, 2)"
MODELS = {
    "linear": ("LinearClassifier(wide, folder, weight_column='weight')", BINARY),
    "deep": (
        "DNNClassifier([3, 2], deep, folder, 3, None, ['p', 'q', 'r'], 'Adagrad', tf.tanh, batch_norm=True)",
        "np.array(list('pqrppqrq'))",
    ),
    "deep regression": (
        "DNNRegressor([3], deep + fc.shared_embedding_columns([id], 2), folder, 2, 'weight', 'Adam',"
        " loss_reduction=tf.losses.Reduction.MEAN)",
        NUMBERS,
    ),
    "combined": ("DNNLinearCombinedClassifier(folder, wide, 'Ftrl', deep, 'Adagrad', [3])", BINARY),
}


@pytest.mark.parametrize("kind", MODELS)
def test_it_resumes_and_agrees(same_on_both, tmp_path, kind):
    model, labels = MODELS[kind]
    program = PROGRAM.format(start=str(tmp_path / "start"), model=model, labels=labels)
    migration = same_on_both(program + "tf.reset_default_graph()\n")
    assert "TF_USE_LEGACY_KERAS" not in migration.text


def test_regressors_in_a_program_that_stays_eager(same_on_both):
    migration = same_on_both("""
        estimator = tf.compat.v1.estimator
        columns = [tf.feature_column.numeric_column("x", [2])]

        def input_fn():
            rows = {"x": probe.values("x", 4, 2)}, probe.values("y", 4)
            return tf.data.Dataset.from_tensor_slices(rows).batch(2)

        linear = estimator.LinearRegressor(columns, optimizer="Adam").train(input_fn)
        probe.show("linear", [linear.get_variable_names(), list(linear.predict(input_fn))])
        both = estimator.DNNLinearCombinedRegressor(None, columns, "SGD", columns, "Adam", [2], tf.tanh, 0.5)
        print(both.train(input_fn).get_variable_names(), sorted(both.evaluate(input_fn)))
    """)
    assert "disable_v2_behavior" not in migration.text


def test_contrib_columns(same_on_both):
    same_on_both(
        dedent("""
        layers = tf.contrib.layers
        age = layers.real_valued_column("age", 2, default_value=1, normalizer=lambda v: v * 2)
        town = layers.sparse_column_with_hash_bucket("town", 7)
        columns = [
            age,
            layers.bucketized_column(age, [-0.2, 0.3]),
            layers.sparse_column_with_keys("word", ["a", "b"]),
            layers.weighted_sparse_column(town, "share"),
        ]
        spec = layers.create_feature_spec_for_parsing(columns)
        print(sorted(spec), list(spec["age"].default_value))

        def sparse(*values):
            return tf.SparseTensor([[0, 0], [1, 0], [1, 1]], list(values), [2, 2])

        features = {
            "age": tf.constant(probe.values("age", 2, 2)),
            "town": sparse("x", "y", "z"), "share": sparse(1.0, 2.0, 3.0), "word": sparse("b", "c", "a"),
        }
        probe.report(tf.feature_column.linear_model(features, columns))
        """)
    )
