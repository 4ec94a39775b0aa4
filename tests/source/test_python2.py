import pytest

from tests.migrating import migrate_files, migrate_source
from tests.toy_rules import NEW, OLD, contents, leftovers, rewrite, save


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('print "a", x  # why\n', 'print("a", x)  # why\n'),
        (
            "try: pass\nexcept IOError, e: raise ValueError, e\n",
            "try: pass\nexcept IOError as e: raise ValueError(e)\n",
        ),
        ("y = 0777 + 10L <> `x`\n", "y = 0o777 + 10 != repr(x)\n"),
        ("for k, v in x.iteritems(): print k\n", "for k, v in x.items(): print(k)\n"),
        ('print("a", x, end="")\ny = 1L\n', 'print("a", x, end="")\ny = 1\n'),
        (
            'if x:\n\ty = """\n\tkept"""\n        z = 1\n',
            'if x:\n        y = """\n\tkept"""\n        z = 1\n',
        ),
        ("if x:\n\tprint [x,\n\t  x], 1L\n", "if x:\n\tprint([x,\n\t  x], 1)\n"),
        ('for i in xrange(2): print("a", i)\n', 'for i in range(2): print("a", i)\n'),
    ],
)
def test_converted_then_migrated(tmp_path, old, new):
    save(tmp_path, {"a.py": OLD + old})
    assert leftovers(rewrite(tmp_path)) == []
    assert contents(tmp_path) == {"a.py": NEW + new}
    assert rewrite(tmp_path).findings == []


@pytest.mark.parametrize(
    "code",
    [
        'print("a", x)\nkeys = x.keys()\n',
        "from six.moves import xrange\nxrange(2)\n",
        "try:\n    import cPickle\nexcept ImportError:\n    pass\n",
        "import six\ntext = basestring if six.PY2 else str\n",
    ],
)
def test_python_3_is_left_alone(tmp_path, code):
    save(tmp_path, {"a.py": NEW + code})
    assert rewrite(tmp_path).exit_status == 0
    assert contents(tmp_path) == {"a.py": NEW + code}


def test_helpers_and_callers_are_converted_but_no_other_file(tmp_path):
    save(
        tmp_path,
        {
            "main.py": "import model, plots\nprint 1\n",
            "model.py": "from util import data\n" + NEW,
            "util/data.py": "print 2\n",
            "plots.py": "print 3\n",
            "unrelated.py": "import plots\nprint 4\n",
        },
    )
    changed = {file.path.name for file in rewrite(tmp_path).files if file.changed}
    assert changed == {"main.py", "data.py", "plots.py"}


def test_a_helper_outside_path_is_named(tmp_path):
    save(tmp_path, {"main.py": NEW + "import helper\n", "helper.py": "print 1\n"})
    (finding,) = leftovers(rewrite(tmp_path / "main.py"))
    assert finding.location.line == 3 and "helper.py" in finding.message


def test_the_rules_treat_converted_code_as_if_it_had_been_written_so(tmp_path):
    code = "import tensorflow as tf\nsess = tf.Session()\nx = tf.where(c, a, b)\nprint {}\n"
    from_2, _ = migrate_source(tmp_path / "2", code.format("sess.run(x)"))
    from_3, _ = migrate_source(tmp_path / "3", code.replace("print ", "print").format("(sess.run(x))"))
    assert from_2 == from_3


def test_a_renamed_builtin_is_not_captured_by_a_variable(tmp_path):
    helper = "def count(range):\n    return list(xrange(range))\n"
    migrate_files(tmp_path, {"main.py": "import helper, tensorflow\n", "helper.py": helper})
    exec((tmp_path / "helper.py").read_text(), names := {})
    assert names["count"](2) == [0, 1]
