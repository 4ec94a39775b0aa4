"""Knowledge from other files and callers, and the faults that are only reported."""

import pytest

from tests.migrating import migrate_source
from tests.repairs.callers import LOADING, OWN_CALL, caller
from tests.repairs.repairing import repair_files, repaired

PARSING = """
import tensorflow as tf
def parse(record):
    spec = {}
    for name in ('a', 'b'):
        spec[name] = tf.VarLenFeature(tf.int64)
    features = tf.parse_single_example(record, spec)
    return features['a'], features['b']
"""


def test_a_parse_function_in_another_file_is_repaired_there():
    main = (
        "import tensorflow as tf\nfrom parsing import parse\nclass Input:\n  def make(self, path):\n"
        "    return tf.data.TFRecordDataset(path).map(parse).padded_batch(2, ([None], [None]))\n"
    )
    outcome = repair_files({"parsing.py": PARSING, "main.py": main})
    assert outcome.after["main.py"] == main
    assert outcome.after["parsing.py"].count("sparse.to_dense(") == 2


def test_callers_supply_the_element():
    assert not repair_files({"loading.py": LOADING}).findings
    outcome = repair_files({"loading.py": LOADING, "a.py": caller("float32"), "b.py": caller("float32")})
    assert "[None], -1.0)" in outcome.after["loading.py"]


@pytest.mark.parametrize(
    "other", [caller("int32"), caller("int64"), "import loading\nloading.load(eval(''), 2)"]
)
def test_nothing_changes_if_callers_disagree(other):
    outcome = repair_files({"loading.py": LOADING, "a.py": caller("float32"), "b.py": other})
    assert (outcome.told, outcome.changed) == ([("padding-values", "review")], False)


@pytest.mark.parametrize(("sizes", "changed"), [((1,), False), ((1, 32), True), ((), True)])
def test_only_callers_with_real_batches_need_padding(sizes, changed):
    calls = "".join(f"load({size})\n" for size in sizes)
    assert repaired(f"def load(size):\n  return ids.batch(size)\n{calls}", "tf1").changed == changed


def test_equality_in_a_tf1_filter():
    code = "def keep(f):\n  return f['label'] != 1\nds = named.filter(lambda f: keep(f))"
    [finding] = repaired(code, "tf1").findings
    assert "always True" in finding.message and "'label': int64[]" in finding.message
    assert not repaired(code).findings
    assert not repaired("mode = 'a'\nds = ids.filter(lambda x: mode == 'a')", "tf1").findings


def test_an_assign_of_another_shape_names_both():
    start = "import tensorflow as tf\nv = tf.Variable(tf.zeros([2, 3]))\ntf.Session()\n"

    def findings(code):
        return repair_files({"main.py": start + code}).findings

    for code in ("tf.assign(v, tf.ones([4, 3]))", "v.assign(tf.concat([v, v], 0))"):
        [finding] = findings(code)
        assert "[4, 3]" in finding.message and "[2, 3]" in finding.message and finding.cause.line == 2
    assert not findings("tf.assign(v, tf.ones([4, 3]), validate_shape=False)")
    assert not findings("tf.assign(v, tf.placeholder(tf.float32, [None, 3]))")


def test_only_a_lookup_layer_has_its_vocab_size_renamed():
    code = (
        "import keras, other\nprint(keras.layers.StringLookup().vocab_size(), other.Vocab().vocab_size())\n"
    )
    assert repair_files({"main.py": code}).after["main.py"] == code.replace("vocab_", "vocabulary_", 1)


def test_a_repair_in_tf2_code_leaves_nothing_to_do(tmp_path):
    source = """
        import tensorflow as tf
        from tensorflow.keras.utils import pad_sequences

        rows = tf.data.Dataset.range(3).map(lambda n: pad_sequences([tf.range(n)], 2, 'int64')[0])
    """
    text, result = migrate_source(tmp_path, source)
    assert "lambda n: tf.pad(tf.range(n), [[2, 0]])[-2:])" in text and "pad_sequences" not in text
    assert result.exit_status == 0


def test_an_importer_counts_even_where_the_module_calls_the_function_itself():
    own = OWN_CALL + "tf.data.Dataset.range(1).padded_batch(1)"
    outcome = repair_files({"loading.py": LOADING + own, "b.py": caller("int32")})
    assert (outcome.told, outcome.changed) == ([("padding-values", "review")], False)
