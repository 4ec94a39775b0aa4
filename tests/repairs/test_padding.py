"""The arguments of padded_batch, sparse components, and batch over lengths that vary."""

import pytest
import tensorflow as tf

from tests.repairs.repairing import elements_of, repaired

FAILURES = (TypeError, ValueError, tf.errors.OpError)
IDS = [[1, 2], [3, -1]]


def first_batch(code, *told, **options):
    """The first batch of a program that fails until it is repaired."""
    outcome = repaired(code, **options)
    assert sorted(outcome.told) == sorted(told)
    with pytest.raises(FAILURES):
        elements_of(outcome.before["main.py"])
    return outcome.elements[0]


@pytest.mark.parametrize(
    "code",
    [
        "ds = pairs.padded_batch(2, padding_values=-1)",
        "ds = pairs.padded_batch(2, None, (-1, -1))",
        "ds = pairs.padded_batch(2, None, (-1,) * 2)",
        "ds = pairs.padded_batch(2, None, len(eval('[]')) - 1)",
        "ds = pairs.padded_batch(2, padding_values=[-1.0, tf.constant(-1)])",
        "PAD = -1\nds = pairs.padded_batch(2, padding_values=(PAD, PAD))",
        "PAD = -1.0\nds = pairs.padded_batch(2, padding_values=PAD)",
        "pad = tf.constant(-1)\nds = pairs.padded_batch(2, padding_values=pad)",
        "pads = (-1, -1)\nds = pairs.padded_batch(2, padding_values=pads)",
        "pads = [-1, -1.0]\nprint(pads)\nds = pairs.padded_batch(2, padding_values=pads)",
        "ds = pairs.padded_batch(2, padding_values=(np.int32(-1), np.float64(-1)))",
        "def load(data, pad):\n  return data.padded_batch(2, padding_values=pad)\nds = load(pairs, -1)",
        "ds = pairs.apply(tf.data.experimental.bucket_by_sequence_length("
        "lambda a, b: tf.size(a), [9], [2, 2], padding_values=-1))",
    ],
)
def test_pad_values_get_the_structure_and_dtypes(code):
    assert first_batch(code, ("padding-values", "repaired")) == (IDS, IDS)


@pytest.mark.parametrize("shapes", ["[[None], [None]]", "[None]", "(None, None)", "tf.TensorShape([None])"])
def test_shapes_get_the_structure(shapes):
    batch = first_batch(f"ds = pairs.padded_batch(2, {shapes})", ("padded-shapes", "repaired"))
    assert batch[0] == [[1, 2], [3, 0]]


def test_one_tensor_takes_no_tuple():
    told = ("padded-shapes", "repaired"), ("padding-values", "repaired")
    assert first_batch("ds = ids.padded_batch(2, ([None],), (-1,))", *told) == IDS


def test_a_number_for_text_is_a_choice_to_review():
    batch = first_batch("ds = named.padded_batch(2, padding_values=7)", ("padding-values", "review"))
    assert batch == {"words": [[b"w", b"w"], [b"w", b""]], "label": [0, 1], "weights": [[1, 2], [3, 7]]}


def test_the_size_of_a_vocabulary_as_a_pad_value():
    code = """
        lookup = tf.keras.layers.StringLookup(vocabulary=['w'])
        ds = named.map(lambda f: lookup(f['words'])).padded_batch(2, padding_values=lookup.vocab_size())
    """
    outcome = repaired(code)
    assert sorted(outcome.told) == [("padding-values", "repaired"), ("vocabulary-size", "repaired")]
    assert outcome.elements[0] == [[1, 1], [1, 2]]


