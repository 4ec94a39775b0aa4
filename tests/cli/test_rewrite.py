import os
import pty
import re
import subprocess
import sys

import pytest

import tf1migrate
from tests.programs import BLOCKED, NEW, OLD, git, repository, save
from tf1migrate.cli.console import ProgressBar

ROOT = os.path.dirname(os.path.dirname(tf1migrate.__file__))


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {"PATH": os.environ["PATH"], "PYTHONPATH": ROOT, "TERM": "xterm", **variables}
    command = [sys.executable, "-m", "tf1migrate", *arguments]
    with (
        subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while chunk := screen.read(4096):
                shown += chunk
        except OSError:  # how Linux says that the other end is closed
            pass
    return shown


@pytest.mark.parametrize(
    ("source", "flags", "status", "on_disk"),
    [
        (OLD, [], 0, NEW),
        (OLD, ["--check"], 1, OLD),
        (OLD, ["--dry-run"], 1, OLD),
        (OLD, ["--check", "--exit-zero"], 0, OLD),
        (OLD, ["--exclude", "a.py"], 0, OLD),
        (OLD, ["--select", "declined"], 0, OLD),
        (OLD, ["--select", "no-such-rule"], 2, OLD),
        (OLD, ["--target", "1.15"], 2, OLD),
        (OLD, ["missing.py"], 2, NEW),
        (OLD, ["missing.py", "--exit-zero"], 2, NEW),
        (OLD, [""], 2, OLD),
        (OLD, ["-"], 2, OLD),
        (OLD, ["--stdin-filename", "a.py"], 2, OLD),
        (OLD, ["--diff", "--output-format", "json"], 2, OLD),
        (OLD, ["--report", "a.py"], 2, OLD),
        (OLD, ["--report", "nowhere/r.html"], 2, OLD),
        (NEW, ["--check"], 0, NEW),
        (BLOCKED, [], 1, BLOCKED),
    ],
)
def test_exit_status_and_what_is_written(cli, project, source, flags, status, on_disk):
    save(project, {"a.py": source})
    assert cli("rewrite", "a.py", *flags).exit_code == status
    assert (project / "a.py").read_bytes() == on_disk


def test_the_diff_is_what_a_run_writes(cli, project, tmp_path):
    files = {
        "crlf.py": OLD.replace(b"\n", b"\r\n"),
        "déjà vu/latin.py": b"# coding: latin-1\n# \xe9\n" + OLD,
        "bom.py": b"\xef\xbb\xbf" + OLD.rstrip(),
    }
    copy = save(tmp_path / "copy", files)
    save(project, files)
    git(copy, "apply", "--whitespace=nowarn", stdin=cli("rewrite", "--diff", ".").stdout_bytes)
    assert cli("rewrite", ".").stdout == ""
    for name, before in files.items():
        assert before != (project / name).read_bytes() == (copy / name).read_bytes()


def test_findings_and_the_summary(cli, project):
    repository(project, {"src/a.py": BLOCKED, "b.py": BLOCKED, "c.py": OLD})
    verbose = cli("rewrite", ".", "--check", "--verbose").stderr.splitlines()
    lines = cli("rewrite", ".").stderr.splitlines()
    assert lines[0].startswith("b.py:3:7: ") and lines[0].endswith("[blocked]")
    assert lines[1].startswith("src/a.py:3:7: ")
    assert f"  blocked   {lines[0].split()[1]}: 2 places in 2 files" in verbose
    assert "  blocked      2  will not run on TF2" in verbose
    assert "Programs: 2 will not run, 1 is native" in lines
    assert lines[-1] == "Changed 1 of 3 files. 2 findings are left for a person."


def test_statistics_count_by_rule(cli, project):
    save(project, {"a.py": BLOCKED, "b.py": BLOCKED, "c.py": OLD})
    lines = cli("rewrite", ".", "--check", "--statistics").stderr.splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [["2", "blocked"], ["1", "migrated"]]
    assert "would change c.py" in lines


def test_colour_only_on_a_terminal_and_never_from_the_source(cli, project):
    save(project, {"\x1b]0;title\x07.py": OLD + "# \x1b[2J \x9b2J \u202e\n".encode()})
    coloured = on_a_terminal("rewrite", "--diff", "--check", ".")
    assert b"\x1b[32m+print(tf.math.log(2.0))" in coloured
    plain = on_a_terminal("rewrite", "--diff", "--check", ".", NO_COLOR="1")
    assert rb"# \x1b[2J \x9b2J \u202e" in plain and rb"would change \x1b]0;title\x07.py" in plain
    assert b"\x1b" not in plain and plain.isascii()
    assert "\x1b" not in cli("rewrite", "--check", "-v", ".").stderr


@pytest.mark.parametrize(
    ("is_terminal", "delay", "drawn"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_the_progress_bar_waits_and_needs_a_terminal(capsys, monkeypatch, is_terminal, delay, drawn):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with ProgressBar(delay) as bar:
        bar("files", 1, 2)
    assert ("[############------------] 1/2 files" in capsys.readouterr().err) == drawn


def test_stdin_to_stdout(cli, project):
    assert cli("rewrite", "-", stdin=OLD.replace(b"\n", b"\r\n")).stdout_bytes == NEW.replace(b"\n", b"\r\n")
    assert cli("rewrite", "-", stdin=BLOCKED).stderr.startswith("stdin.py:3:7: ")
    assert cli("rewrite", "-", "--check", stdin=OLD).stdout == ""
    broken = cli("rewrite", "-", stdin=OLD + b"def (\xff")
    assert (broken.exit_code, broken.stdout_bytes) == (1, OLD + b"def (\xff")
    assert list(project.iterdir()) == []


def test_stdin_stands_for_a_file_of_a_project(cli, project):
    on_disk = {
        "a.py": b"",
        "common.py": b"import tensorflow as tf\n",
        "setup.cfg": b"[tf1migrate]\nexclude = b.py",
    }
    save(project, on_disk)
    source = b"from common import tf\n\nprint(tf.log(2.0))\n"
    assert "tf.math.log" in cli("rewrite", "-", "--stdin-filename", "a.py", stdin=source).stdout
    assert cli("rewrite", "-", "--stdin-filename", "b.py", stdin=OLD).stdout_bytes == OLD
    assert cli("rewrite", "-", "--stdin-filename", ".", stdin=OLD).exit_code == 2
    assert {path.name: path.read_bytes() for path in project.iterdir()} == on_disk


@pytest.mark.parametrize(
    ("answers", "accepted", "questions"),
    [("y\nn\nYes\n", "ac", 3), ("n\na\n", "bc", 2), ("y\nq\n", "a", 2), ("what\n\ny\n", "a", 4)],
)
def test_interactive(cli, project, answers, accepted, questions):
    save(project, {f"{name}.py": OLD for name in "abc"})
    done = cli("rewrite", "--interactive", ".", stdin=answers)
    assert "".join(name for name in "abc" if (project / f"{name}.py").read_bytes() == NEW) == accepted
    assert done.stderr.count("Apply?") == questions
    assert "-print(tf.log(2.0))\n+print(tf.math.log(2.0))" in done.stderr
    assert (done.exit_code, done.stdout) == (1, "")  # what was skipped is left for a person


@pytest.mark.parametrize(("answer", "status"), [("y", 0), ("n", 1)])
def test_interactive_asks_only_where_there_is_a_diff(cli, project, answer, status):
    source = b"import tensorflow as tf\n\nflags = tf.flags\nflags.DEFINE_bool('a', True, '')\n"
    save(project, {"a.py": source})
    done = cli("rewrite", "--interactive", ".", stdin=f"{answer}\n")
    assert (done.exit_code, done.stderr.count("Apply?")) == (status, 1)
    assert ((project / "a.py").read_bytes() == source) == (answer == "n")


def test_a_skipped_call_gets_one_finding(cli, project):
    calls = b"tf.log(2.0), tf.nn.dropout(x, 0.9), tf.get_collection('a')"
    save(project, {"a.py": b"import tensorflow as tf\n\ndef f(x):\n    return " + calls})
    done = cli("rewrite", "--interactive", ".", stdin="q\n")
    found = re.findall(r"^a\.py:4:(\d+): (\S+) .*\[(review|blocked)]$", done.stderr, re.MULTILINE)
    assert found == [
        ("12", "declined", "blocked"),
        ("25", "declined", "review"),
        ("48", "declined", "blocked"),
    ]


def test_rewrite_imports_nothing_heavy(project):
    save(project, {"a.py": OLD})
    command = [sys.executable, "-X", "importtime", "-m", "tf1migrate", "rewrite", "a.py"]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": ROOT})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"tensorflow", "numpy", "jinja2", "pygments", "distributed"}


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_under_stdout_is_an_error(project):
    save(project, {"a.py": OLD})
    command = [sys.executable, "-m", "tf1migrate", "rewrite", "--diff", "."]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            command, stdout=full, stderr=subprocess.PIPE, env={**os.environ, "PYTHONPATH": ROOT}
        )
    assert (done.returncode, done.stderr) == (2, b"Error: [Errno 28] No space left on device\n")


def test_ctrl_c_exits_with_130_and_changes_nothing(cli, project, monkeypatch):
    def ctrl_c(*arguments):
        raise KeyboardInterrupt

    save(project, {"a.py": OLD})
    monkeypatch.setattr("os.replace", ctrl_c)
    assert cli("rewrite", ".").exit_code == 130
    assert {path.name: path.read_bytes() for path in project.iterdir()} == {"a.py": OLD}


def test_version(cli):
    assert cli("--version").stdout == f"tf1migrate, version {tf1migrate.__version__}\n"
