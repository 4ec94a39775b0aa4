"""from_tensor_slices on lists, and pad_sequences."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.repairs.repairing import elements_of, names_after, repaired

SLICES = "tf.data.Dataset.from_tensor_slices"


@pytest.mark.parametrize(
    "code",
    [
        f"ds = {SLICES}([[1, 2], [3]]).padded_batch(2)",
        f"rows = [[1, 2], [3]]\nds = {SLICES}((rows, [0, 1])).shuffle(1).map(lambda a, b: a).padded_batch(2)",
        f"data = {{'a': [[1, 2], [3]], 'b': [0, 1]}}\nlen(data)\nds = {SLICES}(data).padded_batch(2)",
        f"ds = {SLICES}([np.array([1, 2]), np.array([3])]).padded_batch(2)",
        f"ds = {SLICES}([[int(w) for w in s.split()] for s in ['1 2', '3']]).padded_batch(2)",
        f"text = eval(\"['1 2', '3']\")\n"
        f"rows = [[int(w) for w in s.split()] for s in text]\nds = {SLICES}(rows).padded_batch(2)",
        f"rows = np.array([[1, 2], [3]])\nds = {SLICES}(rows).padded_batch(2)",
        f"ds = {SLICES}(np.array([[1, 2], [3]], dtype=object)).padded_batch(2)",
        f"r = []\nfor n in (1, 0):\n  r.append([1, 2] if n else [3])\nds = {SLICES}(r).padded_batch(2)",
        f"def load(rows):\n  return {SLICES}(rows).padded_batch(2)\nds = load([[1, 2], [3]])",
    ],
)
def test_uneven_rows_are_sliced_from_a_ragged_tensor(code):
    outcome = repaired(code)
    assert outcome.told == [("uneven-slices", "repaired")]
    assert "[[1, 2], [3, 0]]" in str(outcome.elements)
    with pytest.raises(ValueError):
        elements_of(outcome.before["main.py"])


def test_uneven_rows_that_are_batched_are_padded_too():
    outcome = repaired(f"ds = {SLICES}([[[1, 1], [2, 2]], [[3, 3]]]).batch(2)")
    assert sorted(outcome.told) == [("uneven-batch", "review"), ("uneven-slices", "repaired")]
    assert outcome.elements == [[[[1, 1], [2, 2]], [[3, 3], [0, 0]]]]


def test_uneven_arrays_keep_their_dtype():
    outcome = repaired(f"ds = {SLICES}([np.full(2, 0.1), np.full(1, 0.1)])")
    assert outcome.elements == [[0.1, 0.1], [0.1]]


def test_a_list_of_arrays_becomes_one_in_a_graph():
    code = f"ds = {SLICES}(([np.zeros(2) for _ in range(3)], [1, 2, 3]))"
    outcome = repaired(code, "tf1")
    assert outcome.told == [("array-list", "repaired")]
    with tf.Graph().as_default():
        assert names_after(outcome.after["main.py"])["ds"].element_spec[0].shape == [2]
        with pytest.raises(ValueError):
            names_after(outcome.before["main.py"])
    assert not repaired(code).changed


@pytest.mark.parametrize(
    "code",
    [
        f"ds = {SLICES}([[1, 2], [3, 4]]).padded_batch(2)",
        f"ds = {SLICES}(([1, 2], [[3], [4]]))",
        f"rows = [[1, 2], [3]]\nrows[1].append(0)\nds = {SLICES}(rows)",
        f"rows = [[1, 2], [3]]\nfor row in rows:\n  row += [0] * (2 - len(row))\nds = {SLICES}(rows)",
        f"rows = [[1, 2], [3]]\nfor r in rows:\n  while len(r) < 2:\n    r.append(0)\nds = {SLICES}(rows)",
        f"rows = [[1, 2], [3, 4]]\nds = {SLICES}(rows)\nrows[0].append(5)",
        f"rows = [[1, 2], [3]]\nrows.pop()\nds = {SLICES}(rows)",
        f"ds = {SLICES}(pad_sequences([[1, 2], [3]]))",
        f"ds = {SLICES}([s.split(',') for s in eval('[\"a,b\"]')]).padded_batch(2)",
        "ds = ids.map(lambda x: tf.numpy_function(lambda v: pad_sequences([v], 2)[0], [x], tf.int32))",
        f"rows = [x.numpy() for x in ids]\nprint(len(rows))\nds = {SLICES}(pad_sequences(rows, 2))",
    ],
)
def test_near_misses_work_and_are_left_alone(code):
    outcome = repaired(code, "tf1")
    assert (outcome.told, outcome.changed) == ([], False)
    assert outcome.elements


SIDES = [f"padding={a!r}, truncating={b!r}" for a, b in itertools.product(["pre", "post"], repeat=2)]
OTHERS = ["", "value=-1.0", "dtype='float32', value=0.5", "dtype=np.int64, value=len('abc')", "value=1.5"]


@pytest.mark.parametrize("arguments", [*SIDES, *OTHERS])
def test_pad_sequences_in_a_map_does_what_keras_does(arguments):
    call = f"pad_sequences({{}}, 1 + 1, {arguments})"
    outcome = repaired(f"ds = ids.map(lambda x: {call.format('[x]')}[0])")
    expected = eval(call.format([[1, 2], [3], [4, 5, 6]]), {"np": np, **vars(tf.keras.utils)})
    assert outcome.told == [("pad-sequences", "repaired")]
    assert outcome.elements == expected.tolist()
    assert names_after(outcome.after["main.py"])["ds"].element_spec.dtype == expected.dtype


@pytest.mark.parametrize(
    ("code", "first"),
    [
        ("ids.map(lambda x: pad_sequences([x], 3))", [[0, 1, 2]]),
        ("parsed.map(lambda f: tf.keras.utils.pad_sequences([f['ids']], maxlen=3)[0])", [0, 1, 2]),
        ("ids.padded_batch(2).map(lambda x: pad_sequences(x, 3, padding='post'))", [[1, 2, 0], [3, 0, 0]]),
    ],
)
def test_other_forms_of_pad_sequences(code, first):
    assert repaired(f"ds = {code}").elements[0] == first


def test_pad_sequences_without_a_length_is_reported():
    outcome = repaired("ds = ids.map(lambda x: pad_sequences([x])[0])")
    assert (outcome.told, outcome.changed) == ([("pad-sequences", "blocked")], False)


@pytest.mark.parametrize(
    "rows",
    [
        "rows = [x.numpy() for x in ids]",
        "rows = list(ids.as_numpy_iterator())",
        "rows = []\nfor x in ids:\n  rows.append(x.numpy().tolist())  # every one",
    ],
)
def test_a_drained_dataset_streams_the_same_elements(rows):
    outcome = repaired(
        f"{rows}\npadded = pad_sequences(rows, 2, padding='post')\nds = {SLICES}(padded).batch(2)"
    )
    assert outcome.told == [("drained-dataset", "repaired")]
    assert "rows" not in outcome.text and outcome.text.count("#") == outcome.before["main.py"].count("#")
    before, after = (names_after(files["main.py"])["ds"] for files in (outcome.before, outcome.after))
    assert before.element_spec == after.element_spec
    assert outcome.elements == elements_of(outcome.before["main.py"])


@pytest.mark.parametrize(
    "code",
    [
        f"ds = {SLICES}(pad_sequences([x.numpy() for x in ids]))",
        f"mixed = ids.shuffle(9)\nds = {SLICES}(pad_sequences(list(mixed), 2))",
        f"ds = {SLICES}(pad_sequences(list(ids), 2))\nprint(len(ds))",
        f"rows = list(ids)\nids = None\nds = {SLICES}(pad_sequences(rows, 2))",
    ],
)
def test_a_drained_dataset_that_would_differ_is_reported(code):
    outcome = repaired(code)
    assert (outcome.told, outcome.changed) == ([("drained-dataset", "review")], False)
