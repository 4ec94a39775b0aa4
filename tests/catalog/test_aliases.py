"""TensorFlow's modules and functions under other names, and what fails only when it runs."""

import pytest

from tests.catalog.checked import migrated
from tests.migrating import migrate_source

START = "import tensorflow as tf\n"
HOLDERS = {
    "attribute": "class A:\n    def __init__(self):\n        self.m = {}\n"
    "    def f(self):\n        self.m.{}()\nA().f()",
    "class attribute": "class A:\n    m = {}\nA.m.{}()",
    "default": "def f(m={}):\n    m.{}()\nf()",
    "table": "table = {{'a': {}}}\ntable['a'].{}()",
    "conditional": "m = {} if __name__ else None\nm.{}()",
    "assigned twice": "m = None\nif __name__:\n    m = {}\nm.{}()",
    "annotated": "m: object = {}\nm.{}()",
    "getattr": "getattr({}, '{}')()",
}


def left(tmp_path, code, **options):
    findings = migrate_source(tmp_path, START + code + "\n", **options)[1].findings
    return [(f.level.name, f.message) for f in findings if f.level.name in ("BLOCKED", "REVIEW")]


def test_aliases_from_one_statement_are_followed(tmp_path):
    code = "slim, drop, nn = tf.contrib.slim, tf.nn.softmax, tf.nn\n"
    code += "print(slim.stack, drop(1, dim=0), nn.xw_plus_b)\n"
    text = migrated(tmp_path, {"main.py": START + code})[0]["main.py"]
    assert "import tf_slim as slim" in text and "drop = tf.compat.v1.nn.softmax" in text
    assert "tf.compat.v1.nn.xw_plus_b" in text


def test_a_swap_is_not_taken_apart(tmp_path):
    code = "tf.log\na = tf.nn\na, b = tf.math, a\n"
    assert "a, b = " in migrated(tmp_path, {"main.py": START + code})[0]["main.py"]


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_module_that_is_handed_on_keeps_its_tf1_members_and_their_mode(tmp_path, holder):
    code = HOLDERS[holder].format("tf.train", "Supervisor")
    text = migrated(tmp_path, {"main.py": f"{START}{code}\n"})[0]["main.py"]
    assert "tf.compat.v1.train" in text and "disable_v2_behavior()" in text


@pytest.mark.parametrize(
    "holder, module, member",
    [
        ("attribute", "tf", "contrib.layers.flatten"),
        ("class attribute", "tf.contrib.layers", "sparse_column_with_keys"),
        ("conditional", "tf", "estimator.Estimator"),
        ("assigned twice", "tf.contrib.rnn", "GridLSTMCell"),
    ],
)
def test_a_member_that_the_module_no_longer_has_is_blocked(tmp_path, holder, module, member):
    found = left(tmp_path, "tf.log\n" + HOLDERS[holder].format(module, member))
    assert [level for level, message in found if member in message] == ["BLOCKED"]


@pytest.mark.parametrize(
    "code", ["def g(f=tf.nn.softmax):\n    f(1, dim=0)", "table = {0: tf.nn.softmax}\ntable[0](1, dim=0)"]
)
def test_a_function_that_is_handed_on_keeps_the_keywords_of_its_calls(tmp_path, code):
    assert "tf.compat.v1.nn.softmax" in migrate_source(tmp_path, f"{START}tf.log\n{code}\n")[0]


@pytest.mark.parametrize(
    "code, levels",
    [
        ("tf.log\neval('tf.train.%sOptimizer' % __name__)", ["REVIEW"]),
        ("tf.contrib.tpu.TPUEstimator(print, use_tpu=True)", ["BLOCKED"]),
        ("tf.contrib.tpu.TPUEstimator(print)", ["BLOCKED"]),
        ("tf.contrib.tpu.TPUEstimator(print, use_tpu=False)", []),
        (
            "tf.flags.DEFINE_bool('t', True, '')\n"
            "tf.contrib.tpu.TPUEstimator(print, use_tpu=tf.flags.FLAGS.t)",
            ["BLOCKED"],
        ),
        (
            "tf.flags.DEFINE_bool('t', False, '')\n"
            "tf.contrib.tpu.TPUEstimator(print, use_tpu=tf.flags.FLAGS.t)",
            [],
        ),
        ("import os\nos.environ['TF_CONFIG'] = input()\ntf.estimator.Estimator(print)", ["REVIEW"]),
        ("import os\nos.environ['TF_CONFIG'] = input()\ntf.log", []),
    ],
)
def test_what_fails_only_when_it_runs_is_reported(tmp_path, code, levels):
    assert [level for level, _ in left(tmp_path, code)] == levels


@pytest.mark.parametrize(
    "code, new",
    [
        ("print(tf.contrib.framework.nest.is_sequence)", "print(tf.nest.is_nested)"),
        ("getattr(tf.contrib.opt, input())", "getattr(contrib_opt, input())"),
    ],
)
def test_contrib_as_a_value(tmp_path, code, new):
    assert new in migrate_source(tmp_path, f"{START}{code}\n")[0]


@pytest.mark.parametrize(
    "name, target, levels",
    [
        ("keras.estimator.model_to_estimator", "latest", ["BLOCKED"]),
        ("keras.estimator.model_to_estimator", "2.15", []),
        ("contrib.predictor.from_saved_model", "2.15", []),
    ],
)
def test_what_is_near_estimator_is_blocked_only_where_it_cannot_run(tmp_path, name, target, levels):
    assert [level for level, _ in left(tmp_path, f"tf.log\ntf.{name}(input())", target=target)] == levels
