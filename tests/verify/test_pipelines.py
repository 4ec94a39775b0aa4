"""The kinds of input function, the data that they get, and randomness."""

import pytest

from tf1migrate.records.example import Example, Feature, encode_example
from tf1migrate.records.tfrecord import write_records
from tf1migrate.verify.outcome import Outcome

IDS = """
import tensorflow as tf

def parse(record):
    return tf.io.parse_single_example(record, {"id": tf.io.FixedLenFeature([], tf.int64)})["id"]
"""
DATASET = IDS + "def load(path):\n    return tf.data.TFRecordDataset(path).map(parse).batch(5)\n"


def outcomes(result):
    return [(check.outcome, check.reason or check.difference) for check in result.checks]


def assert_agrees(result, checks=1):
    assert outcomes(result) == [(Outcome.AGREED, None)] * checks


def assert_not_compared(result, reason):
    (check,) = result.checks
    assert (check.outcome, result.exit_status) == (Outcome.NOT_COMPARED, 1)
    assert reason in check.reason


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ".as_numpy_iterator()"),
        (".make_initializable_iterator()", ".__iter__()"),
        (".make_initializable_iterator().get_next()", ""),
    ],
)
def test_datasets_iterators_and_tensors_are_alike(verify, old, new):
    result = verify(
        DATASET.replace("batch(5)", f"batch(5){old}"), DATASET.replace("batch(5)", f"batch(5){new}")
    )
    assert_agrees(result)
    assert result.checks[0].compared == "3 batches, to the end of the data"


def test_migrated_code_may_stay_in_graph_mode_only_if_its_program_does(verify):
    tensors = DATASET.replace("return tf.data", "return tf.compat.v1.data.make_one_shot_iterator(tf.data")
    tensors = tensors.replace("batch(5)", "batch(5)).get_next()")
    caller = "import tensorflow as tf, inputs\nSWITCH\ninputs.load('a.tfrecord')\n"
    switched = caller.replace("SWITCH", "tf.compat.v1.disable_v2_behavior()")
    result = verify(DATASET, {"inputs.py": tensors, "main.py": switched})
    assert_agrees(result)
    assert "graph mode only" in result.checks[0].notes[-1]
    result = verify(DATASET, {"inputs.py": tensors, "main.py": caller})
    assert "one batch only" in result.checks[0].difference.migrated


def test_iterator_and_initializer_beside_the_tensors_do_not_count(verify):
    original = DATASET.replace("return tf.data", "dataset = tf.data") + (
        "    iterator = dataset.make_initializable_iterator()\n"
        "    return iterator, iterator.initializer, iterator.get_next()\n"
    )
    assert_agrees(verify(original, DATASET))


def test_each_of_two_datasets_is_read_to_its_own_end(verify):
    pair = DATASET + "def both(path):\n    return load(path)END, load(path).repeat(2)END, 12\n"
    original = pair.replace("END", ".make_one_shot_iterator().get_next()")
    assert_agrees(verify(original, pair.replace("END", "")))
    assert verify(original, pair.replace("END", "").replace("(2)", "(1)")).checks[0].difference.batch == 3


QUEUES = """
import tensorflow as tf

def read(queue):
    _, record = tf.TFRecordReader(options=tf.python_io.TFRecordOptions("GZIP")).read(queue)
    row = tf.parse_single_example(record, {
        "pixels": tf.FixedLenFeature([], tf.string), "label": tf.FixedLenFeature([], tf.int64)})
    image = tf.decode_raw(row["pixels"], tf.float32)
    image.set_shape([6])
    return image, row["label"]

def inputs(filenames, batch_size, num_epochs):
    image, label = read(tf.train.string_input_producer(filenames, num_epochs))
    return tf.train.shuffle_batch([image, label], batch_size, 30, 10, num_threads=3)

images, labels = inputs(["absent.tfrecords"], 32, 5)
raise SystemExit("the script itself must not run")
"""
QUEUES_MIGRATED = """
import tensorflow as tf

def read(record):
    row = tf.io.parse_single_example(record, {
        "pixels": tf.io.FixedLenFeature([], tf.string), "label": tf.io.FixedLenFeature([], tf.int64)})
    return tf.io.decode_raw(row["pixels"], tf.float32), row["label"]

def inputs(filenames, batch_size, num_epochs):
    files = tf.data.Dataset.from_tensor_slices(filenames).shuffle(len(filenames)).repeat(num_epochs)
    return tf.data.TFRecordDataset(files, "GZIP").map(read).shuffle(30).batch(batch_size, drop_remainder=True)
"""


