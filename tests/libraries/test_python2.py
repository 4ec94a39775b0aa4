"""Which files count as Python 2, and how little changes in them."""

import pytest

from tests.catalog.checked import migrated
from tests.migrating import migrate_files

START = "import tensorflow as tf\nimport util\ntf.log(1.0)\n"
UTIL = "def share(part, whole):\n    return len(part) / len(whole)\n"


@pytest.mark.parametrize(
    "sign",
    [
        "print 1",
        "xrange(1)",
        "import cPickle",
        "list({}.iteritems())",
        "len(zip([], []))",
        "{1: 2}.keys()[0]",
        "range(input() / 2)",
        "tf.py_func(lambda path: path.split('/')[0], ['a/b'], tf.string)",
    ],
)
def test_a_sign_in_one_file_holds_for_those_that_it_imports(tmp_path, sign):
    texts, left = migrated(tmp_path, {"main.py": f"{START}{sign}\n", "util.py": UTIL})
    assert (texts["util.py"], left) == (UTIL.replace("/", "//"), set())


def test_a_shebang_is_a_sign_and_is_reported(tmp_path):
    result = migrate_files(tmp_path, {"main.py": "#!/usr/bin/python2.7\n" + START, "util.py": UTIL})
    assert "//" in (tmp_path / "util.py").read_text()
    assert [(f.rule, f.location.line) for f in result.findings if f.level.is_leftover] == [("python2", 1)]


@pytest.mark.parametrize(
    "code",
    [
        "",
        "# xrange(1)\n'print 1'",
        "from six.moves import xrange\nxrange(1)",
        "try:\n    import cPickle\nexcept ImportError:\n    pass",
        "tf.py_func(lambda path: path.decode().split('/')[0], ['a/b'], tf.string)",
        "tf.py_func(lambda path: path.split(b'/')[0] + 'a'.encode(), ['a/b'], tf.string)",
        "tf.py_func(lambda path: path == 'a' or str(path).split('/'), ['a/b'], tf.string)",
        "def f(path):\n    path = str(path)\n    return path.split('/')\ntf.py_func(f, ['a'], tf.string)",
        "def unused():\n    return xrange(1)",
        "xrange(1)\nprint(f'{tf}')",
        "xrange(1)\nprint('loss', 1)",
    ],
)
def test_division_stays_where_python_2_is_not_sure(tmp_path, code):
    migrate_files(tmp_path, {"main.py": f"{START}{code}\n", "util.py": UTIL})
    assert (tmp_path / "util.py").read_text() == UTIL


def test_division_is_reported_where_there_is_doubt(tmp_path):
    result = migrate_files(tmp_path, {"main.py": START + "xrange(1)\nprint('loss', 1)\n", "util.py": UTIL})
    assert [f.location.path.name for f in result.findings if f.topic == "division"] == ["util.py"]


def test_another_program_keeps_its_own_python(tmp_path):
    new = f"import tensorflow as tf\nprint('a', 1)\n{UTIL}"
    texts, _ = migrated(tmp_path, {"main.py": START + "print 1\n", "util.py": UTIL, "new.py": new})
    assert texts["new.py"] == new


@pytest.mark.parametrize(
    "old, new",
    [
        ("x / 2.0", "x / 2.0"),
        ("float(x) / y", "float(x) / y"),
        ("tf.sigmoid(x) / y", "tf.sigmoid(x) / y"),
        ("x.shape[0] / (2 * len(y))", "x.shape[0] // (2 * len(y))"),
        ("range(x / y)", "list(range(x // y))"),
        ("x / y", "python2.divide(x, y)"),
        ("len(x) / 2 ** y", "python2.divide(len(x), 2 ** y)"),
        ("[k for k in zip(x, y)]", "[k for k in zip(x, y)]"),
        ("sorted(x.keys())", "sorted(x.keys())"),
        ("np.load(x).item()", 'np.load(x, encoding="latin1", allow_pickle=True).item()'),
    ],
)
def test_operators_stay_plain_where_the_types_show(tmp_path, old, new):
    source = f"import numpy as np\nimport tensorflow as tf\nprint tf.log\ndef f(x, y):\n    return {old}\n"
    assert migrated(tmp_path, {"main.py": source})[0]["main.py"].endswith(f"return {new}\n")


def test_a_float_from_a_file_that_divides_truly_is_not_rounded(tmp_path):
    files = {"main.py": START + "print util.share([1], [1, 2]) / 2\n"}
    texts, _ = migrated(tmp_path, files | {"util.py": "from __future__ import division\n" + UTIL})
    assert "//" not in texts["main.py"] + texts["util.py"]


def test_without_support_code_an_unknown_division_is_reported(tmp_path):
    result = migrate_files(tmp_path, {"main.py": START + "print util.a / util.b\n"}, adds_files=False)
    assert "util.a / util.b" in (tmp_path / "main.py").read_text()
    assert "python2" in {f.rule for f in result.findings if f.level.is_leftover}


def test_a_sibling_in_a_package_is_imported_from_there(tmp_path):
    files = {
        "main.py": "import tensorflow\nfrom lib import model\nprint 1\n",
        "lib/__init__.py": "",
        "lib/model.py": "import os, util\nfrom util import share\n",
        "lib/util.py": UTIL,
    }
    expected = "import os\nfrom . import util\nfrom .util import share\n"
    assert migrated(tmp_path, files)[0]["lib/model.py"] == expected


def test_an_item_of_a_shape_is_an_integer_even_where_python_2_is_not_sure(tmp_path):
    code = "xrange(1)\nprint('loss', 1)\ndef f(x, n):\n    half = n / 2\n    tf.reshape(x, [-1, half])\n"
    texts, left = migrated(tmp_path, {"main.py": START + code, "util.py": ""})
    assert "half = n // 2" in texts["main.py"] and not left
