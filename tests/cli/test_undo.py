"""`undo`, and the files that `rewrite` makes."""

import itertools
import json
import os
import signal
import subprocess
from zipfile import ZipFile

import pytest

from tests.toy_rules import contents, in_child, save
from tf1migrate.source import backups, locking

OLD = "import tensorflow as tf\nlog = tf.log\n"
CRF = "import tensorflow as tf\ndef f(x, y, n):\n    return tf.contrib.crf.crf_decode(x, y, n)\n"
SUPPORT = {"tf1_support/__init__.py", "tf1_support/crf.py"}

pytestmark = pytest.mark.usefixtures("state")


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def before_rename(number, action, monkeypatch):
    real, calls = os.replace, itertools.count()
    monkeypatch.setattr(os, "replace", lambda *paths: (next(calls) == number and action(), real(*paths)))


def ctrl_c():
    raise KeyboardInterrupt


def test_undo_gives_back_the_bytes_and_removes_what_was_made(cli, project):
    files = {"a.py": CRF, "b.py": OLD.replace("\n", "\r\n")}
    save(project, files)
    (project / "b.py").chmod(0o750)
    cli("rewrite", ".")
    assert contents(project).keys() >= SUPPORT
    save(project, {"tf1_support/__pycache__/crf.cpython-311.pyc": "compiled"})
    cli("rewrite", ".")  # changes nothing, and so is not the one to undo
    assert cli("undo").exit_code == 0
    assert contents(project) == files and not (project / "tf1_support").exists()
    assert (project / "b.py").stat().st_mode & 0o777 == 0o750
    assert cli("undo").exit_code == 2


def test_an_edited_file_is_named_and_keeps_the_support_files_that_it_imports(cli, project):
    save(project, {"a.py": CRF, "b.py": OLD})
    cli("rewrite", ".")
    made = contents(project) | {"a.py": contents(project)["a.py"] + "mine = 1\n"}
    save(project, made)
    result = cli("undo")
    assert result.exit_code == 1 and "kept a.py, which was edited" in result.stderr
    assert contents(project) == made | {"b.py": OLD}
    with ZipFile(backups.stored()[0]) as archive:
        assert CRF.encode() in map(archive.read, archive.namelist())


def test_rewrites_are_undone_last_first_or_by_path(cli, project):
    files = {"a.py": CRF, "b.py": CRF, "c.py": OLD, "d.py": OLD}
    save(project, files)
    for names in (["a.py"], ["b.py"], ["c.py", "d.py"]):
        cli("rewrite", *names)
    assert cli("undo", "c.py").exit_code == cli("undo", "a.py").exit_code == 0
    now = contents(project)
    assert [name for name in files if now[name] == files[name]] == ["a.py", "c.py"] and now.keys() >= SUPPORT
    assert [cli("undo").exit_code for _ in range(4)] == [0, 0, 0, 2]
    assert contents(project) == files


def test_one_undo_covers_all_the_projects_of_a_run(cli, project):
    save(project, files := {"x/a.py": OLD, "y/a.py": OLD})
    cli("rewrite", "x", "y")
    assert cli("undo").exit_code == 0 and contents(project) == files


@pytest.mark.parametrize("renamed", range(5))
@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_killed_run_can_be_undone(cli, project, monkeypatch, renamed, is_resumed):
    save(project, files := {"a.py": CRF, "b.py": CRF, "c.py": OLD})

    def work():
        before_rename(renamed, lambda: os.kill(os.getpid(), signal.SIGKILL), monkeypatch)
        cli("rewrite", ".")

    assert in_child(work) == -signal.SIGKILL
    now = contents(project)
    assert now["a.py"] == now["b.py"] == CRF or now.keys() >= SUPPORT
    if is_resumed:
        assert cli("rewrite", ".").exit_code != 2
        assert not list(project.rglob(".tf1migrate-*")) and contents(project).keys() >= SUPPORT
    assert cli("undo").exit_code == 0
    assert contents(project) == files and not (project / "tf1_support").exists()


def test_ctrl_c_says_what_was_written_and_leaves_no_unused_support(cli, project, monkeypatch):
    save(project, {"a.py": OLD, "b.py": CRF})
    made = cli("rewrite", "--check", ".").stderr.count("would create")
    before_rename(made + 1, ctrl_c, monkeypatch)
    result = cli("rewrite", ".")
    assert result.exit_code == 130 and "wrote a.py\nWrote 1 of" in result.stderr
    assert not (project / "tf1_support").exists()
    cli("undo")
    assert contents(project) == {"a.py": OLD, "b.py": CRF}


