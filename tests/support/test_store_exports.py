"""What programs over the store export, read back as TF1's readers and TF2's do."""

import pytest

from tests.sessions.runner import TOLERANCE, migrate_program
from tf1migrate.verify.printed import compare_printed

LOADER = """
import glob, os
import numpy as np
import tensorflow as tf

def load(folder, tags=("serve",)):
    sess = tf.Session(graph=tf.Graph())
    signatures = tf.saved_model.loader.load(sess, tags, folder).signature_def
    for name in sorted(set(signatures) - {"__saved_model_init_op"}):
        one = signatures[name]
        infos = sorted(one.inputs.items()) + sorted(one.outputs.items())
        row = [(k, tf.as_dtype(i.dtype).base_dtype, [d.size for d in i.tensor_shape.dim]) for k, i in infos]
        print(name, one.method_name, row)
    return sess

def predict(folder, key, **values):
    found = tf.contrib.predictor.from_saved_model(folder, key)(values)
    print([(name, value.tolist()) for name, value in sorted(found.items())])
"""


@pytest.fixture
def exports_alike(tmp_path, real_tensorflows):
    """Both versions print the same, and so does a TF1 reader of their files. Gives the migrated folder."""

    def check(program, reader, reviews=0, on_tf1=True):
        migration = migrate_program(tmp_path, {"main.py": program})
        left = [(f.cause, f.message) for f in migration.leftovers if f.level.name != "REVIEW"]
        assert (left, len(migration.leftovers)) == ([], reviews)
        assert migration.is_native, migration.text
        before = real_tensorflows.run_original(tmp_path / "old", {"main.py": program})
        after = real_tensorflows.run_migrated(tmp_path / "migrated")
        assert (before.error, after.error) == (None, None), after.error or before.error
        assert compare_printed(before.output, after.output, TOLERANCE) is None
        code = {n: f"{LOADER}os.chdir({str(tmp_path / n)!r})\n{reader}" for n in ("old", "migrated")}
        old = real_tensorflows.run_original(tmp_path / "read_old", {"main.py": code["old"]})
        if on_tf1:
            new = real_tensorflows.run_original(tmp_path / "read_new", {"main.py": code["migrated"]})
        else:
            migrate_program(tmp_path / "read_old", {"main.py": code["migrated"]})
            new = real_tensorflows.run_migrated(tmp_path / "read_old/migrated")
        assert (old.error, new.error) == (None, None), new.error or old.error
        assert old.output and compare_printed(old.output, new.output, TOLERANCE) is None
        return tmp_path / "migrated"

    return check


