import itertools
import os
import resource
import signal

import pytest

from tests.toy_rules import NEW, OLD, contents, in_child, migrate, rewrite, save, substitute
from tf1migrate.engine.run import write

NAMES = ["a.py", "pkg/b.py", "pkg/c.py"]
ALL_OLD = dict.fromkeys(NAMES, OLD)
JOINT = [substitute(joint=True)]


@pytest.mark.parametrize("room", [1_000, 6_000], ids=["for no large file", "for no journal"])
def test_a_disk_that_fills_up_leaves_everything_as_it_was(tmp_path, room):
    files = dict.fromkeys(NAMES, OLD + "#" * 4_000 + "\n") | {"a.py": OLD}
    save(tmp_path, files)

    def work():  # the kernel cuts the write short, as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        return rewrite(tmp_path, stages=JOINT).exit_status

    assert in_child(work) == 2
    assert contents(tmp_path) == files


@pytest.mark.parametrize("locked", ["pkg/b.py", "pkg"])
def test_read_only_holds_back_its_plan_and_no_other(tmp_path, locked):
    save(tmp_path, ALL_OLD | {"other.py": "apart = 1\n"})
    (tmp_path / locked).chmod(0o555)
    result = rewrite(tmp_path, stages=[*JOINT, substitute("apart", "done")])
    (tmp_path / locked).chmod(0o755)
    assert contents(tmp_path) == ALL_OLD | {"other.py": "done = 1\n"}
    assert "read-only" in result.errors[0] and "a.py" in result.errors[0]
    assert [file.path.name for file in result.files if file.changed] == ["other.py"]


def test_a_file_edited_during_the_run_keeps_the_edit(tmp_path):
    save(tmp_path, ALL_OLD)
    result = migrate(tmp_path, stages=JOINT)
    save(tmp_path, {"pkg/c.py": "mine = 1\n"})
    write(result)
    assert contents(tmp_path) == ALL_OLD | {"pkg/c.py": "mine = 1\n"}
    assert "edited during the run" in result.errors[0]


def test_a_hard_link_keeps_the_old_text(tmp_path):
    save(tmp_path, {"a.py": OLD})
    os.link(tmp_path / "a.py", tmp_path / "a.backup")
    rewrite(tmp_path)
    assert contents(tmp_path) == {"a.py": NEW, "a.backup": OLD}


@pytest.mark.parametrize("mode", [0o755, 0o640, 0o600])
def test_the_mode_and_the_owner_survive(tmp_path, mode):
    path = tmp_path / "a.py"
    path.write_text(OLD)
    path.chmod(mode)
    os.utime(path, (0, 0))
    if os.geteuid() == 0:
        os.chown(path, 1234, 1234)
    before = path.stat()
    rewrite(tmp_path)
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, before.st_uid, before.st_gid)
    assert after.st_mtime > 0  # or Python would go on using its cached bytecode


def test_awkward_names(tmp_path):
    names = ["my models/día 1.py", "模型.py", "-x.py", "n" * 250 + ".py"]
    save(tmp_path, dict.fromkeys(names, OLD))
    rewrite(tmp_path)
    assert contents(tmp_path) == dict.fromkeys(names, NEW)


MANY = [f"file{number:03}.py" for number in range(200)]


def test_among_many_files_only_those_at_fault_stay(tmp_path):
    save(tmp_path, dict.fromkeys(MANY, OLD))
    result = migrate(tmp_path)
    (tmp_path / MANY[150]).chmod(0o444)
    save(tmp_path, {MANY[20]: "mine = 1\n"})
    write(result)
    assert contents(tmp_path) == dict.fromkeys(MANY, NEW) | {MANY[20]: "mine = 1\n", MANY[150]: OLD}
    assert ["edited" in error for error in result.errors] == [True, False]


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_ctrl_c_among_many_files_leaves_each_whole_and_the_next_run_ends_the_work(tmp_path, call):
    save(tmp_path, dict.fromkeys(MANY, OLD))
    real, calls = getattr(os, call), itertools.count()

    def interrupting(*arguments):
        if next(calls) == 50:
            os.kill(os.getpid(), signal.SIGINT)
        return real(*arguments)

    def work():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        setattr(os, call, interrupting)
        with pytest.raises(KeyboardInterrupt):
            rewrite(tmp_path)
        return 0

    assert in_child(work) == 0
    left = contents(tmp_path)
    assert {left.pop(name) for name in MANY} <= {OLD, NEW}
    assert all(name.endswith(".journal") for name in left)
    rewrite(tmp_path)
    assert contents(tmp_path) == dict.fromkeys(MANY, NEW)
