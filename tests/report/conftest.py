import pytest

from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.programs import Cause, Program
from tf1migrate.core.result import FileResult, Result, TextChange

MARKUP = "</script><img src=x onerror=\"document.title='run'\">"


@pytest.fixture
def result(tmp_path):
    """One finding of each level. Markup stands wherever a user's text can."""
    code, notebook = tmp_path / "<b>a, 100%.py", tmp_path / "n.ipynb"
    before = (
        f"x = old()  # {MARKUP}\n" + "pass\n" * 20 + "y = batch()\n" + "pass\n" * 20 + "z = tensor_forest()\n"
    )
    after = before.replace("old", "new").replace("batch", "padded_batch")
    findings = [
        Finding("random-seed", Level.MIGRATED, Location(code, 1, 5), "the numbers will differ"),
        Finding("pad", Level.REPAIRED, Location(code, 22, 5), "padded"),
        Finding(
            "declined",
            Level.BLOCKED,
            Location(code, 43, 5),
            f"see {{cause}}\n{MARKUP}",
            Location(code, 22),
            MARKUP,
        ),
    ]
    in_cells = [
        Finding("pad", Level.REVIEW, Location(notebook, 2, 1, cell=3), "check it"),
        Finding("graph", Level.COMPAT, Location(notebook, 1, 1, cell=4), "see {cause}", Location(code, 1)),
    ]
    cell = TextChange(notebook, 3, "a\nb\n", "a\nc\n")
    return Result(
        [
            FileResult(
                code,
                before.encode(),
                after.encode(),
                findings,
                findings,
                [TextChange(code, None, before, after)],
            ),
            FileResult(notebook, b"1", b"2", in_cells, in_cells, [cell]),
        ],
        programs_before=[
            Program(code, (Cause(findings[2]),), ("tf-keras",), uses_checkpoints=True),
            Program(notebook, (Cause(findings[2], unless=f"`{MARKUP}`"),)),
        ],
    )
