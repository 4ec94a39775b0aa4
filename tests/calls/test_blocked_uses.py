"""A module that names something blocked still loads, and fails only where that is used."""

import pytest

from tests.catalog.checked import migrated

TF = "import tensorflow as tf\n"
USE = "def use():\n    return {}\n"
MODULES = {
    "a from-import": "from tensorflow.contrib import kernel_methods\n" + USE.format("kernel_methods.Gone()"),
    "an imported class": "from tensorflow.contrib.rnn import GridLSTMCell as G\n" + USE.format("G(1)"),
    "a star": "from tensorflow.contrib.rnn import *\n" + USE.format("GridLSTMCell(1)"),
    "a dotted import": "import tensorflow.contrib.rnn\n"
    + USE.format("tensorflow.contrib.rnn.GridLSTMCell(1)"),
    "contrib under a name": "import tensorflow.contrib as tc\n" + USE.format("tc.rnn.GridLSTMCell(1)"),
    "a private module": "from tensorflow.python.eager.execution_callbacks import errstate as f\n"
    + USE.format("f()"),
    "an alias": "rnn = tf.contrib.rnn\n" + USE.format("rnn.GridLSTMCell(1)"),
    "an alias of an alias": "c = tf.contrib\nrnn = c.rnn\n" + USE.format("rnn.GridLSTMCell(1)"),
    "an alias that is passed on": "k = tf.contrib.kernel_methods\n" + USE.format("getattr(k, 'Gone')(1)"),
    "an alias of a class": "Cell = tf.contrib.rnn.GridLSTMCell\n" + USE.format("Cell(1)"),
    "a base class": "class Mine(tf.contrib.rnn.GridLSTMCell, object):\n    size = 1\n" + USE.format("Mine()"),
    "a decorator": "@tf.contrib.eager.in_eager_tests\ndef use():\n    pass\n",
    "a decorator with arguments": "@tf.contrib.kernel_methods.gone(1, size=2)\ndef use():\n    pass\n",
    "a default": "def use(cell=tf.contrib.rnn.GridLSTMCell):\n    return cell(1)\n",
    "a default that is made": "def use(cell=tf.contrib.rnn.GridLSTMCell(num_units=1)):\n    return cell(1)\n",
    "a table": "CELLS = {'grid': tf.contrib.rnn.GridLSTMCell, 'no': None}\n" + USE.format("CELLS['grid'](1)"),
    "a constant": "KEYS = [tf.contrib.kernel_methods.KEY]\n" + USE.format("'key' in KEYS"),
    "a class's attribute": "class Net:\n    cell = tf.contrib.rnn.GridLSTMCell\n" + USE.format("Net.cell(1)"),
    "a setting": "tf.contrib._warning = None\n" + USE.format("tf.contrib.rnn.GridLSTMCell(1)"),
}


@pytest.mark.parametrize("name", MODULES)
def test_it_loads_and_its_use_raises(run_migrated, name):
    scope = run_migrated(f"{TF}tf.log\n{MODULES[name]}")
    with pytest.raises((AttributeError, NotImplementedError), match="contrib|python"):
        scope["use"]()
    assert "removed" in {finding.rule for finding in scope["findings"]}


def test_a_use_in_a_function_needs_no_support_file(tmp_path):
    source = f"{TF}rnn = tf.contrib.rnn\n{USE.format('rnn.GridLSTMCell(1)')}"
    assert migrated(tmp_path, {"a.py": source})[0]["a.py"] == TF + USE.format(
        "tf.contrib.rnn.GridLSTMCell(1)"
    )
    assert not (tmp_path / "tf1_support").exists()


def test_a_name_that_others_import_is_kept_for_them(tmp_path):
    files = {
        "cells.py": "from tensorflow.contrib.rnn import GridLSTMCell\n",
        "a.py": "import cells\ncells.GridLSTMCell\n",
    }
    assert (
        'GridLSTMCell = removed.symbol("tf.contrib.rnn.GridLSTMCell")'
        in migrated(tmp_path, files)[0]["cells.py"]
    )


@pytest.mark.parametrize(
    "code",
    [
        "tf.contrib.quantize.create_training_graph()\n",
        "try:\n    from tensorflow.contrib import kernel_methods\n"
        "except ImportError:\n    kernel_methods = None\n"
        + USE.format("kernel_methods and kernel_methods.f(tf.int32)"),
    ],
)
def test_a_call_for_its_effect_and_a_fallback_stay(tmp_path, code):
    assert migrated(tmp_path, {"a.py": TF + code})[0]["a.py"] == TF + code
