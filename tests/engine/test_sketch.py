"""A tree that is put together after an edit must be the tree of the new text."""

import ast
import random
from pathlib import Path

import pytest

from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Span, render, replace
from tf1migrate.engine.sketch import Sketch, can_sketch, declaring_functions

LONG = "first_long_name = second_long_name(third_long_name, 'é', fourth_long_name)"
SOURCE = f'''"""A docstring."""
from __future__ import division
import os

@decorate(
    1)
def untouched(x):
    {LONG}  # a comment

class Model(Base):
    def method(self):
        for item in items:
            with scope("a"):
                {LONG}
                text = """two
lines"""; {LONG}
                if item:
                    {LONG}; break
            if one:
                {LONG}
            elif two:
                {LONG}
            else:
                {LONG}
        try:
            {LONG}
        except Error:
            return [{LONG.partition("= ")[2]},
                    2]
'''


def sketch_of(source, edit):
    old = Module(Path("a.py"), source)
    return Sketch(old, render(source, [edit]), [edit.span], declaring_functions(old))


def edited(old, new, source=SOURCE):
    start = source.index(old)
    edit = replace(Span(start, start + len(old)), new)
    text = render(source, [edit])
    return sketch_of(source, edit), text


def dump(nodes):
    places = {node: at for at, node in enumerate(nodes)}
    links = [(type(node), places.get(node.parent)) for node in nodes]
    return ast.dump(nodes[0], include_attributes=True), links


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import os\n", "import os\nimport sys\n"),
        ("import os\n", ""),
        ("\nclass", "x = 1\n\nclass"),
        ('scope("a")', 'other.scope(\n"a", "ü")'),
        ("Base", "Other"),
        ("if one", "if not one"),
        ("elif two", "elif three"),
        ("Error", "(A, B)"),
    ],
)
def test_untouched_statements_are_not_parsed_again(old, new):
    sketch, text = edited(old, new)
    assert "decorate" not in sketch.text
    assert dump(sketch.nodes()) == dump(Module(Path("a.py"), text).nodes)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("for item in items", "if items"),  # leaves a `break` outside any loop
        ("import os\n", "text = '''\n"),
        ('"""A docstring."""', "import sys"),  # before the import from __future__
        ("import os\n", "import os\nglobal os\n"),
        ("Error:", "Error"),
    ],
)
def test_text_that_may_not_compile_gives_no_tree(old, new):
    assert edited(old, new)[0].nodes() is None


def test_a_function_with_a_global_statement_is_parsed_whole_or_not_at_all():
    source = f"def f():\n    {LONG}\n    global x\n    x = 1\ndef g():\n    {LONG}\n    y = 2\n"

    def sketch(old, new):
        return edited(old, new, source)[0]

    assert sketch("y = 2", "y = 3").text.count(LONG) == 0
    assert sketch("x = 1", "x = 2").text.count(LONG) == 1
    assert sketch("y = 2", "y = 3").nodes() and sketch("x = 1", "x = 2").nodes()
    assert sketch("x = 1", "global first_long_name").nodes() is None
    assert sketch("y = 2", "global first_long_name").nodes() is None
    assert can_sketch(Module(Path("a.py"), source))
    assert not can_sketch(Module(Path("a.py"), source + "global z\n"))


def test_any_edit_gives_the_right_tree_or_none():
    chance, trees = random.Random(0), 0
    pieces = ["", "\n", "x", "    ", "pass\n", "(", ")", "# c\n", "else:\n", "@d\n", "; y", '"""', "\\\n"]
    starts = Module(Path("a.py"), SOURCE).line_starts[:-1]
    for _ in range(1500):
        start = chance.choice([chance.choice(starts), chance.randrange(len(SOURCE))])
        end = chance.choice([start, start + 1, SOURCE.find("\n", start) + 1])
        edit = replace(Span(start, min(max(start, end), len(SOURCE))), chance.choice(pieces))
        text = render(SOURCE, [edit])
        if nodes := sketch_of(SOURCE, edit).nodes():
            trees += 1
            compile(text, "a.py", "exec")
            assert dump(nodes) == dump(Module(Path("a.py"), text).nodes), edit
    assert trees > 200
