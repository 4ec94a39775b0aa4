from pathlib import Path

import pytest

from tests.toy_rules import OLD, contents, rewrite, save, substitute
from tf1migrate.core.findings import Level, Location
from tf1migrate.source.places import PlaceMap

NOTE = "# TODO(tf1migrate): compat; see `tf1migrate explain rename`\n"
REPORT = substitute(by=None, level=Level.COMPAT)


def test_a_finding_and_its_cause_are_placed_in_the_old_and_in_the_new_file(tmp_path):
    def with_cause(project, options):
        plan = next(REPORT(project, options))
        plan.findings = [f._replace(cause=f.location._replace(line=2, column=1)) for f in plan.findings]
        yield plan

    save(tmp_path, {"a.py": OLD})
    stages = [substitute(r"\A", r"import os\n"), with_cause, substitute("x = ", r"y = 1\nlonger = ")]
    (file,) = rewrite(tmp_path, stages=stages).files
    before, after = (next(f for f in some if f.cause) for some in (file.findings, file.findings_after))
    assert (before.location.line, before.location.column, before.cause.line) == (2, 8, 1)
    assert (after.location.line, after.location.column, after.cause.line) == (4, 13, 2)


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("def step():\n    loss = f(logits, labels)\na\nb\nc\n", (2, 12)),
        ("def step():\n    loss = f(logits, labels.numpy())\na\nb\nc\n", (2, 12)),
        ("a\nb\nc\n", (3, 1)),
        ("", (1, 1)),
    ],
    ids=["moved", "moved and edited", "removed", "all removed"],
)
def test_a_place_follows_its_code(target, expected):
    place = PlaceMap("a\nb\nc\nloss = f(logits, labels)\n", target)(Location(Path("a.py"), 4, 8))
    assert (place.line, place.column) == expected


@pytest.mark.parametrize(
    ("above", "indent", "statement"),
    [
        ("if x:\n", "\t", "y = f(\n    old, old)\n"),
        ("", "", "y = 1 + \\\n    old\n"),
        ("", "", 'y = """\nold\n"""\n'),
        ("#!/usr/bin/old\n", "", "y = 1\n"),
        ("x = 1\n\n# why\n", "", "y = 1; z = old\n"),
        ("", "", "if x: y = old\n"),
        ("", "", "if x: y = 1\nelse: y = old\n"),
        ("class A:\n", "  ", "@cached\n  def f(x=old):\n    pass\n"),
        ("if x:\n  pass\nelif old:\n", "  ", "y = 1\n"),
        ("try:\n  pass\nexcept E:\n", "  ", "y = old\n"),
    ],
)
def test_a_todo_stands_once_above_the_statement(tmp_path, above, indent, statement):
    save(tmp_path, {"a.py": above + indent + statement})
    for _ in range(2):
        rewrite(tmp_path, stages=[REPORT], todo=True)
        assert contents(tmp_path) == {"a.py": above + indent + NOTE + indent + statement}
