"""A slice of the comparison of native calls on both runtimes."""

import os

import pytest

from tools.compare_calls.compare import compare, is_same

SYMBOLS = [
    "div",
    "math.argmax",
    "math.reduce_max",
    "nn.in_top_k",
    "nn.moments",
    "transpose",
    "image.resize_images",
]


@pytest.mark.skipif("TF1_PYTHON" not in os.environ, reason="needs TensorFlow 1.15")
def test_native_calls_give_what_tf1_gave():
    rows = list(compare(os.environ["TF1_PYTHON"], SYMBOLS))
    assert {symbol for symbol, *_ in rows} == set(SYMBOLS)
    assert [(old, new) for _, old, new, before, after in rows if not is_same(before, after)] == []


def test_another_dtype_or_value_counts_as_a_difference():
    one = {"dtype": "int32", "shape": [1], "values": [1.0]}
    assert is_same([one], [one])
    assert not any(
        is_same(one, other) for other in ([one], one | {"dtype": "int64"}, one | {"values": [2.0]})
    )