def test_shuffled_queue_with_threads(verify, baseline):
    result = verify(QUEUES, QUEUES_MIGRATED, tf1_python=baseline)
    assert_agrees(result)
    assert result.baseline.kind == ("tf1" if baseline else "compat")
    assert result.checks[0].compared == "11 batches, to the end of the data"
    assert "shuffles files and records" in result.checks[0].notes[-1]


def test_short_batch_that_the_queue_dropped(verify):
    difference = verify(QUEUES, QUEUES_MIGRATED.replace(", drop_remainder=True", "")).checks[0].difference
    assert (difference.kind, difference.batch) == ("end", 11)


def test_error_in_a_queue_thread_is_not_the_end_of_the_data(verify):
    broken = QUEUES.replace('row["label"]\n', 'tf.check_numerics(image[0] / 0.0, "no good")\n')
    assert_not_compared(verify(broken, QUEUES_MIGRATED), "no good")


BUILDER = """
import tensorflow as tf

def builder(input_file, seq_length, is_training):
    spec = {"ids": tf.io.FixedLenFeature([seq_length], tf.int64)}

    def input_fn(params):
        dataset = tf.data.TFRecordDataset(input_file)
        if is_training:
            dataset = dataset.repeat().shuffle(100)
        return dataset.BATCH

    return input_fn
"""
PARSE = "lambda record: tf.io.parse_single_example(record, spec)"
CONTRIB = BUILDER.replace("BATCH", f'apply(tf.contrib.data.map_and_batch({PARSE}, params["batch_size"]))')
NATIVE = BUILDER.replace("BATCH", f'map({PARSE}).batch(params["batch_size"])')


def test_builder_is_tried_with_its_switch_off_and_on(verify, tf1_python):
    result = verify(CONTRIB, NATIVE, arguments=("batch_size=32", "typo=1"), batches=20)
    assert_agrees(result, checks=2)
    assert "is_training=False, batch_size=32" in result.checks[0].name
    assert result.checks[1].compared == "the first 20 batches; both go on"
    assert result.warnings == ["--arg typo was not used by any pipeline"]


def test_ignored_drop_remainder_is_caught_though_training_data_never_ends(verify):
    ignoring = NATIVE.replace("is_training):", "is_training, drop_remainder):")
    result = verify(ignoring.replace('size"])', 'size"], drop_remainder)'), ignoring)
    assert [check.outcome for check in result.checks] == [Outcome.AGREED, Outcome.AGREED, Outcome.DIFFERENT]


def test_contrib_needs_the_real_baseline(verify):
    result = verify(CONTRIB, NATIVE, tf1_python=None, arguments=("is_training=False",))
    assert_not_compared(result, "needs real TF 1.15")


AUGMENT = """
import tensorflow as tf

def decode(row):
    image = tf.image.decode_jpeg(row["photo"], channels=3)
    image = tf.image.random_flip_left_right(tf.image.random_crop(image, [20, 20, 3]))
    return tf.image.random_brightness(tf.cast(image, tf.float32), 30.0)

def load(path):
    spec = {"photo": tf.io.FixedLenFeature([], tf.string)}
    rows = tf.data.TFRecordDataset(path).map(lambda r: tf.io.parse_single_example(r, spec))
    return rows.map(decode).batch(4)
"""


def test_random_augmentation_agrees(verify):
    source = AUGMENT.replace(
        "    return tf.image.random_b",
        "    box = tf.image.sample_distorted_bounding_box([20, 20, 3], [[[0.0, 0, 1, 1]]])[2]\n"
        "    return box, tf.image.random_b",
    )
    result = verify(source, source)
    assert_agrees(result)
    assert "draws random numbers" in result.checks[0].notes[-1]


@pytest.mark.parametrize(
    ("right", "wrong"), [("30.0", "31.0"), ("random_flip_left_right", "flip_left_right")]
)
def test_changed_augmentation_is_caught(verify, right, wrong):
    assert verify(AUGMENT, AUGMENT.replace(right, wrong)).checks[0].difference.kind == "value"


