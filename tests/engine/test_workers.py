import ast
import os
import signal
import threading
import time

import pytest

from tests.toy_rules import NEW, OLD, contents, leftovers, migrate, rewrite, save, substitute
from tf1migrate.analysis.project import summary
from tf1migrate.analysis.spread import for_each, plans_of_each, survey
from tf1migrate.core.edits import Plan, insert
from tf1migrate.engine import run
from tf1migrate.engine.crew import CrewFailed

FILES = dict.fromkeys(["a.py", "b.py", "c.py", "d.py"], OLD)
HERE = {(os.getpid(), os.getpid())}


@summary
def surveyed_in(project, module):
    return os.getpid()


def sign(project, module):
    """Append the id of this process, and that of the one which surveyed a.py."""
    if "poison" in module.text:
        os.kill(os.getpid(), signal.SIGKILL)
    if (once := module.path.with_suffix(".once")).exists():
        once.unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    line = f"ids = {os.getpid()}, {surveyed_in(project, project.modules[project.root / 'a.py'])}\n"
    yield Plan("sign", {module.path: [insert(len(module.text), line)]})


def signing(project, options):
    survey(project, project.modules.values(), surveyed_in)
    return plans_of_each(project, project.modules.values(), sign)


def signatures(folder):
    return [ast.literal_eval(text.removeprefix(NEW + "ids = ")) for text in contents(folder).values()]


def test_a_small_run_starts_no_process(tmp_path):
    save(tmp_path, FILES)
    rewrite(tmp_path, stages=[substitute(), signing], jobs=8)
    assert set(signatures(tmp_path)) == HERE


def test_workers_share_the_files_and_each_others_summaries(tmp_path, any_size):
    save(tmp_path, FILES)
    rewrite(tmp_path, stages=[substitute(), signing], jobs=2)
    editors, surveyors = map(set, zip(*signatures(tmp_path), strict=True))
    assert len(editors - {os.getpid()}) == 2 and len(surveyors) == 1
    for pid in editors:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_a_dead_worker_is_replaced(tmp_path, any_size):
    save(tmp_path, FILES | {"b.once": ""})
    assert rewrite(tmp_path, stages=[substitute(), signing], jobs=2).exit_status == 0
    editors = {editor for editor, _ in signatures(tmp_path)}
    assert len(editors - {os.getpid()}) == 2


def test_a_file_that_kills_every_worker_costs_only_itself(tmp_path, any_size):
    save(tmp_path, FILES | {"b.py": OLD + "# poison\n"})
    (finding,) = leftovers(rewrite(tmp_path, stages=[signing], jobs=2))
    assert finding.location.path.name == "b.py" and "died" in finding.message
    assert [name for name, text in contents(tmp_path).items() if "ids" not in text] == ["b.py"]


def test_the_work_is_done_even_if_no_worker_can_start(tmp_path, any_size, monkeypatch):
    def refuse():
        raise BlockingIOError("too many processes")

    monkeypatch.delenv("TF1MIGRATE_DEBUG")
    monkeypatch.setattr(os, "fork", refuse)
    save(tmp_path, FILES)
    rewrite(tmp_path, stages=[substitute(), signing], jobs=2)
    assert set(signatures(tmp_path)) == HERE


def test_a_host_with_other_threads_is_not_forked(tmp_path, any_size, monkeypatch):
    monkeypatch.setattr(threading, "active_count", lambda: 2)
    save(tmp_path, FILES)
    rewrite(tmp_path, stages=[substitute(), signing], jobs=2)
    assert set(signatures(tmp_path)) == HERE


def test_workers_that_fall_out_of_step_leave_the_work_to_one_process(tmp_path, any_size, monkeypatch):
    def lopsided(project, options):
        if project.share.owns(project.root / "a.py"):
            for_each(project, [], str)
        return []

    save(tmp_path, FILES)
    with pytest.raises(CrewFailed, match="out of step"):
        migrate(tmp_path, stages=[lopsided], jobs=2)
    monkeypatch.delenv("TF1MIGRATE_DEBUG")
    rewrite(tmp_path, stages=[substitute(), lopsided, signing], jobs=2)
    assert set(signatures(tmp_path)) == HERE


def test_an_idle_worker_takes_over_the_files_of_a_busy_one(tmp_path, any_size):
    def wait_for_the_rest(module):
        module.path.with_suffix(".done").touch()
        while module.path.name == "a.py" and len(list(tmp_path.glob("*.done"))) < len(FILES):
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return module.path.name

    def stage(project, options):
        assert for_each(project, list(project.modules.values()), wait_for_the_rest, helps_out=True) == [
            *FILES
        ]
        return []

    save(tmp_path, FILES)
    deadline = time.monotonic() + 60
    assert not migrate(tmp_path, stages=[stage], jobs=2).findings


@pytest.mark.parametrize("spoiled", FILES)
def test_a_plan_that_spoils_one_workers_file_is_dropped_by_all(tmp_path, any_size, monkeypatch, spoiled):
    monkeypatch.delenv("TF1MIGRATE_DEBUG")
    save(tmp_path, FILES | {spoiled: OLD + "old = 1\n"})
    stages = [substitute(by="new + 1 or print", joint=True)]
    alone, together = (migrate(tmp_path, stages=stages, jobs=jobs) for jobs in (1, 2))
    assert [finding.rule for finding in together.findings] == ["internal-error"]
    assert together == alone and not any(file.changed for file in together.files)


def test_progress_is_told_of_each_stage(tmp_path, any_size):
    save(tmp_path, FILES)
    told = []
    run.migrate([tmp_path], run.Options(jobs=2), progress=lambda done, total: told.append(done / total))
    assert told == [(number + 1) / len(run.STAGES) for number in range(len(run.STAGES))]