ESTIMATOR = """
import numpy as np
import tensorflow as tf

with open("words.txt", "w") as file:
    file.write("a\\nb\\nc\\n")

def input_fn():
    words = tf.data.Dataset.from_tensor_slices(["a", "b", "c", "z"]).batch(2).make_one_shot_iterator()
    numbers = tf.data.Dataset.range(100).batch(2).make_one_shot_iterator()
    x = tf.cast(numbers.get_next(), tf.float32)
    return {"word": words.get_next(), "x": x[:, None] / 4}, x + 1

def model_fn(features, labels, mode):
    ids = tf.contrib.lookup.index_table_from_file("words.txt", num_oov_buckets=1).lookup(features["word"])
    rows = tf.get_variable("rows", initializer=np.arange(8, dtype="float32").reshape(4, 2) / 8)
    x = tf.nn.embedding_lookup(rows, ids) * features["x"]
    x = tf.layers.batch_normalization(x, momentum=0.5, training=mode == "train")
    w = tf.get_variable("W", initializer=0.5) + tf.get_variable("w", initializer=0.25)
    x = tf.identity(tf.map_fn(lambda row: row * w, x), name="hidden")
    y = tf.reduce_sum(tf.layers.dense(x, 1, kernel_initializer=tf.ones_initializer()), 1, name="y")
    print(rows.op.name)
    if mode == tf.estimator.ModeKeys.PREDICT:
        names = tf.contrib.lookup.index_to_string_table_from_tensor(["A", "B"]).lookup(ids)
        outputs = {
            "serving_default": tf.estimator.export.PredictOutput({"y": y, "the/names": names}),
            "classify": tf.estimator.export.ClassificationOutput(tf.nn.softmax(x)),
            "regress": tf.estimator.export.RegressionOutput(y),
        }
        return tf.estimator.EstimatorSpec(mode, {"y": y}, export_outputs=outputs)
    loss = tf.reduce_mean(tf.square(y - labels))
    with tf.control_dependencies([loss] + tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = tf.train.GradientDescentOptimizer(0.01).minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

def by_hand():
    word = tf.placeholder(tf.string, [None], name="word")
    x = tf.placeholder_with_default([[2.0]], [None, 1], name="x")
    return tf.estimator.export.ServingInputReceiver({"word": word, "x": x * 2}, {"word": word, "x": x})

def resource_model_fn(features, labels, mode):
    with tf.variable_scope(tf.get_variable_scope(), use_resource=True):
        return model_fn(features, labels, mode)

estimator = tf.estimator.Estimator(resource_model_fn, "model")
parsing = tf.estimator.export.build_parsing_serving_input_receiver_fn(
    {"word": tf.FixedLenFeature([], tf.string), "x": tf.FixedLenFeature([1], tf.float32)}
)
exporter = tf.estimator.LatestExporter("parsing", parsing, {"copy.txt": "words.txt"})
evaluation = tf.estimator.EvalSpec(input_fn, exporters=exporter)
print(tf.estimator.train_and_evaluate(estimator, tf.estimator.TrainSpec(input_fn, 2), evaluation)[0]["loss"])
estimator.export_saved_model("by_hand", by_hand, as_text=True)

raw = {"word": tf.placeholder(tf.string, [1], name="w0"), "x": tf.placeholder(tf.float32, [1, 1])}
start = tf.estimator.WarmStartSettings("model", "rows|W", var_name_to_prev_var_name={"W": "w_1"})
warm = tf.estimator.Estimator(resource_model_fn, "warm", warm_start_from=start)
print([float(row["y"]) for row in warm.predict(input_fn)])
warm.train(input_fn).export_savedmodel("raw", tf.estimator.export.build_raw_serving_input_receiver_fn(raw))
"""
ESTIMATOR_READER = """
os.remove("words.txt")
[parsing], [by_hand], [raw] = map(glob.glob, ("model/export/parsing/*", "by_hand/*", "raw/*"))
print(os.listdir(parsing + "/assets"), os.listdir(parsing + "/assets.extra"), sorted(os.listdir(by_hand)))
example = tf.train.Example()
example.features.feature["word"].bytes_list.value.append(b"b")
example.features.feature["x"].float_list.value.append(3)
load(parsing)
predict(parsing, None, examples=[example.SerializeToString()])
predict(parsing, "classify", inputs=[example.SerializeToString()])
predict(parsing, "regress", inputs=[example.SerializeToString()])
print(load(by_hand).run(["hidden:0", "y:0"], {"word:0": ["c"]}))
predict(by_hand, None, word=["z", "a"], x=[[1], [2]])
print(load(raw).run("y:0", {"w0:0": ["a", "c"], "Placeholder:0": [[1], [2]]}))
"""


def test_an_estimator_exports_what_it_did(exports_alike, real_tensorflows):
    folder = exports_alike(ESTIMATOR, ESTIMATOR_READER, on_tf1=False)  # TF 1.15 lacks ParseExampleV2
    reader = """
import glob
import tensorflow as tf
model = tf.saved_model.load(glob.glob({!r})[0])
found = model.signatures["serving_default"](word=tf.constant(["b", "z"]), x=tf.constant([[1.0], [2.0]]))
print(sorted(model.signatures), found["y"].numpy(), found["the/names"].numpy())
"""
    outputs = []
    for name in ("old", "migrated"):
        (folder / "main.py").write_text(reader.format(str(folder.parent / name / "raw/*")))
        outputs.append(real_tensorflows.run_migrated(folder))
        assert outputs[-1].error is None, outputs[-1].error
    assert compare_printed(outputs[0].output, outputs[1].output, TOLERANCE) is None


