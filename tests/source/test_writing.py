import errno
import itertools
import os
import resource
import signal

import pytest

from tests.toy_rules import NEW, OLD, contents, migrate, rewrite, save, substitute
from tf1migrate.engine.run import write

NAMES = ["a.py", "pkg/b.py", "pkg/c.py"]
ALL_OLD, ALL_NEW = dict.fromkeys(NAMES, OLD), dict.fromkeys(NAMES, NEW)
JOINT = [substitute(joint=True)]


def in_child(work):
    """Run in a process of its own; returns its exit code, or minus the signal that ended it."""
    if (pid := os.fork()) == 0:
        try:
            os._exit(work() or 0)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def killed_at(step, folder, calls=("fsync", "replace", "unlink"), stages=JOINT):
    """Rewrite, with a real SIGKILL just before the given step of the writing."""

    def work():
        steps = itertools.count()
        for name in calls:

            def fatal(*arguments, real=getattr(os, name)):  # noqa: B008
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                return real(*arguments)

            setattr(os, name, fatal)
        rewrite(folder, stages=stages)

    return in_child(work) == -signal.SIGKILL


def sources(folder):
    return {name: text for name, text in contents(folder).items() if name.endswith(".py")}


def test_killed_at_any_step_each_file_is_whole_and_the_next_run_finishes(tmp_path):
    # This rule needs to see all three files in their old state, as a plan across files does.
    def all_or_nothing(project, options):
        if all("old" in module.text for module in project.modules.values()):
            yield from JOINT[0](project, options)

    was_torn = False
    for step in itertools.count():
        folder = tmp_path / str(step)
        save(folder, ALL_OLD)
        if not killed_at(step, folder):
            break
        assert set(sources(folder).values()) <= {OLD, NEW}
        was_torn |= len(set(sources(folder).values())) == 2
        assert rewrite(folder, stages=[all_or_nothing]).exit_status == 0
        assert contents(folder) == ALL_NEW
    assert was_torn


def test_a_torn_plan_is_undone_if_the_next_run_does_not_make_it(tmp_path):
    save(tmp_path, ALL_OLD)
    assert killed_at(1, tmp_path, ["replace"])
    torn = contents(tmp_path)
    migrate(tmp_path)
    assert contents(tmp_path) == torn  # a run that only looks changes nothing
    rewrite(tmp_path, stages=[])
    assert contents(tmp_path) == ALL_OLD


def test_an_edit_made_after_the_kill_is_kept_and_reported(tmp_path):
    save(tmp_path, ALL_OLD)
    assert killed_at(1, tmp_path, ["replace"])
    save(tmp_path, {"a.py": NEW + "mine = 1\n"})
    assert "cut off" in rewrite(tmp_path).errors[0]
    assert contents(tmp_path) == ALL_NEW | {"a.py": NEW + "mine = 1\n"}


def test_a_journal_is_not_replayed_outside_path(tmp_path):
    save(tmp_path, ALL_OLD)
    assert killed_at(2, tmp_path, ["replace"])
    torn = sources(tmp_path)
    assert "cut off" in rewrite(tmp_path / "a.py", stages=[]).errors[0]
    assert sources(tmp_path) == torn
    rewrite(tmp_path, stages=[])
    assert contents(tmp_path) == ALL_OLD


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.EIO, "Input/output error")])
def test_a_failure_between_two_files_puts_the_first_back(tmp_path, monkeypatch, error):
    save(tmp_path, ALL_OLD)
    real, steps = os.replace, itertools.count()

    def second_fails(source, target):
        if next(steps) == 1:
            raise error
        real(source, target)

    monkeypatch.setattr(os, "replace", second_fails)
    if isinstance(error, OSError):
        assert rewrite(tmp_path, stages=JOINT).exit_status == 2
        assert contents(tmp_path) == ALL_OLD
    else:
        with pytest.raises(KeyboardInterrupt):
            rewrite(tmp_path, stages=JOINT)
        assert sources(tmp_path) == ALL_OLD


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
