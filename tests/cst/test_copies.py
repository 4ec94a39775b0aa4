"""Copies of old code with edits of their own, and comments that go where a template says."""

from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Copy, InsertAfter, Remove, Replace, address, comments_of, copy_name
from tf1migrate.core.splices import render
from tf1migrate.cst.apply import as_splices

TEXT = """start = 0

# the sum
y=f( x,  # first
     1e-3 )  # last
"""


def edited_text(text, tree, edits):
    return render(text, as_splices(text, tree, edits)[0])


def test_each_copy_has_its_own_edits_and_the_old_layout():
    module = Module(Path("a.py"), TEXT)
    start, statement = module.tree.body
    edit = InsertAfter(start, f"def g():\n    {copy_name(0)}\nz = 2 * {copy_name(1)}")
    edit.copies[copy_name(0)] = Copy(address(statement), (Replace(statement.value.args[0], "a"),))
    edit.copies[copy_name(1)] = Copy(address(statement.value.args[1]))
    copied = "def g():\n    y=f( a,  # first\n         1e-3 )  # last\nz = 2 * 1e-3\n"
    assert edited_text(TEXT, module.tree, [edit]) == TEXT.replace("0\n", f"0\n{copied}", 1)


def test_comments_follow_the_statements_that_stand_for_the_old_one():
    module = Module(Path("a.py"), TEXT)
    start, statement = module.tree.body
    edit = InsertAfter(start, f"def g():\n    {comments_of(statement, 2)}\n    a = 1\n    b = 2\n    c = 3")
    assert edited_text(TEXT, module.tree, [edit, Remove(statement)]) == (
        "start = 0\ndef g():\n    # the sum\n    # first\n    a = 1\n    b = 2  # last\n    c = 3\n"
    )