SESSION = """
import json, os
import numpy as np
import tensorflow as tf
from tensorflow.python.client import timeline
from tensorflow.python.saved_model import signature_constants, tag_constants, utils

ids = tf.placeholder(tf.int32, [None], name="ids")
x = tf.placeholder(tf.float32, [None, 2])
keep = tf.placeholder(tf.float32, name="keep")
with tf.variable_scope("net", use_resource=True):
    rows = tf.get_variable("rows", initializer=np.arange(8, dtype="float32").reshape(4, 2) / 8)
    w = tf.get_variable("w", initializer=0.5)
    hidden = tf.identity(tf.nn.embedding_lookup(rows, ids) * x, name="hidden")
    hidden = tf.tanh(tf.layers.dense(hidden, 2, kernel_initializer=tf.ones_initializer()))
    y = tf.add(hidden * keep, w, name="y")
version = tf.Variable(3, trainable=False)
classes = tf.contrib.lookup.index_to_string_table_from_tensor(["no", "yes"]).lookup(tf.argmax(hidden, 1))
train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(y * y))
signature = tf.saved_model.signature_def_utils.build_signature_def(
    {"ids": utils.build_tensor_info(ids), "x": utils.build_tensor_info(x)},
    {"y": utils.build_tensor_info(y), "classes": utils.build_tensor_info(classes)},
    signature_constants.PREDICT_METHOD_NAME,
)

def export(sess, folder, signatures):
    fill = tf.group(tf.tables_initializer(), name="legacy_init_op")
    builder = tf.saved_model.builder.SavedModelBuilder(folder)
    builder.add_meta_graph_and_variables(
        sess, [tag_constants.SERVING, "mine"], signatures, legacy_init_op=fill, clear_devices=True
    )
    print(builder.save())

with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.tables_initializer()])
    graph_def = sess.graph.as_graph_def()
    writer = tf.summary.FileWriter("log", graph_def=graph_def)
    for step in range(3):
        options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE) if step else None
        metadata = tf.RunMetadata()
        sess.run(train, {ids: [1, 3], x: [[1, 2], [3, 4]], keep: 1}, options=options, run_metadata=metadata)
        writer.add_run_metadata(metadata, "step%d" % step)
    trace = json.loads(timeline.Timeline(metadata.step_stats).generate_chrome_trace_format())
    print(any("Tanh" in event["name"] and event["dur"] >= 0 for event in trace["traceEvents"]))
    export(sess, "signed", {"predict": signature})
    tf.saved_model.simple_save(sess, "simple", {"ids": ids, "x": x}, {"hidden": hidden, "version": version})
    bare = tf.saved_model.Builder("bare")
    bare.add_meta_graph_and_variables(sess, ["serve"])
    sess.run(train, {ids: [1], x: [[1, 2]], keep: 1})
    bare.save()
    path = tf.train.Saver([rows]).save(sess, "./model", write_meta_graph=False)
    print(tf.train.checkpoint_exists(path), tf.train.checkpoint_exists("./other"))
"""
SESSION_READER = """
feeds = {"ids:0": [0, 2], "Placeholder:0": [[1, 1], [2, -3]]}
sess = load("signed", ["mine", "serve"])
print(sess.run(["net/y:0", "net/hidden:0"], dict(feeds, **{"keep:0": 0.5})))
outputs = tf.contrib.predictor.from_saved_model("signed", "predict", tags="serve,mine")
print(outputs.session.run(outputs.fetch_tensors["classes"], feeds).tolist())
load("simple")
predict("simple", None, ids=[3], x=[[1, 2]])
print(load("bare").run("net/Tanh:0", feeds))
"""


def test_a_driver_exports_and_profiles(exports_alike):
    folder = exports_alike(SESSION, SESSION_READER, reviews=1)
    assert sorted(path.name for path in (folder / "log/plugins/profile").iterdir()) == ["step1", "step2"]


