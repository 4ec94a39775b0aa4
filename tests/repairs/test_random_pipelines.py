"""Seeded random pipelines: what is inferred agrees with TensorFlow, or is unknown."""

import random

import pytest
import tensorflow as tf

from tests.repairs.repairing import START, elements_of, names_after, repaired
from tests.repairs.tracing import values_of
from tf1migrate.analysis.shapes import Encoding, Spec, Varying, spec_of

DTYPES = ["int32", "int64", "float32", "float64", "uint8"]
SOURCES = [
    *("f['label']", "f['weights']", "f['words']", "f['ids']", "f['ids'].values", "f['ids'].indices"),
    *("tf.sparse.to_dense(f['ids'])", "tf.strings.split(tf.strings.reduce_join(f['words'], separator=' '))"),
    *("tf.strings.split(f['words'])", "tf.compat.v1.string_split(['a b'])", "tf.strings.bytes_split('abc')"),
    *("tf.constant([[1, 2.5]])", "tf.constant(np.arange(6).reshape(2, 3))", "tf.zeros([2, 3, 1], tf.{d})"),
    *("tf.range(f['label'])", "tf.range(1, 7, 2)", "tf.fill([2], 'a')", "tf.random.normal([4])"),
    *(
        "tf.constant(2**40)",
        "tf.io.decode_raw('abcdefgh', tf.{d})",
        "tf.io.decode_csv('1,a', [[0], ['']])[1]",
    ),
    *("tf.io.decode_png(tf.io.encode_png(tf.zeros([2, 2, 3], tf.uint8)), 3)", "table.lookup(f['words'])"),
]
STEPS = [
    *("tf.cast({x}, tf.{d})", "({x} + 1)", "({x} * {x})", "({x} / 2)", "(2 - {x})", "({x} > 1)", "-{x}"),
    *(
        "{x}[1:]",
        "{x}[:2]",
        "{x}[-2:]",
        "{x}[::-1]",
        "{x}[0]",
        "{x}[..., None]",
        "{x}[tf.newaxis]",
        "{x}[:, :1]",
    ),
    *(
        "tf.expand_dims({x}, {a})",
        "tf.squeeze({x}, {a})",
        "tf.reshape({x}, [-1])",
        "tf.reshape({x}, [-1, 1])",
    ),
    *(
        "tf.stack([{x}, {x}], {a})",
        "tf.concat([{x}, {x}], {a})",
        "tf.concat([[1], {x}], 0)",
        "tf.transpose({x})",
    ),
    *(
        "tf.pad({x}, [[1, 2]])",
        "tf.tile({x}, [2])",
        "tf.gather({x}, [0, 0])",
        "tf.identity({x})",
        "tf.abs({x})",
    ),
    *(
        "tf.reduce_sum({x})",
        "tf.reduce_max({x}, {a})",
        "tf.reduce_min({x}, {a}, True)",
        "tf.argmax({x}, {a})",
    ),
    *("tf.size({x})", "tf.shape({x}, tf.int64)", "tf.one_hot({x}, 3)", "tf.zeros_like({x})", "tf.exp({x})"),
    *("tf.where({x} > 0, {x}, 0)", "tf.where({x} > 0)", "tf.sparse.to_dense({x})", "tf.strings.length({x})"),
    *("tf.strings.as_string({x})", "tf.strings.to_hash_bucket_fast({x}, 5)", "tf.image.resize({x}, [3, 4])"),
    *("tf.unstack({x})[0]", "tf.split({x}, 1)[0]", "tf.sequence_mask({x}, 2)", "tf.maximum({x}, 1)"),
    *(
        "tf.cond(f['label'] > 0, lambda: {x}, lambda: {x}[1:])",
        "tf.numpy_function(np.copy, [{x}], {x}.dtype)",
    ),
    *("tf.boolean_mask({x}, {x} > 1)", "tf.ensure_shape({x}, [None])", "tf.sort({x})", "tf.math.cumsum({x})"),
]
ENDINGS = [
    *("", "", ".shuffle(2)", ".batch(1)", ".batch(1, True)", ".padded_batch(3)", ".batch(1).unbatch()"),
    *(".map(lambda *parts: parts[-1])", ".enumerate()", ".filter(lambda *_: True)", ".ragged_batch(1)"),
]
TABLE = "table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(['w'], [1.5]), 0.0)\n"


