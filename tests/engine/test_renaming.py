"""A tree in which names were swapped must be the tree of its text."""

import random
import re
from pathlib import Path

import pytest

from tests.engine.test_sketch import dump
from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Span, render, replace
from tf1migrate.engine.renaming import renamed

SOURCE = """import tf
@tf.a.wrap(tf.b)
def f(x=tf.c, *, y: tf.T = 'é' + tf.d.e) -> tf.R: return tf.g(tf.h, k=tf.i)[tf.j]; z = tf.k
class C(tf.Base, meta=tf.M):
    def g(self):
        global late
        late = tf.one if tf.two(
            tf.three) else {tf.key: tf.value for tf.slot in tf.items}
        try: del tf.gone
        except (tf.E, plain): tf.stored += f"{tf.shown=} {plain}" + tf.after
        match tf.subject:
            case tf.Kind(tf.VALUE): return (tf).bare, "tf.text"  # tf.comment
"""


def swap(old, new):
    start = SOURCE.index(old)
    return renamed(Module(Path("a.py"), SOURCE), [replace(Span(start, start + len(old)), new)])


@pytest.mark.parametrize(
    ("old", "new"), [("tf.d.e", "np.f"), ("tf.d", "tf.compat.v1.d"), ("tf.R", "a.b.c"), ("plain", "other")]
)
def test_a_name_that_is_read_needs_no_parse(old, new):
    module, touched = swap(old, new)
    assert (module.text, touched) == (SOURCE.replace(old, new, 1), [])
    assert dump(vars(module)["nodes"]) == dump(Module(Path("a.py"), module.text).nodes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *((old, "a.b") for old in ("tf.gone", "tf.stored", "tf.shown", "tf.VALUE", "tf.text", "tf.comment")),
        ("tf.one", "late.one"),
        ("tf.one", "tf.class"),
        ("tf.one", "one"),
        ("tf.thre", "a.b"),
        ("plain", "None"),
    ],
)
def test_anything_else_is_left_to_the_parser(old, new):
    module, (touched,) = swap(old, new)
    assert module.text == SOURCE
    assert old in SOURCE[touched.start : touched.end]


def test_any_renames_give_the_right_tree():
    chance, names = random.Random(0), list(re.finditer(r"\b[a-z]+(\.\w+)?", SOURCE))
    swapped = 0
    for _ in range(200):
        chosen = chance.sample(names, chance.randrange(1, 30))
        edits = [replace(Span(*name.span()), chance.choice(["n", "a.b", "longer.a.b.c"])) for name in chosen]
        module, touched = renamed(Module(Path("a.py"), SOURCE), edits)
        swapped += len(edits) - len(touched)
        assert touched or module.text == render(SOURCE, edits)
        compile(module.text, "a.py", "exec")
        assert dump(module.nodes) == dump(Module(Path("a.py"), module.text).nodes)
    assert swapped > 500