@pytest.mark.parametrize(
    ("parse", "data"),
    [
        pytest.param(
            """
            row = single({"h": Fixed([], tf.int64), "w": Fixed([], tf.int64), "raw": Fixed([], tf.string)})
            return tf.reshape(tf.io.decode_raw(row["raw"], tf.int32), [row["h"], row["w"], 2])
            """,
            "generated",
            id="shape in features",
        ),
        pytest.param(
            """
            row = single({key: tf.io.VarLenFeature(tf.float32) for key in ("x", "y", "boxes")})
            return tf.stack([row["x"].values, row["y"].values]), tf.reshape(row["boxes"].values, [-1, 4])
            """,
            "generated with uneven lengths, empty lists",
            id="lists of one length",
        ),
        pytest.param(
            """
            return tf.io.parse_single_sequence_example(record, {"who": Fixed([], tf.string)}, {
                "frames": tf.io.FixedLenSequenceFeature([2], tf.float32),
                "tags": tf.io.VarLenFeature(tf.string)
            })[:2]
            """,
            "missing features",
            id="sequences and sparse tensors",
        ),
        pytest.param(
            """
            row = single({key: Fixed([], tf.string) for key in ("image", "number", "tensor")})
            image = tf.reshape(tf.image.decode_image(row["image"]), [5, 7, 1])
            return image, tf.strings.to_number(row["number"]), tf.io.parse_tensor(row["tensor"], tf.int32)
            """,
            "generated",
            id="encoded strings",
        ),
        pytest.param(
            """
            return tf.image.decode_png(tf.io.read_file(single({"path": Fixed([], tf.string)})["path"]))
            """,
            "generated",
            id="path of an image",
        ),
    ],
)
def test_generated_data_suits_the_parser(verify, parse, data):
    source = f"""
        import tensorflow as tf
        Fixed = tf.io.FixedLenFeature

        def parse(record):
            single = lambda spec: tf.io.parse_single_example(record, spec){parse}
        def load():
            return tf.data.TFRecordDataset("data/train.tfrecord").map(parse)
        """.replace("    \n        def load", "\n        def load")
    result = verify(source, source)
    assert_agrees(result)
    assert data in result.checks[0].notes[0]


def test_method_of_a_package_with_flags_and_a_pattern(verify):
    source = """
        import os
        import tensorflow as tf
        from absl import flags
        from .names import COLUMNS
        flags.DEFINE_string("data_dir", "/no/such/folder", "")

        class Loader:
            def __init__(self, split):
                self.pattern = os.path.join(flags.FLAGS.data_dir, split + "-*")

            def rows(self, config):
                lines = tf.data.TextLineDataset(tf.io.gfile.glob(self.pattern))
                return lines.batch(config.batch_size).map(lambda line: tf.io.decode_csv(line, COLUMNS))
        """
    files = {"app/__init__.py": "", "app/names.py": "COLUMNS = [[0.5], [''], [1]]", "app/data.py": source}
    result = verify(files, files, pipelines=("app.data:Loader.rows",), arguments=("split=dev",))
    assert_agrees(result)
    assert result.checks[0].name == "app/data.py:Loader.rows(split='dev', data_dir='{folder}', batch_size=4)"


def test_arrays_come_from_the_module_that_passes_them(verify):
    source = """
        import numpy as np
        import tensorflow as tf
        POINTS = np.arange(10.0)

        def load(points):
            return tf.data.Dataset.from_tensor_slices(points).shuffle(10).batch(4)

        dataset = load(POINTS)
        """
    result = verify(source, source)
    assert_agrees(result)
    assert result.checks[0].name == "inputs.py:load(points='{global POINTS}')"


def test_given_data_is_used(verify, tmp_path):
    records = [encode_example(Example({"id": Feature("int64", (number,))})) for number in (700, 701, 702)]
    write_records(tmp_path / "ids.tfrecord", records)
    skipping = DATASET.replace(".batch", ".filter(lambda n: n != 701).batch").replace("(5)", "(2)")
    difference = verify(DATASET.replace("(5)", "(2)"), skipping, data=(f"{tmp_path}/*",)).checks[0].difference
    assert (difference.index, difference.original, difference.migrated) == ((1,), "701", "702")
    assert "seems to be skipped" in difference.hint


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("load(path)", "load(path, tokenizer)", "--arg tokenizer=VALUE"),
        ("batch(5)", "take(0)", "yields no batch"),
        ("batch(5)", "map(lambda n: tf.timestamp() - int(__import__('time').time()))", "differs from itself"),
        ("def parse", "import absent\ndef parse", "No module named 'absent' (at inputs.py:3)"),
        ("def parse", "print 'old'\ndef parse", "SyntaxError"),
        ("def parse", "import os; os._exit(0)\ndef parse", "ends the process"),
        ("def parse", "import time; time.sleep(60)\ndef parse", "did not finish in 1 s"),
    ],
)
def test_what_cannot_be_compared_never_passes(verify, right, wrong, reason):
    timeout = 1 if "sleep" in wrong else 120
    assert_not_compared(verify(DATASET.replace(right, wrong), DATASET, timeout=timeout), reason)


def test_project_without_pipelines_does_not_pass(verify):
    result = verify({"inputs.py": IDS, "train.ipynb": "{}"}, IDS)
    assert result.not_run == ["train.ipynb"]
    assert (result.checks, result.outcome, result.exit_status) == ([], Outcome.NOT_COMPARED, 1)
