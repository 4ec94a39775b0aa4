"""Aliases of every kind, and the imports that a migration adds and drops."""

import pytest

from tests.catalog.checked import clean, migrated

CASES = {
    "on the line of an import from __future__": (
        "from __future__ import division; import os; import tensorflow as tf\ntf.logging.info(tf.int32)\n",
        "from __future__ import division\nimport os\nfrom absl import logging\n"
        "import tensorflow as tf\nlogging.info(tf.int32)\n",
    ),
    "on the line of the docstring": (
        '"""Doc."""; import tensorflow as tf\ntf.logging.info(tf.int32)\n',
        '"""Doc."""\nfrom absl import logging\nimport tensorflow as tf\nlogging.info(tf.int32)\n',
    ),
    "dropped before a semicolon": (
        "import tensorflow as tf; import os  # both\ntf.logging.info(os.sep)\n",
        "from absl import logging; import os  # both\nlogging.info(os.sep)\n",
    ),
    "dropped after a semicolon": (
        "import os; import tensorflow as tf  # both\ntf.logging.info(os.sep)\n",
        "import os; from absl import logging  # both\nlogging.info(os.sep)\n",
    ),
    "another alias": ("import tensorflow as T\ny = T.log\n", "import tensorflow as T\ny = T.math.log\n"),
    "from-import": (
        "from tensorflow import log, float32  # ops\n\ndef f(x):\n    return log(x), float32\n",
        "import tensorflow as tf\nfrom tensorflow import float32  # ops\n\n"
        "def f(x):\n    return tf.math.log(x), float32\n",
    ),
    "compat.v1 as tf": (
        "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior\ny = tf.log, tf.int32\n",
        "import tensorflow as tf\ntf.compat.v1.disable_v2_behavior\ny = tf.math.log, tf.int32\n",
    ),
    "compat.v1 with nothing else to change": (
        "import tensorflow.compat.v1 as tf\ny = tf.int32\n",
        "import tensorflow as tf\ny = tf.int32\n",
    ),
    "tf = tf.compat.v1": (
        "import tensorflow as tf\ntf = tf.compat.v1\ny = tf.log, tf.GraphKeys\n",
        "import tensorflow as tf\ny = tf.math.log, tf.compat.v1.GraphKeys\n",
    ),
    "a second name for compat.v1": (
        "import tensorflow as tf\nimport tensorflow.compat.v1 as v1\ny = v1.log, v1.GraphKeys\n",
        "import tensorflow as tf\nimport tensorflow.compat.v1 as v1\ny = tf.math.log, v1.GraphKeys\n",
    ),
    "slim alias": (
        "import tensorflow as tf\n\nslim = tf.contrib.slim\n\n\ndef f(x):\n    return slim.conv2d(x, 1, 1)\n",
        "import tf_slim as slim\n\n\ndef f(x):\n    return slim.conv2d(x, 1, 1)\n",
    ),
    "slim nets": (
        "from tensorflow.contrib.slim.nets import vgg\nnet = vgg.vgg_16\n",
        "from tf_slim.nets import vgg\nnet = vgg.vgg_16\n",
    ),
    "a function named as its module": (
        "from tensorflow.contrib.framework.python.ops import arg_scope\nscope = arg_scope([])\n",
        "import tf_slim as slim\nscope = slim.arg_scope([])\n",
    ),
    "namespace alias that stays on compat": (
        "import tensorflow as tf\nlayers = tf.layers\nf = lambda x: layers.dense(x, 1)\n",
        "import tensorflow as tf\nlayers = tf.compat.v1.layers\nf = lambda x: layers.dense(x, 1)\n",
    ),
    "private modules": (
        "import tensorflow as tf\nfrom tensorflow.python.ops import math_ops\ny = tf.log, math_ops.exp\n",
        "import tensorflow as tf\ny = tf.math.log, tf.math.exp\n",
    ),
    "a name that is taken": (
        "import logging\nimport tensorflow as tf\n\ndef f():\n    tf.logging.info(logging.INFO)\n",
        "import logging\nfrom absl import logging as absl_logging\n\n"
        "def f():\n    absl_logging.info(logging.INFO)\n",
    ),
    "several from one package, after the standard library": (
        "import tensorflow as tf\n\ntf.logging.info(tf.float32)\ntf.app.run()\n",
        "import sys\n\nfrom absl import app, flags, logging\nimport tensorflow as tf\n\n"
        'logging.info(tf.float32)\napp.run(sys.modules["__main__"].main, '
        "flags_parser=lambda argv: flags.FLAGS(argv, known_only=True))\n",
    ),
    "beside those of its package": (
        "from absl import app\nimport six\nimport tensorflow as tf\n\ntf.logging.info(tf.float32)\n",
        "from absl import app\nfrom absl import logging\nimport six\nimport tensorflow as tf\n\n"
        "logging.info(tf.float32)\n",
    ),
    "a local tf": (
        "import tensorflow as tf\ny = tf.log\n\ndef idf(tf):\n    return tf.log()\n",
        "import tensorflow as tf\ny = tf.math.log\n\ndef idf(tf):\n    return tf.log()\n",
    ),
    "imports that were already unused": (
        "import os\nimport tensorflow as tf\nfrom tensorflow.contrib import kfac  # later\ny = tf.log\n",
        "import os\nimport tensorflow as tf\n# later\ny = tf.math.log\n",
    ),
    "a deleted alias": (
        "import tensorflow as tf\ny = tf.log\ndel y\n",
        "import tensorflow as tf\ny = tf.math.log\ndel y\n",
    ),
    "an import inside a function": (
        "def f():\n    import tensorflow as tf\n    return tf.log\n",
        "def f():\n    import tensorflow as tf\n    return tf.math.log\n",
    ),
    "star import": (
        "from tensorflow import *\ny = log, abs\n",
        "import tensorflow as tf\nfrom tensorflow import *\ny = tf.math.log, abs\n",
    ),
}


