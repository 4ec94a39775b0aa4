import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.toy_rules import NEW, OLD, contents, leftovers, rewrite, save, substitute
from tf1migrate.engine.stages import STAGES
from tf1migrate.source.lines import differences, equal_lines

SAVED_AS = {
    "bom": codecs.BOM_UTF8 + OLD.encode(),
    "crlf": OLD.replace("\n", "\r\n").encode(),
    "cr": OLD.replace("\n", "\r").encode(),
    "mixed": b"import tensorflow as tf\r\na = 1\nx = tf.old(1)\nb = 2\r\nc = 3\r\n",
    "no final newline": OLD.rstrip().encode(),
    "gbk": "# coding: gbk\nimport tensorflow as tf\ns = '模型'; tf.old(s)\n".encode("gbk"),
    "shift-jis": "# -*- coding: shift_jis -*-\r\ns = '表'; tf.old(s)\r\n".encode("shift_jis"),
    "latin-1": "#!/usr/bin/python é\n# coding: latin-1\ntf.old('é\x85')\n".encode("latin-1"),
    "two spellings of one character": b"# coding: cp932\n# \x87\x90\ntf.old(1)\n",
    "form feed and line separator": "\f\ns = '\u2028'\n\ftf.old(s)\n".encode(),
}


@pytest.mark.parametrize("data", SAVED_AS.values(), ids=SAVED_AS)
def test_only_the_edit_differs(tmp_path, data):
    save(tmp_path, {"a.py": data})
    assert rewrite(tmp_path).exit_status == 0
    assert (tmp_path / "a.py").read_bytes() == data.replace(b"old", b"new")


PROGRAM = """\
# coding: {0}
import tensorflow as tf
\f
kept = "{1}" \t# {1}
title = "{1}"; x = tf.placeholder(tf.float32); y = len("{1}") * tf.log(x)
with tf.Session() as sess:
\tfor n in 1.0, 2.0: print("{1}", sess.run(y, {{x: n}}))
print(kept,  title)"""


@pytest.mark.parametrize(
    ("encoding", "word"), [("utf-8", "模型🙂"), ("gbk", "模型"), ("shift_jis", "表ソ"), ("latin-1", "é\x85")]
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_a_lift_is_that_of_the_same_file_in_ascii(tmp_path, encoding, word, line_end):
    def saved(text):
        return text.replace("WORD", word).replace("\n", line_end).encode(encoding)

    clean = PROGRAM.format(encoding, "WORD")
    save(tmp_path, {"clean/main.py": clean, "saved/main.py": saved(clean)})
    assert rewrite(tmp_path / "clean", tmp_path / "saved", stages=STAGES).exit_status == 0
    lifted = (tmp_path / "clean/main.py").read_text()
    assert "Session" not in lifted and lifted.endswith("\nprint(kept,  title)")
    assert '\n\f\nkept = "WORD" \t# WORD\n' in lifted
    assert (tmp_path / "saved/main.py").read_bytes() == saved(lifted)


def test_new_lines_end_like_their_neighbours(tmp_path):
    save(tmp_path, {"a.py": b"a = 1\r\nb = old"})
    rewrite(tmp_path, stages=[substitute("old", r"2\nc = 3")])
    assert (tmp_path / "a.py").read_bytes() == b"a = 1\r\nb = 2\r\nc = 3"


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (OLD.encode() + "# 模型\n".encode("gbk"), 3, "declare its encoding"),
        ("# é\n".encode("latin-1") + OLD.encode(), 1, "declare its encoding"),
        (OLD.encode("utf-16"), 1, "save the file as UTF-8"),
        (b"# coding: klingon\n" + OLD.encode(), 1, "unknown encoding: klingon"),
        (b"# coding: hex\n" + OLD.encode(), 1, "encoding cannot be used"),
        (OLD.encode() + b"\0", 1, "null bytes"),
        (OLD.encode() + b"def f(:\n", 3, "cannot parse"),
        (OLD.encode() + b"future syntax x = 1\n", 3, "a newer Python"),
    ],
)
def test_an_unreadable_file_stays_and_the_cause_is_named(tmp_path, data, line, cause):
    save(tmp_path, {"bad.py": data, "good.py": OLD})
    (finding,) = leftovers(rewrite(tmp_path))
    assert (finding.rule, finding.location.line) == ("unreadable-file", line)
    assert cause in finding.message
    assert (tmp_path / "bad.py").read_bytes() == data
    assert (tmp_path / "good.py").read_text() == NEW


@pytest.mark.parametrize("data", [b"def f(:\n", b"# \xff\n"])
def test_a_broken_file_matters_only_if_named_or_part_of_the_program(tmp_path, data):
    save(tmp_path, {"junk.py": data, "main.py": OLD})
    assert rewrite(tmp_path).exit_status == 0
    assert rewrite(tmp_path / "junk.py").exit_status == 1
    save(tmp_path, {"main.py": "import junk\n" + OLD})
    assert [finding.location.path.name for finding in leftovers(rewrite(tmp_path))] == ["junk.py"]


def test_side_files_are_edited_and_keep_their_line_ends(tmp_path):
    save(tmp_path, {"requirements-dev.txt": "old==1\r\n", "notes.txt": "old\n", "setup.cfg": ""})
    result = rewrite(tmp_path)
    assert contents(tmp_path) == {"requirements-dev.txt": "new==1\r\n", "notes.txt": "old\n", "setup.cfg": ""}
    assert [file.path.name for file in result.files] == ["requirements-dev.txt"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from("abcdef")), st.lists(st.sampled_from("abcdef")))
def test_matched_lines_are_equal_and_ascend(old, new):
    pairs = equal_lines(old, new)
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(a[0] < b[0] and a[1] < b[1] for a, b in zip(pairs, pairs[1:], strict=False))
    assert bool(pairs) == bool(set(old) & set(new))


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 199), st.integers(0, 30), st.lists(st.sampled_from(["", "5", "x"]))))
)
def test_differences_turn_the_old_lines_into_the_new(edits):
    old = [str(number % 70) for number in range(200)]
    new = old.copy()
    for start, count, lines in edits:
        new[start : start + count] = lines
    gaps = list(differences(old, new))
    for gap in reversed(gaps):
        old[gap.old_start : gap.old_end] = new[gap.new_start : gap.new_end]
    assert old == new


def test_differences_leave_out_all_that_is_the_same():
    old = [f"line {number}" for number in range(100)]
    new = ["first", *old[:40], "edited", *old[41:70], *old[95:]]
    assert list(differences(old, new)) == [(0, 0, 0, 1), (40, 41, 41, 42), (70, 95, 71, 71)]