def test_what_is_kept_is_bounded(cli, project, monkeypatch):
    monkeypatch.setattr(backups, "MAX_PER_PROJECT", 2)
    for most_bytes, kept in ((10**6, 1), (10**6, 2), (10**6, 2), (1, 1)):
        monkeypatch.setattr(backups, "MAX_BYTES", most_bytes)
        save(project, {"a.py": OLD})
        cli("rewrite", ".")
        assert len(backups.stored()) == kept
    assert cli("undo").exit_code == 0 and contents(project) == {"a.py": OLD}


@pytest.mark.parametrize(("index", "cause"), [("{", "is damaged"), ('{"format_version": 2}', "upgrade")])
def test_a_backup_that_cannot_be_read_is_named(cli, project, index, cause):
    save(project, {"a.py": OLD})
    cli("rewrite", ".")
    with ZipFile(backups.stored()[0], "w") as archive:
        archive.writestr("index.json", index)
    result = cli("undo")
    assert result.exit_code == 2 and cause in result.stderr


def test_with_no_room_for_a_backup_only_what_git_holds_is_replaced(cli, project, state):
    (state / "undo").touch()
    save(project, dict.fromkeys(["clean.py", "edited.py", "skipped.py"], OLD))
    for command in ("init", "add .", "commit -m x", "update-index --skip-worktree skipped.py"):
        git(*command.split())
    save(project, mine := dict.fromkeys(["edited.py", "skipped.py", "new.py"], OLD + "mine = 1\n"))
    result = cli("rewrite", ".")
    assert result.exit_code == 2 and "TF1MIGRATE_STATE_DIR" in result.stderr
    assert contents(project) == mine | {"clean.py": OLD.replace("tf.log", "tf.math.log")}


def test_new_files_in_check_json_and_questions(cli, project):
    save(project, {"a.py": CRF})
    assert "would create tf1_support/crf.py" in cli("rewrite", "--check", ".").stderr
    files = json.loads(cli("rewrite", "--check", "--output-format=json", ".").stdout)["files"]
    assert {file["path"] for file in files if not file["new"]} == {"a.py"}
    assert "comes with tf1_support/crf.py" in cli("rewrite", "-i", ".", stdin="n\n" * 9).stderr
    assert not (project / "tf1_support").exists()
    assert " new, in tf1_support)" in cli("rewrite", ".").stderr


@pytest.mark.parametrize("locked", [["a.py"], ["a.py", "b.py"]])
def test_a_read_only_file_does_not_hold_back_those_that_share_its_support(cli, project, locked):
    save(project, {"a.py": CRF, "b.py": CRF})
    for name in locked:
        (project / name).chmod(0o444)
    assert cli("rewrite", ".").exit_code == 2
    assert [name for name, text in sorted(contents(project).items()) if text == CRF] == locked
    assert (project / "tf1_support").exists() == (len(locked) == 1)


@pytest.mark.parametrize("cause", ["a symbolic link", "read-only", "not a folder", "would hide"])
def test_a_support_folder_that_cannot_be_written(cli, project, tmp_path, cause):
    save(project, {"a.py": CRF, "b.py": OLD})
    (elsewhere := tmp_path / "elsewhere").mkdir()
    folder = project / "tf1_support"
    obstacles = {
        "a symbolic link": lambda: folder.symlink_to(elsewhere),
        "read-only": lambda: folder.mkdir(0o555),
        "not a folder": folder.touch,
        "would hide": folder.with_suffix(".py").touch,
    }
    obstacles[cause]()
    before = contents(project)
    result = cli("rewrite", ".")
    assert result.exit_code == 2 and cause in result.stderr and "a.py: it needs tf1_support" in result.stderr
    assert contents(project) == before | {"b.py": OLD.replace("tf.log", "tf.math.log")}
    assert not list(elsewhere.iterdir())


@pytest.mark.parametrize("second", [["rewrite", "."], ["rewrite", "sub"], ["undo"]], ids=" ".join)
def test_one_writer_at_a_time(cli, project, monkeypatch, second):
    monkeypatch.setattr(locking, "WAIT_SECONDS", 0)
    save(project, dict.fromkeys(["a.py", "sub/b.py", "sub/c.py"], OLD))
    meanwhile = []
    before_rename(1, lambda: meanwhile.append(cli(*second)), monkeypatch)
    assert cli("rewrite", ".").exit_code == 0
    assert meanwhile[0].exit_code == 2 and "another run is writing" in meanwhile[0].stderr
    assert set(contents(project).values()) == {OLD.replace("tf.log", "tf.math.log")}
