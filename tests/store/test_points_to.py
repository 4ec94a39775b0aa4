"""What the points-to analysis finds for the name `found`, on the last line of each program."""

import ast
from textwrap import dedent

import pytest

from tests.analysis.test_origins import ROOT, project_of
from tf1migrate.analysis.points_to.solver import solve
from tf1migrate.analysis.points_to.values import Sort

PREAMBLE = "import functools\nimport tensorflow as tf\nx = tf.placeholder(tf.float32)\nv = tf.Variable(1.0)\n"

CASES = {
    "plain data": ("found = len([1]) + 2", set()),
    "an operation": ("found = x * 2", {Sort.SINGLE}),
    "a later assignment": ("found = x\nfound = v", {Sort.VARIABLE}),
    "both arms": ("found = x\nif input():\n    found = v", {Sort.INPUT, Sort.VARIABLE}),
    "a position": ("_, found = x, v", {Sort.VARIABLE}),
    "a key": ("found = {'a': x, 'b': v}['a']", {Sort.INPUT}),
    "an unknown key": ("found = {'a': x, 'b': v}[input()]", {Sort.INPUT, Sort.VARIABLE}),
    "zip": ("for _, found in zip([x], [v]):\n    pass", {Sort.VARIABLE}),
    "spread keywords": ("def f(a, b):\n    return b\nfound = f(**dict(a=v, b=x))", {Sort.INPUT}),
    "a partial": ("def f(a, b):\n    return a\nfound = functools.partial(f, v)(x)", {Sort.VARIABLE}),
    "a generator": ("def f():\n    yield x\nfound = next(f())", {Sort.INPUT}),
    "a decorator": (
        """
        def passing(f):
            return lambda *args: f(*args)
        @passing
        def same(a):
            return a
        found = same(v)
        """,
        {Sort.VARIABLE},
    ),
    "a base class and a property": (
        """
        class Base:
            def __init__(self, a):
                self.a = a
            @property
            def held(self):
                return self.a
        class Model(Base):
            def __init__(self):
                super().__init__(x)
        found = getattr(Model(), "held")
        """,
        {Sort.INPUT},
    ),
    "a Session": ("with tf.Session() as found:\n    pass", {Sort.SESSION}),
    "what a run gives": ("found = tf.Session().run(x)", set()),
}


def sorts_found(**texts):
    project = project_of(**texts)
    modules = list(project.modules.values())
    last = project.modules[ROOT / "main.py"].tree.body[-1]
    assert isinstance(last, ast.Expr)
    return solve(project, modules).sorts(last.value)


@pytest.mark.parametrize(("code", "expected"), CASES.values(), ids=CASES)
def test_a_value_is_followed(code, expected):
    assert sorts_found(main=f"{PREAMBLE}{dedent(code)}\nfound\n") == expected


@pytest.mark.parametrize("code", ["from net import *\nx", "import net\nnet.x", "from net import x as y\ny"])
def test_a_value_is_followed_across_files(code):
    assert sorts_found(main=code, net=PREAMBLE) == {Sort.INPUT}