FREEZING = """
import numpy as np
import tensorflow as tf

def generator(ids):
    with tf.variable_scope("generator", reuse=tf.AUTO_REUSE):
        rows = tf.get_variable("rows", initializer=np.arange(8, dtype="float32").reshape(4, 2) / 8)
        x = tf.layers.batch_normalization(tf.nn.embedding_lookup(rows, ids), name="norm")
        return tf.nn.tanh(tf.layers.dense(x, 2, kernel_initializer=tf.ones_initializer(), name="out"))

def freeze(sess, output):
    named = tf.identity(output, name="doubled")
    frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, [named.op.name])
    tf.train.write_graph(frozen, ".", "named.pb", as_text=False)

with tf.Graph().as_default():
    ids = tf.placeholder(tf.int32, [None], name="ids")
    first, second = generator(ids), generator(3 - ids)
    w = tf.get_variable("w", initializer=[[0.5, 2.0]])
    train = tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(first * w))
    saver = tf.train.Saver()
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        sess.run(train, {ids: [1, 2]})
        saver.save(sess, "./model", write_meta_graph=False)
        tf.train.write_graph(sess.graph_def, ".", "graph.pbtxt")
        frozen = tf.graph_util.convert_variables_to_constants(sess, sess.graph_def, ["generator_1/Tanh"])
        tf.train.write_graph(frozen, ".", "frozen.pb", as_text=False)
        freeze(sess, first * 2)
        looped = tf.identity(tf.map_fn(lambda row: row * w[0], second), name="looped")
        with open("looped.pb", "wb") as file:
            names = "looped,generator/Tanh".split(",")
            whole = tf.graph_util.convert_variables_to_constants(sess, sess.graph.as_graph_def(), names)
            file.write(whole.SerializeToString())


with tf.Graph().as_default(), tf.Session() as sess:
    column = tf.get_variable("w", [2, 1])
    tf.train.Saver(reshape=True).restore(sess, "./model")
    print(sess.run(column))
"""
FREEZING_READER = """
from tensorflow.python.tools import freeze_graph

def run(path, name):
    graph_def = tf.GraphDef.FromString(open(path, "rb").read())
    with tf.Session(graph=tf.Graph()) as sess:
        tf.import_graph_def(graph_def, name="")
        print(sess.run(name, {"ids:0": [0, 3]}))
    return {node.op for node in graph_def.node if "Var" in node.op}

print(run("frozen.pb", "generator_1/Tanh:0"))
run("named.pb", "doubled:0")
run("looped.pb", "looped:0")
freeze_graph.freeze_graph("graph.pbtxt", "", False, "./model", "generator/Tanh", "", "", "tool.pb", True, "")
run("tool.pb", "generator/Tanh:0")
"""


def test_a_driver_writes_and_freezes_its_graph(exports_alike):
    exports_alike(FREEZING, FREEZING_READER, reviews=1)


META = """
import glob, json
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2], name="x")
with tf.name_scope("output"):
    hidden = tf.layers.dense(x, 2, kernel_initializer=tf.ones_initializer())
    hidden = tf.cond(tf.reduce_sum(x) > 0, lambda: hidden, lambda: -hidden)
    scores = tf.nn.softmax(hidden * np.float32([1, 2]), name="scores")
step = tf.train.get_or_create_global_step()
train = tf.train.MomentumOptimizer(0.1, 0.9).minimize(tf.reduce_sum(scores[:, 0]), step)
tf.add_to_collection("names", json.dumps({"x": x.name}))
tf.add_to_collection("hidden", hidden)
tf.add_to_collection("train", train)
saver = tf.train.Saver(max_to_keep=2)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for number in range(3):
        sess.run(train, {x: [[1, 2]]})
        saver.save(sess, "./model", number)
    saver.save(sess, "./bare", write_meta_graph=False)
    saver.export_meta_graph("export/whole.meta")
print(sorted(glob.glob("*.meta")))
"""
META_READER = """
for path in ("model-2.meta", "export/whole.meta"):
    with tf.Graph().as_default(), tf.Session() as sess:
        saver = tf.train.import_meta_graph(path)
        saver.restore(sess, "./model-2")
        feeds = {"x:0": [[1, -3]]}
        print(sess.run(["output/scores:0", tf.get_collection("hidden")[0]], feeds))
        print(tf.get_collection("names"))
        sess.run(tf.get_collection("train"), feeds)
        print(sess.run(tf.trainable_variables()), sess.run(tf.train.get_global_step()))
        print(sorted(tf.train.list_variables(saver.save(sess, "./again"))))
"""


@pytest.mark.parametrize("on_tf1", [True, False])
def test_checkpoints_have_the_meta_files_that_a_project_uses(exports_alike, on_tf1):
    exports_alike(META, META_READER, reviews=1, on_tf1=on_tf1)


@pytest.mark.parametrize(
    ("name", "is_held"),
    [
        ("output/scores:0", False),
        ("source_words/Relu_3:0", False),
        ("dense/BiasAdd:0", True),
        ("mul:0", True),
    ],
)
def test_only_a_name_that_may_change_lets_a_reader_hold_its_writer_back(tmp_path, name, is_held):
    reader = f"""
import tensorflow as tf
tf.train.import_meta_graph("model-2.meta")
found = tf.get_default_graph().get_tensor_by_name({name!r})
"""
    migration = migrate_program(tmp_path, {"main.py": META, "reader.py": reader})
    assert ("meta-graph" in {finding.topic for finding in migration.leftovers}) == is_held
    assert ("steps.define(" in migration.text) != is_held
