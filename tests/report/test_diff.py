import os
import random
from pathlib import Path

import pytest

from tests.programs import git, repository, save
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.result import FileResult, Result
from tf1migrate.report import diff


def assert_git_applies(folder, versions):
    save(folder, {name: before for name, (before, _) in versions.items()})
    result = Result([FileResult(folder / name, *pair) for name, pair in versions.items()])
    git(folder, "apply", "--whitespace=nowarn", stdin=diff.patch(result, folder))
    assert {name: (folder / name).read_bytes() for name in versions} == {
        name: after for name, (_, after) in versions.items()
    }


def test_git_applies_any_bytes_exactly(tmp_path):
    versions = {
        "crlf.py": (b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
        "mixed.py": (b"a\r\nb\nc\r", b"a\r\nB\nc\r"),
        "cr.py": (b"a\rb\rc\r", b"a\rB\rc\r"),
        "latin.py": (b"# coding: latin-1\nx = '\xe9\x85'\n", b"# coding: latin-1\ny = '\xe9\x85'\n"),
        "bom.py": (b"\xef\xbb\xbfa\n", b"\xef\xbb\xbfb\n"),
        "no_newline.py": (b"a\nb", b"a\nB"),
        "no_newline_in_context.py": (b"a\nb", b"A\nb"),
        "gains_newline.py": (b"a", b"a\nb\n"),
        "form_feed.py": (b"a\n\x0c\nb\x0cc\n", b"a\n\x0c\nB\x0cc\n"),
        "looks_like_a_header.py": (b"-- a/x\n++ b/x\n", b"++ b/y\n"),
        "was_empty.txt": (b"", b"absl-py\n"),
    }
    assert_git_applies(tmp_path, versions)


def test_git_applies_any_file_name(tmp_path):
    names = [
        "a b.py",
        "a\tb.py",
        "a\nb.py",
        'q".py',
        "b\\s.py",
        "é/模型.py",
        "-x.py",
        "end ",
        " x 2020-01-01",
    ]
    assert_git_applies(tmp_path, dict.fromkeys([*names, os.fsdecode(b"\xff.py")], (b"a\n", b"b\n")))


def test_git_applies_from_a_subfolder_of_a_work_tree(tmp_path):
    repository(tmp_path, {"src/a.py": b"a\n"})
    assert_git_applies(tmp_path / "src", {"a.py": (b"a\n", b"b\n")})


def test_git_applies_random_edits_of_repetitive_text(tmp_path):
    chance = random.Random(0)
    versions = {}
    for number in range(300):
        lines = [b"%d\n" % chance.randrange(chance.choice([2, 5, 200])) for _ in range(chance.randrange(80))]
        edited = [
            new for line in lines for new in chance.choice([[line]] * 12 + [[], [b"x\n"], [line, line]])
        ]
        versions[f"{number}.py"] = (b"".join(lines), b"".join(edited))
    assert_git_applies(tmp_path, versions)


def test_a_long_repetitive_file_shows_only_the_lines_that_changed():
    before = b"x = old()\nprint(x)\n\n" * 20_000
    marks = [
        line[:1] for line in diff.unified("a.py", before, before.replace(b"old", b"new")).split(b"\n")[2:]
    ]
    assert (marks.count(b"-"), marks.count(b"+")) == (20_000, 20_000)


@pytest.mark.parametrize(("level", "heading"), [(Level.REPAIRED, b" repaired: pad"), (Level.MIGRATED, b"")])
def test_a_hunk_says_when_it_is_a_repair(level, heading):
    path = Path("/p/a.py")
    before = b"".join(b"line %d\n" % number for number in range(1, 31))
    after = before.replace(b"line 2\n", b"two\n").replace(b"line 20\n", b"twenty\n")
    file = FileResult(path, before, after, [Finding("pad", level, Location(path, 20), "")])
    headers = [line for line in diff.file_patch(file, path.parent).split(b"\n") if line.startswith(b"@@")]
    assert headers == [b"@@ -1,5 +1,5 @@", b"@@ -17,7 +17,7 @@" + heading]
