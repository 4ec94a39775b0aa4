"""Each way of getting a migration wrong is caught and located, whether the pipeline shuffles or not."""

import pytest

from tf1migrate.verify.outcome import Outcome

ORIGINAL = """
import tensorflow as tf

def parse(record):
    row = tf.parse_single_example(record, {
        "words": tf.VarLenFeature(tf.int64),
        "tags": tf.VarLenFeature(tf.int64),
        "weight": tf.FixedLenFeature([], tf.float32, default_value=1.0),
        "raw": tf.FixedLenFeature([], tf.string),
    })
    image = tf.reshape(tf.decode_raw(row["raw"], tf.uint8), [2, 3, 1])
    words, tags = tf.sparse_tensor_to_dense(row["words"]), tf.sparse_tensor_to_dense(row["tags"])
    return tf.to_int32(words), tf.to_int32(tags), row["weight"], tf.image.resize_images(image, [4, 4])

def batches(path, batch_size):
    dataset = tf.data.TFRecordDataset(path).map(parse, num_parallel_calls=4)
    SHUFFLE
    dataset = dataset.padded_batch(batch_size, ([None], [None], [], [4, 4, 1]), (0, -1, 0.0, 0.0))
    return dataset.repeat(3).make_one_shot_iterator().get_next()
"""
MIGRATED = """
import tensorflow as tf

def parse(record):
    row = tf.io.parse_single_example(record, {
        "words": tf.io.VarLenFeature(tf.int64),
        "tags": tf.io.VarLenFeature(tf.int64),
        "weight": tf.io.FixedLenFeature([], tf.float32, default_value=1.0),
        "raw": tf.io.FixedLenFeature([], tf.string),
    })
    image = tf.reshape(tf.io.decode_raw(row["raw"], tf.uint8), [2, 3, 1])
    words, tags = tf.sparse.to_dense(row["words"]), tf.sparse.to_dense(row["tags"])
    image = tf.raw_ops.ResizeBilinear(images=image[None], size=[4, 4])[0]
    return tf.cast(words, tf.int32), tf.cast(tags, tf.int32), row["weight"], image

def batches(path, batch_size):
    dataset = tf.data.TFRecordDataset(path).map(parse, num_parallel_calls=4, deterministic=False)
    SHUFFLE
    dataset = dataset.padded_batch(batch_size, padding_values=(0, -1, 0.0, 0.0))
    return dataset.repeat(3)
"""
SHUFFLE = "dataset = dataset.shuffle(50)"
# There are 23 records in the two generated files; this function reads the 13 of the first.
MUTATIONS = {
    "wrong pad value": (
        "(0, -1, 0.0",
        "(0, 0, 0.0",
        {"kind": "value", "batch": 0, "component": "[1]", "original": "-1"},
    ),
    "dropped last batch": ("padding_values=", "drop_remainder=True, padding_values=", {"batch": 2}),
    "changed dtype": (
        "return dataset.repeat(3)",
        "return dataset.repeat(3).map(lambda w, t, x, i: (w, tf.cast(t, tf.int64), x, i))",
        {"kind": "dtype", "batch": 0, "component": "[1]", "original": "int32", "migrated": "int64"},
    ),
    "swapped components": (
        "return dataset.repeat(3)",
        "return dataset.repeat(3).map(lambda w, t, x, i: (t, w, x, i))",
        {"batch": 0, "component": "[0]", "hint": "components [0] and [1] are swapped"},
    ),
    "skipped element": (
        "TFRecordDataset(path)",
        "TFRecordDataset(path).enumerate().filter(lambda n, r: n != 6).map(lambda n, r: r)",
        {"batch": 1, "component": "[0]"},
    ),
    "lost epoch": ("repeat(3)", "repeat(2)", {"kind": "end", "batch": 6, "migrated": "the end of the data"}),
    "extra epoch": ("repeat(3)", "repeat()", {"kind": "end", "batch": 9, "original": "the end of the data"}),
    "resize grid": (
        "tf.raw_ops.ResizeBilinear(images=image[None], size=[4, 4])[0]",
        "tf.image.resize(image, [4, 4])",
        {"kind": "value", "batch": 0, "component": "[3]", "index": (0, 0, 1, 0)},
    ),
    "changed default": ("default_value=1.0", "default_value=0.0", {"component": "[2]", "original": "1.0"}),
}


@pytest.fixture(scope="module")
def compare(verify, tmp_path_factory):
    """Check a migration against the plain or the shuffled original, each of which is recorded once."""
    recorded = {}

    def check(migrated, shuffle):
        original, migrated = (source.replace("SHUFFLE", shuffle) for source in (ORIGINAL, migrated))
        if shuffle not in recorded:
            recorded[shuffle] = tmp_path_factory.mktemp("golden") / "golden.json.gz"
            right = MIGRATED.replace("SHUFFLE", shuffle)
            result = verify(original, right, record=recorded[shuffle], arguments=("batch_size=5",))
            assert [check.compared for check in result.checks] == ["9 batches, to the end of the data"]
        result = verify(original, migrated, golden=recorded[shuffle])
        assert (result.outcome, result.exit_status) == (Outcome.DIFFERENT, 1)
        return result.checks[0].difference

    return check


@pytest.mark.parametrize("shuffle", ["", SHUFFLE], ids=["in order", "shuffled"])
@pytest.mark.parametrize("name", MUTATIONS)
def test_mutation_is_located(compare, name, shuffle):
    right, wrong, expected = MUTATIONS[name]
    assert right in MIGRATED
    difference = compare(MIGRATED.replace(right, wrong), shuffle)
    assert {field: getattr(difference, field) for field in expected} == expected


@pytest.mark.parametrize(
    ("shuffle", "ending", "described"),
    [
        ("", "", "shuffles nothing"),
        ("", ".shuffle(50)", "shuffles batches"),
        ("dataset = dataset.shuffle(5)", "", "shuffles records in a buffer of 5"),
    ],
)
def test_weakened_shuffle_is_caught(compare, shuffle, ending, described):
    difference = compare(
        MIGRATED.replace("SHUFFLE", shuffle).replace("repeat(3)", f"repeat(3){ending}"), SHUFFLE
    )
    assert (difference.kind, difference.migrated) == ("shuffle", described)


def test_added_shuffle_is_caught(compare):
    assert compare(MIGRATED.replace("SHUFFLE", SHUFFLE), "").original == "shuffles nothing"


def test_failure_of_the_migrated_code_is_a_difference(compare):
    difference = compare(MIGRATED.replace("tf.io.decode_raw", "tf.decode_raw"), "")
    assert difference.kind == "error"
    assert "no attribute 'decode_raw'" in difference.migrated
