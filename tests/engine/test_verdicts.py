"""A program's verdict follows from what it can reach."""

import json
from textwrap import dedent

import pytest

import tf1migrate
from tests.migrating import migrate_files
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate

TF = "import tensorflow as tf\n"
GONE = "tf.contrib.tensor_forest.ForestHParams"
FLAG = "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--cell', default={!r})\n"
CHOICE = "args = parser.parse_args()\nif args.cell == 'tree':\n    bad()\nelse:\n    good()\n"
HELPERS = f"{TF}def bad():\n    return {GONE}()\ndef good():\n    return tf.log(2.0)\n"
CLASSES = """
class Base:
    def run(self):
        return self.step()
    def step(self):
        return bad()
class Child(Base):
    def step(self):
        return good()
class Heir(Base):
    def step(self):
        return super().step()
"""


@pytest.fixture(autouse=True)
def raising(monkeypatch):
    monkeypatch.setenv("TF1MIGRATE_DEBUG", "1")


def verdicts(result):
    return {p.path.name: (p.verdict.label, *p.conditions) for p in result.programs}


def verdict(folder, code, **options):
    source = f"{HELPERS}{dedent(code)}\nprint('done')\n"
    return verdicts(migrate_files(folder, {"main.py": source}, **options))["main.py"]


@pytest.mark.parametrize(
    "code",
    [
        "bad()",
        "for _ in range(3):\n    bad()",
        "list(map(lambda _: bad(), [1]))",
        "if input():\n    bad()\nelse:\n    bad()",
        "if input():\n    bad()\nelif input():\n    bad()\nelse:\n    raise ValueError",
        "def f(x):\n    if not x:\n        print('give x')\n        return\n    bad()\nf(input())",
        "for step in range(99):\n    if step % 10 == 9:\n        bad()",
        "try:\n    bad()\nexcept Exception as error:\n    print(error)",
        "if __name__ == '__main__':\n    bad()",
        "def main(_):\n    bad()\ntf.app.run()",
        "USE = True\nif USE:\n    bad()",
        "class Config:\n    trees = True\nconfig = Config()\nif config.trees:\n    bad()",
        "tf.flags.DEFINE_bool('trees', True, '')\nif tf.flags.FLAGS.trees:\n    bad()",
        FLAG.format("tree") + CHOICE,
        CLASSES + "Base().run()",
        CLASSES + "Heir().run()",
        f"class Model({GONE}):\n    pass\nModel()",
        f"Params = {GONE}\nParams()",
        "tf.compat.v1.no_such_name()",
    ],
)
def test_blocked_code_that_it_cannot_avoid(tmp_path, code):
    assert verdict(tmp_path, code) == ("blocked",)


@pytest.mark.parametrize(
    ("code", "condition"),
    [
        (FLAG.format("lstm") + CHOICE, "`args.cell == 'tree'`"),
        ("if input() == 'a':\n    good()\nelse:\n    bad()", "`input() != 'a'`"),
        (
            "x = input()\nif x == 'a':\n    good()\nelif x == 'b':\n    bad()\nelse:\n    raise E",
            "`x == 'b'`",
        ),
        ("def f(x):\n    if x:\n        return good()\n    return bad()\nf(input())", "`not x`"),
        ("print(bad() if input() else 1)", "`input()`"),
        ("print(input() or bad())", "`not input()`"),
        ("if input(): bad()", "`input()`"),
        ("CELLS = {'a': good, 'b': bad}\nCELLS[input()]()", "`'b'` is chosen"),
        (f"CELLS = {{'a': good, 'b': {GONE}}}\nCELLS[input()]()", "`'b'` is chosen"),
        ("globals()[input()]()", "`bad` is chosen"),
        ("try:\n    good()\nexcept KeyError:\n    bad()", "`KeyError` is raised"),
        (CLASSES + "model = Base() if input() else Child()\nmodel.run()", "`input()`"),
    ],
)
def test_blocked_code_behind_a_condition(tmp_path, code, condition):
    assert verdict(tmp_path, code) == ("review", condition)


@pytest.mark.parametrize(
    "code",
    [
        "good()",
        "UNUSED = {'b': bad}",
        CLASSES + "Child().run()",
        CLASSES + "print(isinstance(1, Base), Base())",
        f"class Model({GONE}):\n    pass",
        f"try:\n    good()\nexcept AttributeError:\n    {GONE}()",
        "if __name__ != '__main__':\n    bad()",
    ],
)
def test_blocked_code_out_of_its_reach(tmp_path, code):
    assert verdict(tmp_path, code) == ("migrated",)


