"""The catalogue, held against the installed TensorFlow 2."""

import ast
import importlib
import inspect
from functools import reduce

import pytest

from tf1migrate.catalog.advice import advice
from tf1migrate.catalog.symbols import Kind, Needs, bind, is_new, longest, lookup, spellings

PUBLIC = [name for name in spellings() if not name.startswith(("python", "core", "contrib"))]


@pytest.fixture(scope="module")
def tf():
    return pytest.importorskip("tensorflow")


def find(root, path):
    return reduce(getattr, path.split(".") if path else [], root)


def exists(root, path):
    try:
        find(root, path)
    except (AttributeError, ImportError):
        return False
    return True


def test_every_native_form_exists_and_is_not_deprecated(tf):
    natives = {lookup(name).native for name in spellings()} - {None}
    assert len(natives) > 1000
    assert [name for name in natives if not exists(tf, name)] == []
    headlines = {name: (inspect.getdoc(find(tf, name)) or "").partition("\n")[0] for name in natives}
    assert [name for name, line in headlines.items() if "(deprecated)" in line] == []


def test_native_functions_take_the_parameters_that_are_passed_on(tf):
    wrong = []
    for name in PUBLIC:
        symbol = lookup(name)
        if symbol.name == name and symbol.native and symbol.renamed and "keras" not in name:
            taken = inspect.signature(find(tf, symbol.native)).parameters
            wrong += [(name, new) for new in symbol.renamed.values() if new and new not in taken]
    assert wrong == []


def test_every_plain_compat_form_exists(tf):
    forms = {lookup(name).compat for name in spellings() if lookup(name).needs is Needs.NOTHING} - {None}
    public = [(module, path) for module, path in forms if module == "tensorflow.compat.v1"]
    assert len(public) > 2000
    assert [path for module, path in public if not exists(importlib.import_module(module), path)] == []


def test_what_is_said_to_be_missing_is_missing(tf):
    assert [name for name in PUBLIC if not lookup(name).survives and exists(tf, name)] == []


def test_every_symbol_without_a_form_is_gone():
    for name in spellings():
        symbol = lookup(name)
        if not (symbol.native or symbol.compat):
            assert symbol.kind is Kind.GONE or symbol.name.startswith(("contrib.data", "contrib.lookup")), (
                name
            )


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("contrib.learn.preprocessing.VocabularyProcessor", ""),
        ("contrib.framework.python.ops.audio_ops.decode_wav", ""),
        ("contrib.layers.optimize_loss", ""),
        ("contrib.slim.model_analyzer.analyze_vars", ""),
        ("GraphKeys", ""),
        ("train.Scaffold", ""),
        ("diverge", ""),
        ("contrib.slim.fully_connected", "Dense"),
        ("layers.max_pooling2d", "tf.keras.layers"),
        ("nn.rnn_cell.GRUCell", "GRUCell"),
        ("train.Saver.restore", "tf.train.Checkpoint"),
        ("global_variables_initializer", "no initializer"),
    ],
)
def test_advice_fits_its_symbol_or_is_absent(name, words):
    given = advice(symbol.name if (symbol := lookup(name)) else name)
    assert words in given and bool(given) == bool(words)


@pytest.mark.parametrize(
    "names",
    [
        ("random.normal", "random_normal", "python.ops.random_ops.random_normal"),
        ("math.multiply", "multiply", "mul"),
        ("initializers.global_variables", "global_variables_initializer", "initialize_all_variables"),
        ("nn.rnn_cell.LSTMCell", "contrib.rnn.LSTMCell"),
        ("data.experimental.map_and_batch", "contrib.data.map_and_batch"),
    ],
)
def test_aliases_share_one_name(names):
    assert {lookup(name).name for name in names} == {names[0]}


@pytest.mark.parametrize(
    "kind, names",
    [
        (Kind.HOST, "VarLenFeature TensorShape gfile.Glob train.Example zeros_initializer float32"),
        (Kind.PURE, "reduce_sum norm nn.log_softmax reduce_join losses.log_loss to_float scatter_nd"),
        (Kind.RANDOM, "nn.dropout image.random_flip_left_right random_crop multinomial nn.nce_loss"),
        (Kind.EFFECT, "assign_add py_func Print assert_equal scatter_nd_update"),
        (Kind.STATE, "Variable data.TFRecordDataset train.AdamOptimizer lookup.StaticHashTable"),
        (Kind.GRAPH, "placeholder get_variable layers.dense metrics.accuracy losses.get_total_loss"),
        (Kind.GONE, "contrib.crf.crf_decode estimator.Estimator"),
    ],
)
def test_kinds(kind, names):
    assert {name: lookup(name).kind for name in names.split()} == dict.fromkeys(names.split(), kind)


def test_names_inside_a_symbol_and_names_of_tf2():
    assert longest("train.Saver.restore")[0] == "train.Saver"
    assert lookup("random.set_seed") is None and is_new("random.set_seed")
    assert lookup("data.Dataset.padded_batch").parameters[:2] == ("batch_size", "padded_shapes")


@pytest.mark.parametrize(
    "parameters, call, expected",
    [
        ("a b c", "f(1, c=3)", {"a": 1, "c": 3}),
        ("a *rest b", "f(1, 2, b=3)", {"a": 1, "rest[0]": 2, "b": 3}),
        ("a **more", "f(1, z=2)", {"a": 1, "z": 2}),
        ("a", "f(1, 2)", None),
        ("a", "f(1, a=2)", None),
        ("a", "f(z=2)", None),
        ("a b", "f(*x)", None),
        ("a b", "f(**x)", None),
    ],
)
def test_bind(parameters, call, expected):
    bound = bind(parameters.split(), ast.parse(call).body[0].value)
    assert (bound and {name: node.value for name, node in bound.items()}) == expected