def test_unknown_dtypes_are_left_to_the_running_program():
    code = "both = pairs.map(lambda a, b: (a, eval('b')))\nds = both.padded_batch(2, padding_values=-1)"
    assert first_batch(code, ("padding-values", "repaired")) == (IDS, IDS)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("pairs.padded_batch(2, padding_values=(0,))", "it has 1 where element has 2"),
        ("pairs.padded_batch(2, padding_values=(0.5, 0.5))", "cannot hold 0.5"),
        ("pairs.padded_batch(2, padding_values=('', 0.5))", "cannot hold ''"),
        ("named.padded_batch(2, {'words': [None], 'label': []})", "lacks the key 'weights'"),
        ("named.padded_batch(2, ([None], [], [None]))", "element is a dict"),
        ("ids.padded_batch(2, [None, None])", "has rank 1, not 2"),
        ("ids.map(lambda x: tf.pad(x, [[0, 5]])).padded_batch(2, [4])", "4 is too small"),
        ("ids.map(lambda x: tf.cast(x, tf.uint8)).padded_batch(2, padding_values=-1)", "cannot hold -1"),
    ],
)
def test_what_needs_a_guess_is_shown_beside_the_element(call, reason):
    outcome = repaired(f"ds = {call}")
    [finding] = outcome.findings
    assert not outcome.changed and finding.level.label == "blocked"
    assert reason in finding.message and "[None]" in finding.message.partition("the element")[2]
    with pytest.raises(FAILURES):
        outcome.elements  # noqa: B018


@pytest.mark.parametrize(
    "code",
    [
        "ds = pairs.padded_batch(2, ((None,), (None,)), (None, 1.5))",
        "ds = pairs.padded_batch(2, (3, 3))",
        "ds = pairs.padded_batch(2, ([-1], tf.TensorShape([3])), (np.int64(1), tf.constant(1.0)))",
        "ds = ids.padded_batch(2, (None,), tf.constant(1, tf.int64))",
        "ds = ids.map(lambda x: (tf.cast(x, tf.int32), tf.size(x))).padded_batch(2, padding_values=-1)",
        "ds = ids.padded_batch(2, padding_values=eval('np.int64(1)'))",
        "pads = [0, 0]\npads = eval('(np.int64(0), 0.0)')\nds = pairs.padded_batch(2, None, pads)",
        "ds = parsed.map(lambda f: f['ids']).batch(2)",
        "ds = ids.batch(1)",
        "ds = ids.filter(lambda x: tf.equal(tf.size(x), 2)).batch(2)",
        "ds = ids.filter(lambda x: tf.size(x) == 2).shuffle(1).batch(2)",
        "ds = ids.map(lambda x: tf.pad(x, [[0, 4 - tf.size(x)]])).batch(2)",
        "ds = ids.map(lambda x: tf.concat([x, [0, 0]], 0)[:2]).batch(2)",
        "ds = ids.map(tf.reduce_sum).batch(2)",
        "ds = ids.take(1).map(lambda x: tf.reshape(x, [2])).batch(2)",
        "def fix(x):\n  x.set_shape([2])\n  return x\nds = ids.take(1).map(fix).batch(2)",
        "ds = ids.padded_batch(3).unbatch().batch(2)",
        "ds = records.map(lambda _: tf.strings.split('a,b', ',')).batch(2)",
        "ds = tf.data.Dataset.from_tensor_slices(tf.ragged.constant([[1], [2, 3]])).batch(2)",
        "ds = ids\ntry:\n  ids.padded_batch(2, padding_values=1)\nexcept TypeError:\n  pass",
    ],
)
def test_near_misses_work_and_are_left_alone(code):
    outcome = repaired(code, pad_value="-1")
    assert (outcome.told, outcome.changed) == ([], False)
    assert outcome.elements


def test_tf1_does_not_spread_one_value():
    code = "ds = ids.map(lambda x: (tf.cast(x, tf.int32), tf.size(x))).padded_batch(2, None, -1)"
    assert "None, (-1, -1))" in repaired(code, "tf1").text