def test_each_program_has_its_own(tmp_path):
    main = "if __name__ == '__main__':\n"
    restoring = "tf.train.import_meta_graph('m').restore(tf.Session(), tf.layers.dense(input(), 1))"
    files = {
        "pkg/__init__.py": "from .model import *\n",
        "pkg/model.py": HELPERS,
        "train.py": f"import pkg\ndef shared():\n    return pkg.good()\n{main}    pkg.bad()\n",
        "score.py": f"from train import shared\n{main}    shared()\n",
        "choose.py": f"from pkg import model\n{main}    getattr(model, input())()\n",
        "model_test.py": "from pkg.model import bad\ndef test_it():\n    bad()\n",
        "graph.py": f"{TF}{main}    {restoring}\n",
        "plain.py": "print(1)\n",
    }
    result = migrate_files(tmp_path, files)
    assert verdicts(result) == {
        "train.py": ("blocked",),
        "score.py": ("migrated",),
        "choose.py": ("review", "`bad` is chosen"),
        "model_test.py": ("blocked",),
        "graph.py": ("compat",),
    }
    graph = next(program for program in result.programs if program.path.name == "graph.py")
    assert (graph.install, graph.checkpoints_load, len(graph.causes)) == (("tf-keras",), True, 1)
    assert verdicts(migrate([tmp_path], Options())) == verdicts(result)


def test_a_condition_outranks_compat(tmp_path):
    code = "print(tf.Session().run(tf.get_default_graph().get_tensor_by_name('x:0')))\nif input():\n    bad()"
    assert verdict(tmp_path, code) == ("review", "`input()`")


@pytest.mark.parametrize(
    ("code", "options"),
    [
        ("bad()", {"ignore": frozenset({"removed"})}),
        ("good()", {"select": frozenset({"casts"})}),
        (f"{GONE}()  # tf1migrate: ignore", {}),
        ("import numpy as np\nprint(np.float(1))", {"ignore": frozenset({"numpy-2"})}),
        ("tf.reduce_sum([1], keep_dims=True)  # tf1migrate: ignore[arguments]", {}),
        ("tf.placeholder(tf.float32)", {"ignore": frozenset({"graph-mode"})}),
    ],
)
def test_what_is_ignored_still_counts(tmp_path, code, options):
    result = migrate_files(tmp_path, {"main.py": f"{HELPERS}{code}\nprint(1)\n"}, **options)
    cause = result.programs[0].causes[0]
    assert (cause.level.label, cause.is_listed) == ("blocked", False)


@pytest.mark.parametrize(
    ("helper", "expected"),
    [
        (b"def good():\n    print 'a'\n", "blocked"),
        (b"def good():\n    return '\xff'\n", "blocked"),
        (HELPERS.encode(), "blocked"),
        (b"import numpy as np\ndef good():\n    return np.float(1)\n", "blocked"),
        (HELPERS.replace("tf.log", "tf.math.log").encode(), "migrated"),
    ],
)
def test_a_file_outside_path(tmp_path, helper, expected):
    (tmp_path / "helper.py").write_bytes(helper)
    (tmp_path / "main.py").write_text(f"{TF}import helper\nprint(tf.log(helper.good()))\n")
    assert verdicts(migrate([tmp_path / "main.py"], Options())) == {"main.py": (expected,)}


def test_files_that_do_not_parse(tmp_path):
    files = {"main.py": f"{TF}import helper\nprint(1)\n", "helper.py": "def (", "other.py": f"{TF}print(("}
    assert verdicts(migrate_files(tmp_path, files)) == {"main.py": ("blocked",), "other.py": ("blocked",)}


def test_a_notebook_places_its_cause_in_a_cell(tmp_path):
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None, "source": source}
        for source in (TF, f"x = 1\n{GONE}()")
    ]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    (program,) = migrate_files(tmp_path, {"a.ipynb": json.dumps(notebook)}).programs
    place = program.causes[0].finding.location
    assert (program.verdict.label, place.cell, place.line) == ("blocked", 2, 2)


def test_the_python_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "main.py").write_text(f"{HELPERS}if input():\n    bad()\n")
    (program,) = tf1migrate.migrate(".").programs
    (cause,) = program.causes
    assert (str(program.path), program.verdict, program.checkpoints_load) == ("main.py", "review", None)
    assert (cause.rule, cause.level, cause.unless, cause.line) == ("removed", "review", "`input()`", 3)
