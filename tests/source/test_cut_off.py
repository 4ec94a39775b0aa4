"""A write of three files that change together, cut off at each of its calls to the system."""

import errno
import io
import itertools
import os
import signal
import sys

import pytest

from tests.toy_rules import NEW, OLD, contents, in_child, migrate, rewrite, save, substitute
from tf1migrate.engine.run import write
from tf1migrate.source import backups, git

NAMES = ["a.py", "pkg/b.py", "pkg/c.py"]
ALL_OLD, ALL_NEW = dict.fromkeys(NAMES, OLD), dict.fromkeys(NAMES, NEW)
NEED_ROOM = {"open", "write", "flush", "fsync", "chmod", "utime", "replace"}


def all_or_nothing(project, options):
    """As a real plan across files, it can be made only from their old state."""
    if all("old" in module.text for module in project.modules.values()):
        yield from substitute(joint=True)(project, options)


PLAN = [all_or_nothing]
next_runs = pytest.mark.parametrize(
    ("next_stages", "expected"), [(PLAN, ALL_NEW), ([], ALL_OLD)], ids=["completes", "undoes"]
)


@pytest.fixture(autouse=True)
def steps_of_this_project_alone(monkeypatch, state):
    monkeypatch.setattr(git, "unrestorable", lambda paths: [])
    monkeypatch.setattr(backups, "stored", list)


def write_until(step, fault, result, calls=None):
    """Call `fault` just before a step. The profiler sees each call, so none has to be listed here."""
    steps = itertools.count()

    def watch(frame, event, function):
        if event != "c_call" or function.__name__ not in (calls or [function.__name__]):
            return
        on_stream = isinstance(getattr(function, "__self__", None), io.IOBase)
        is_step = on_stream or function.__module__ in ("posix", "io", "_io") and function is not os.fspath
        is_step = is_step and frame.f_globals["__name__"] != "tf1migrate.source.locking"
        if is_step and next(steps) == step:
            fault(function.__name__)

    sys.setprofile(watch)
    try:
        write(result, backs_up=False)
    finally:
        sys.setprofile(None)
    return next(steps) > step


def killed_at(step, folder, stages=PLAN, calls=None):
    result = migrate(folder, stages=stages)

    def work():
        write_until(step, lambda _: os.kill(os.getpid(), signal.SIGKILL), result, calls)

    status = in_child(work)
    assert status in (0, -signal.SIGKILL)
    return status != 0


def fresh_projects(tmp_path):
    for step in itertools.count():
        save(tmp_path / str(step), ALL_OLD)
        yield step, tmp_path / str(step)


def new_files(folder):
    """How many are new. Fails unless each is wholly old or wholly new."""
    texts = [(folder / name).read_text() for name in NAMES]
    assert set(texts) <= {OLD, NEW}
    return texts.count(NEW)


@next_runs
def test_killed_at_any_step(tmp_path, next_stages, expected):
    seen = set()
    for step, folder in fresh_projects(tmp_path):
        if not killed_at(step, folder):
            break
        if new_files(folder) == len(NAMES) and not any(folder.rglob("*.journal")):
            break  # the write was done
        seen.add(new_files(folder))
        assert rewrite(folder, stages=next_stages).exit_status == 0
        assert contents(folder) == expected
    assert seen == {0, 1, 2, 3}


@next_runs
@pytest.mark.parametrize("second_stages", [PLAN, []], ids=["while completing", "while undoing"])
@pytest.mark.parametrize("renamed", [1, 2])
def test_the_next_run_is_killed_too(tmp_path, renamed, second_stages, next_stages, expected):
    for step, folder in fresh_projects(tmp_path):
        assert killed_at(renamed, folder, calls=["replace"])
        for scrap in folder.rglob(".tf1migrate-*"):
            os.utime(scrap, (0, 0))  # real runs are more than a tick of the file clock apart
        if not killed_at(step, folder, second_stages, ["fsync", "replace", "unlink"]):
            break
        new_files(folder)
        has_journal = any(folder.rglob("*.journal"))
        finished = ALL_NEW if second_stages and not has_journal else expected
        assert rewrite(folder, stages=next_stages).exit_status == 0
        assert contents(folder) == finished
    assert step > 3


def test_interrupted_at_any_step(tmp_path):
    def ctrl_c(call):
        raise KeyboardInterrupt

    for step, folder in fresh_projects(tmp_path):
        try:
            assert not write_until(step, ctrl_c, migrate(folder, stages=PLAN))
            break
        except KeyboardInterrupt:
            assert new_files(folder) in (0, 3)
        assert rewrite(folder, stages=PLAN).exit_status == 0
        assert contents(folder) == ALL_NEW
    assert step > len(NEED_ROOM)


@pytest.mark.parametrize("stays_full", [False, True], ids=["for a moment", "for the rest of the run"])
def test_the_disk_is_full_at_any_step(tmp_path, monkeypatch, stays_full):
    failed = []

    def no_room(*arguments):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill(call):
        failed.append(call)
        if stays_full:
            disk.setattr(os, "fsync", no_room)
            disk.setattr(os, "replace", no_room)
        no_room()

    for step, folder in fresh_projects(tmp_path):
        result = migrate(folder, stages=PLAN)
        with monkeypatch.context() as disk:
            if not write_until(step, fill, result, NEED_ROOM):
                break
        assert result.exit_status == 2 and os.strerror(errno.ENOSPC) in result.errors[0]
        if stays_full and new_files(folder):
            assert "back; the next run will" in result.errors[1]
        else:
            assert contents(folder) == ALL_OLD
        assert rewrite(folder, stages=PLAN).exit_status == 0
        assert contents(folder) == ALL_NEW
    assert all(failed.count(call) >= len(NAMES) for call in ("open", "write", "fsync", "replace"))


def test_a_run_that_only_looks_leaves_a_torn_plan_as_it_is(tmp_path):
    save(tmp_path, ALL_OLD)
    assert killed_at(1, tmp_path, calls=["replace"])
    torn = contents(tmp_path)
    migrate(tmp_path)
    assert contents(tmp_path) == torn


def test_an_edit_made_after_the_kill_is_kept_and_reported(tmp_path):
    save(tmp_path, ALL_OLD)
    assert killed_at(1, tmp_path, calls=["replace"])
    save(tmp_path, {"a.py": NEW + "mine = 1\n"})
    assert "cut off" in rewrite(tmp_path).errors[0]
    assert contents(tmp_path) == ALL_NEW | {"a.py": NEW + "mine = 1\n"}


def test_a_journal_is_not_replayed_outside_path(tmp_path):
    save(tmp_path, ALL_OLD)
    assert killed_at(2, tmp_path, calls=["replace"])
    torn = contents(tmp_path)
    assert "cut off" in rewrite(tmp_path / "a.py", stages=[]).errors[0]
    assert all(contents(tmp_path)[name] == torn[name] for name in NAMES)
    rewrite(tmp_path, stages=[])
    assert contents(tmp_path) == ALL_OLD
