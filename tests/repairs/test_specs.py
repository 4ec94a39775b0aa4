"""Specs of single values. The specs of dataset elements are held against TensorFlow next door."""

from textwrap import dedent

import pytest

from tests.repairs.tracing import values_of
from tf1migrate.analysis.shapes import dtype_of, is_dense_tensor, is_sparse, spec_of

START = """
import numpy as np
import tensorflow as tf
x = tf.placeholder(tf.float32, [None, 3])
w = tf.Variable(tf.zeros([3, 2]))
sparse = tf.sparse_placeholder(tf.int64)
"""


def value_of(expression, before=""):
    return values_of(f"{START}{dedent(before)}\nfound = {expression}\n")["found"]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("tf.matmul(x, w) + 1", "float32[None, 2]"),
        ("tf.argmax(x, 1)", "int64[None]"),
        ("tf.reduce_mean(tf.cast(x > 0, tf.float64))", "float64[]"),
        ("tf.get_variable('v', [2], initializer=tf.zeros_initializer())", "float32[2]"),
        ("tf.get_variable('v', initializer=[1, 2, 3])", "int32[3]"),
        ("tf.Variable([1.5], validate_shape=False)", "float32[...]"),
        ("tf.constant(np.arange(6).reshape(2, -1))", "int64[2, 3]"),
        ("tf.constant(np.random.rand(4, 2).astype('float32'))", "float32[4, 2]"),
        ("tf.constant(np.ones((4, 2))[0] * np.ones((3, 1)))", "?[3, 2]"),
        ("tf.constant([1, 2.5])", "float32[2]"),
        ("tf.range(4) / 2", "float64[4]"),
        ("tf.cast(sparse, tf.int32)", "sparse int32[...]"),
        ("w[1:, ..., None]", "float32[2, 2, 1]"),
        ("tf.unstack(w)[0]", "float32[2]"),
    ],
)
def test_spec(expression, expected):
    assert str(spec_of(value_of(expression))) == expected


@pytest.mark.parametrize(
    "expression",
    [
        "tf.split(x, 3, 1)",
        "tf.unstack(x) + tf.unstack(x)",
        "tf.nn.moments(x, [0])",
        "tf.nn.top_k(x)",
        "tf.nn.ctc_greedy_decoder(x, x)[0][0]",
        "tf.identity(tf.nn.ctc_greedy_decoder(x, x)[0][0])",
        "tf.while_loop(lambda i: i < 3, lambda i: i + 1, [0])",
        "tf.exp(tf.ragged.constant([[1.0], []]))",
        "sparse * 2",
        "tf.string_split(['a b'])",
        "tf.group(x)",
    ],
)
def test_not_surely_one_dense_tensor(expression):
    assert not is_dense_tensor(value_of(expression))


@pytest.mark.parametrize(
    "expression",
    ["tf.nn.conv2d(x, w, 1, 'SAME')", "tf.nn.moments(x, [0])[1]", "tf.layers.dense(x, 2)", "w.assign(x)"],
)
def test_one_dense_tensor(expression):
    assert is_dense_tensor(value_of(expression))
    assert is_sparse(value_of(expression)) is False


def test_a_long_chain_needs_no_deep_stack():
    assert dtype_of(value_of("x", "x = x + 1\n" * 3000)) == "float32"


def test_a_list_changed_after_the_call_says_nothing():
    found = value_of("made", "shape = [2]\nmade = tf.zeros(shape)\nshape.append(3)")
    assert spec_of(found).shape is None


def test_a_variable_that_is_given_other_shapes_has_none():
    assert spec_of(value_of("w", "tf.assign(w, x, validate_shape=False)")).shape is None