@pytest.mark.parametrize("old, new", CASES.values(), ids=CASES)
def test_one_file(tmp_path, old, new):
    assert migrated(tmp_path, {"ops.py": old})[0]["ops.py"] == new


@pytest.mark.parametrize("taking", ["from common import tf", "from common import *"])
@pytest.mark.parametrize("giving", ["import tensorflow as tf", "import tensorflow.compat.v1 as tf"])
def test_tf_through_another_module(tmp_path, giving, taking):
    files = {"common.py": f"{giving}\n", "ops.py": f"{taking}\ny = tf.log, tf.int32\n"}
    texts, left = migrated(tmp_path, files)
    assert texts["common.py"] == "import tensorflow as tf\n"
    own = "import tensorflow as tf\n" if "v1" in giving else ""
    assert texts["ops.py"] == f"{taking}\n{own}y = tf.math.log, tf.int32\n"
    assert left == set()


def test_a_name_that_others_import_is_kept_for_them(tmp_path):
    files = {
        "cells.py": "from tensorflow.contrib.rnn import GRUCell\n",
        "model.py": "import cells\ncell = cells.GRUCell\n",
    }
    texts, _ = migrated(tmp_path, files)
    assert texts["cells.py"] == "import tensorflow as tf\nGRUCell = tf.compat.v1.nn.rnn_cell.GRUCell\n"
    assert texts["model.py"] == files["model.py"]


def test_compat_v1_keeps_its_name_while_a_rule_is_left_out(tmp_path):
    source = clean("""
        import tensorflow.compat.v1 as tf
        y = tf.log, lambda x: tf.nn.dropout(x, 0.9)
    """)
    text = migrated(tmp_path, {"ops.py": source}, ignore=frozenset({"dropout"}))[0]["ops.py"]
    assert "import tensorflow.compat.v1 as tf\n" in text
    assert "tensorflow.math.log, lambda x: tf.nn.dropout(x, 0.9)" in text


def test_the_switch_does_not_use_a_tf_that_a_later_star_import_brings(tmp_path):
    files = {
        "net.py": "import tensorflow as tf\nx = tf.placeholder(tf.float32)\n",
        "tools.py": "import tensorflow as tf\n",
        "main.py": 'import net\nfrom tools import *\nprint(tf.Session().run("x:0"))\n',
    }
    text = migrated(tmp_path, files)[0]["main.py"]
    assert text.index("import tensorflow as tf") < text.index("disable_v2_behavior")


def test_a_variable_that_starts_as_compat_v1_is_no_alias(tmp_path):
    source = (
        "import tensorflow as tf\n\n"
        "def find(words):\n"
        "    found = tf.compat.v1\n"
        "    for word in words:\n"
        "        found = getattr(found, word, None)\n"
        "        if found is None:\n"
        "            return None\n"
        "    return found\n"
    )
    assert migrated(tmp_path, {"main.py": source})[0].get("main.py", source) == source


def test_the_import_of_support_code_adds_nothing_to_a_second_run(tmp_path):
    files = {
        "pack/__init__.py": "from pack.net import dense\n",
        "pack/net.py": "import tensorflow as tf\ndense = tf.layers.Dense(1)\n",
        "pack/tool.py": "import tensorflow as tf\n"
        "if __name__ == '__main__':\n    print(tf.contrib.training.HParams(size=1))\n",
    }
    first = migrated(tmp_path / "first", files)[0]
    assert "tf1_support" in first["pack/tool.py"]
    assert migrated(tmp_path / "second", first)[0]["pack/tool.py"] == first["pack/tool.py"]