@pytest.fixture(scope="module")
def samples():
    """The first record's features, on which a step can be tried before it is used."""
    names = names_after(START + TABLE)
    return [names | {"f": features} for features in names["parsed"]]


def tensor_code(rng, samples):
    code = rng.choice(SOURCES).format(d=rng.choice(DTYPES))
    for _ in range(rng.randrange(7)):
        longer = rng.choice(STEPS).format(x=code, d=rng.choice(DTYPES), a=rng.choice([0, 1, -1]))
        try:
            for names in samples:
                eval(longer, names)
        except Exception:
            continue
        code = longer if len(longer) < 300 else code
    return code


def structure_code(rng, leaf, depth=0):
    if depth == 2 or rng.random() < 0.3 + 0.4 * depth:
        return leaf()
    parts = [structure_code(rng, leaf, depth + 1) for _ in range(rng.randint(1, 4))]
    if rng.random() < 0.5:
        return f"({', '.join(parts)},)"
    return f"{{{', '.join(f'{key!r}: {part}' for key, part in zip('dcba', parts, strict=False))}}}"


def compare(inferred, real, value):
    """The number of dtypes and ranks that were known."""
    if inferred is None:
        return 0
    if not isinstance(inferred, Spec):
        assert type(inferred) is type(real) and len(inferred) == len(real)
        keys = inferred if isinstance(inferred, dict) else range(len(real))
        return sum(compare(inferred[key], real[key], value[key]) for key in keys)
    encodings = {tf.SparseTensor: Encoding.SPARSE, tf.RaggedTensor: Encoding.RAGGED}
    assert encodings.get(type(value), Encoding.DENSE) in inferred.encoding
    assert inferred.dtype in (None, real.dtype.name)
    if inferred.shape is not None:
        assert inferred.rank == real.shape.rank
        for dim, static, actual in zip(inferred.shape, real.shape, value.shape, strict=True):
            if isinstance(dim, Varying):
                assert actual is None or actual >= dim.least
            else:
                assert dim is None or static in (dim, None) and actual in (dim, None)
    return (inferred.dtype is not None) + (inferred.shape is not None)


@pytest.mark.parametrize("seed", range(4))
def test_inferred_specs_agree_with_element_spec(seed, samples):
    rng = random.Random(seed)
    known = possible = 0
    for _ in range(30):
        element = structure_code(rng, lambda: tensor_code(rng, samples))
        line = f"ds = parsed.map(lambda f: {element}){rng.choice(ENDINGS)}\n"
        try:
            exec(line, names := dict(samples[0]))
            values = list(names["ds"])
        except (TypeError, ValueError, tf.errors.OpError):
            continue  # such as padding a sparse tensor
        inferred = spec_of(
            values_of(f"# tf1migrate: dialect=tf2\n{START}{TABLE}{line}")["ds"].facts["element"]
        )
        print(line)
        known += min(compare(inferred, names["ds"].element_spec, value) for value in values)
        possible += 2 * len(tf.nest.flatten(names["ds"].element_spec))
    assert known > 0.5 * possible > 20


@pytest.mark.parametrize("seed", range(12))
def test_any_structure_is_padded_with_one_number_and_a_sound_call_is_left_alone(seed):
    rng = random.Random(seed)
    leaves = ["f['ids']", "f['weights']", *(f"tf.cast(f['ids'].values, tf.{d})" for d in DTYPES)]
    element = structure_code(rng, lambda: rng.choice(leaves))
    outcome = repaired(f"ds = parsed.map(lambda f: {element}).padded_batch(2, [None], 7)")
    batch = next(iter(names_after(outcome.after["main.py"])["ds"]))
    assert all(part.numpy().tolist() == [[1, 2], [3, 7]] for part in tf.nest.flatten(batch))
    assert not repaired(outcome.text.removeprefix(f"# tf1migrate: dialect=tf2\n{START}")).findings
    assert elements_of(outcome.text) == outcome.elements