def test_arguments_of_batch_are_removed_and_others_reported():
    code = "ds = ids.padded_batch(2,  # small\n  num_parallel_calls=4, deterministic=True,\n)"
    assert first_batch(code, *[("padded-batch-argument", "repaired")] * 2) == [[1, 2], [3, 0]]
    assert "# small" in repaired(code).text
    [finding] = repaired("ds = ids.padded_batch(2, padding_value=1)").findings
    assert "write padding_values" in finding.message


PARSE = "def parse(record):\n  f = tf.io.parse_single_example(record, SPEC)\n  return {}\n"


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ("f['ids'], f['label']", "return tf.sparse.to_dense(f['ids']), f['label']"),
        ("({'a': f['ids']}, 1)", "{'a': tf.sparse.to_dense(f['ids'])}"),
        ("f", "  f['ids'] = tf.sparse.to_dense(f['ids'])\n  return f"),
        ("f, 1", "  f['ids'] = tf.sparse.to_dense(f['ids'])\n  return f, 1"),
        ("dict(f)", "features = dict(f)\n  features['ids'] = tf.sparse.to_dense(features['ids'])\n"),
    ],
)
@pytest.mark.parametrize("function", ["parse", "lambda r: parse(r)"])
def test_a_sparse_component_is_made_dense_in_the_parse_function(result, expected, function):
    code = PARSE.format(result) + f"ds = records.map({function}).prefetch(1).padded_batch(2)"
    assert "[[1, 2], [3, 0]]" in str(first_batch(code, ("sparse-padding", "repaired")))
    assert expected in repaired(code).text


@pytest.mark.parametrize(
    "other",
    [
        "other = records.map(parse).batch(2)",
        "def never_called():\n  return parse(b'')[0].values",
        "for row, _ in rows:\n  row.values",
        "rows = rows.filter(lambda row, _: tf.size(row.values) > 0)",
    ],
)
def test_a_parse_function_that_others_use_stays_sparse(other):
    code = PARSE.format("f['ids'], 1") + f"rows = records.map(parse)\n{other}\nds = rows.padded_batch(2)"
    assert first_batch(code, ("sparse-padding", "repaired")) == ([[1, 2], [3, 0]], [1, 1])
    assert "return f['ids'], 1" in repaired(code).text


def test_two_pipelines_share_one_edit():
    code = (
        PARSE.format("f['ids']")
        + "a = records.map(parse).padded_batch(1)\nds = records.map(parse).padded_batch(2)"
    )
    assert repaired(code).text.count("return tf.sparse.to_dense(f['ids'])") == 1


@pytest.mark.parametrize(
    "code",
    [
        "ds = ids.batch(2)",
        "ds = ids.apply(tf.data.experimental.map_and_batch(lambda x: x + 0, 2, num_parallel_calls=2))",
        "ds = ids.filter(lambda x: tf.size(x) > 0).batch(2, True)",
        "ds = ids.map(lambda x: x[:9] * 1).batch(2, num_parallel_calls=2)",
    ],
)
def test_batch_is_padded_in_tf1_code_and_on_request(code):
    assert first_batch(code, ("uneven-batch", "review"), dialect="tf1") == [[1, 2], [3, 0]]
    assert first_batch(code, ("uneven-batch", "repaired"), pad_value="-1") == IDS
    outcome = repaired(code)
    assert (outcome.told, outcome.changed) == ([("uneven-batch", "review")], False)


@pytest.mark.parametrize(
    ("value", "word", "weight"), [("-1", b"", -1), ("<pad>", b"<pad>", 0), ("'\"\\", b"'\"\\", 0)]
)
def test_a_pad_value_goes_to_the_components_that_can_hold_it(value, word, weight):
    batch = first_batch("ds = named.batch(2)", ("uneven-batch", "review"), pad_value=value)
    assert (batch["words"][1][1], batch["weights"][1][1]) == (word, weight)


def test_batch_stays_where_another_component_cannot_be_padded():
    outcome = repaired("ds = parsed.batch(2)", "tf1")
    assert (outcome.told, outcome.changed) == ([("uneven-batch", "review")], False)
