import ast
import os
import signal
import threading
import time

import pytest

from tests.toy_rules import NEW, OLD, contents, leftovers, migrate, rewrite, save, substitute
from tf1migrate.analysis.project import summary
from tf1migrate.analysis.spread import (
    for_each,
    plans_of_each,
    search_ahead,
    select,
    survey,
    wide_plans_of_each,
)
from tf1migrate.core.edits import Plan, insert
from tf1migrate.core.findings import Level
from tf1migrate.engine import run
from tf1migrate.engine.crew import CrewFailed
from tf1migrate.engine.outcome import Outcome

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


def sign_the_first(project, module):
    yield Plan("sign", {project.root / "a.py": [insert(len(OLD), f"# {module.path.stem}\n")]})


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_plan_for_another_file_is_applied_only_if_it_is_declared_wide(
    tmp_path, any_size, monkeypatch, jobs
):
    def run_with(spread):
        def stage(project, options):
            return spread(project, list(project.modules.values()), sign_the_first)

        save(tmp_path, FILES)
        failed = [
            finding.location.path.stem for finding in rewrite(tmp_path, stages=[stage], jobs=jobs).findings
        ]
        return failed, contents(tmp_path)["a.py"].removeprefix(OLD)

    monkeypatch.delenv("TF1MIGRATE_DEBUG")
    assert run_with(plans_of_each) == (["b", "c", "d"], "# a\n")
    assert run_with(wide_plans_of_each) == ([], "# a\n# b\n# c\n# d\n")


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
    count = len(run.STAGES + run.REPORTS)
    assert told == [(number + 1) / count for number in range(count)]


@pytest.mark.parametrize("jobs", [2, 3, 4])
def test_messages_longer_than_a_pipe_reach_every_worker(tmp_path, any_size, jobs):
    def stage(project, options):
        modules = list(project.modules.values())
        assert for_each(project, modules, lambda m: m.path.name * 200_000) == [n * 200_000 for n in FILES]
        return []

    save(tmp_path, FILES)
    assert not migrate(tmp_path, stages=[stage], jobs=jobs).findings


@pytest.mark.parametrize("name", FILES)
def test_every_worker_learns_what_one_finds_in_its_files(tmp_path, any_size, name):
    def stage(project, options):
        search_ahead(project, ["needle", "thread"])
        assert (project.says("needle"), project.says("thread")) == (True, False)
        assert [module.path.name for module in select(project, lambda m: "needle" in m.text)] == [name]
        return []

    save(tmp_path, FILES | {name: OLD + "# needle\n"})
    assert not migrate(tmp_path, stages=[stage], jobs=3).findings


def test_a_file_without_tensorflow_belongs_to_the_worker_that_parsed_it(tmp_path, any_size):
    def stage(project, options):
        assert all(for_each(project, list(project.modules.values()), lambda module: module.is_indexed))
        return substitute()(project, options)

    plain = {f"plain{number}.py": "x = int.old\n" * (number + 1) for number in range(20)}
    save(tmp_path, FILES | plain)
    alone, together = (migrate(tmp_path, stages=[stage], jobs=jobs) for jobs in (1, 3))
    assert together == alone and all(file.changed for file in together.files)


def test_files_are_written_while_the_workers_place_the_findings(tmp_path, any_size):
    save(tmp_path, FILES)
    expected = migrate(tmp_path, jobs=2)
    assert contents(tmp_path) == FILES
    result = migrate(tmp_path, jobs=2, may_write=True)
    assert contents(tmp_path) == dict.fromkeys(FILES, NEW)
    run.write(result)
    assert (result.files, result.errors) == (expected.files, [])


def test_files_are_written_while_the_leftovers_are_looked_for(tmp_path, any_size):
    def report(project, options):
        while {(tmp_path / name).read_text() for name in FILES} != {NEW}:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return substitute("new", None, "left", Level.COMPAT)(project, options)

    save(tmp_path, FILES)
    deadline = time.monotonic() + 60
    result = migrate(tmp_path, reports=[report], jobs=2, may_write=True)
    assert [finding.rule for finding in leftovers(result)] == ["left"] * len(FILES)


def test_an_early_write_waits_for_the_comments_at_the_leftovers(tmp_path, any_size):
    save(tmp_path, FILES)
    report = substitute("new", None, "left", Level.REVIEW)
    assert migrate(tmp_path, reports=[report], jobs=2, may_write=True, todo=True).written
    assert all("TODO" in text for text in contents(tmp_path).values())


def test_a_file_that_an_early_write_must_leave_keeps_its_old_findings(tmp_path, any_size):
    save(tmp_path, FILES)
    (tmp_path / "b.py").chmod(0o444)
    result = migrate(tmp_path, stages=[substitute("^", "\n"), substitute()], jobs=2, may_write=True)
    assert len(result.errors) == 1 and "read-only" in result.errors[0]
    assert [file.findings_after[-1].location.line for file in result.files] == [3, 2, 3, 3]


def test_nothing_is_written_early_while_another_project_is_unread(tmp_path, any_size):
    for name in ("one", "two"):
        save(tmp_path / name, FILES | {".git/HEAD": ""})
    assert not migrate(tmp_path / "one", tmp_path / "two", jobs=2, may_write=True).written
    assert set(contents(tmp_path).values()) == {OLD}


@pytest.mark.parametrize("is_repeatable", [True, False])
def test_a_worker_that_dies_during_the_write_costs_no_file(tmp_path, any_size, monkeypatch, is_repeatable):
    findings, once = Outcome.findings, tmp_path / "once"

    def fatal(outcome, chosen):
        if outcome.workspace.share.owns(tmp_path / "a.py") and once.exists():
            while (tmp_path / "a.py").read_text() == OLD and time.monotonic() < deadline:
                time.sleep(0.01)
            once.unlink()
            os.kill(os.getpid(), signal.SIGKILL)
        return findings(outcome, chosen)

    def stage(project, options):
        return substitute(by="new" if is_repeatable or once.exists() else "other")(project, options)

    monkeypatch.delenv("TF1MIGRATE_DEBUG")
    monkeypatch.setattr(Outcome, "findings", fatal)
    save(tmp_path, FILES | {"once": ""})
    deadline = time.monotonic() + 60
    result = migrate(tmp_path, stages=[stage], jobs=2, may_write=True)
    assert contents(tmp_path) == dict.fromkeys(FILES, NEW) and len(result.findings) == len(FILES)
    assert ["worker died" in error for error in result.errors] == [True] * (not is_repeatable)


@pytest.mark.parametrize("jobs, may_write, step", [(1, True, 0), (2, False, 0), (2, True, 5)])
def test_only_workers_give_way_to_the_writer(tmp_path, any_size, monkeypatch, jobs, may_write, step):
    project, seen, findings = tmp_path / "project", tmp_path / "niceness", Outcome.findings

    def watched(outcome, chosen):
        with seen.open("a") as stream:
            stream.write(f"{os.nice(0)}\n")
        return findings(outcome, chosen)

    monkeypatch.setattr(Outcome, "findings", watched)
    project.mkdir()
    save(project, FILES)
    own = os.nice(0)
    rewrite(project, stages=[substitute()], jobs=jobs, may_write=may_write)
    assert os.nice(0) == own
    assert list(map(int, seen.read_text().split())) == [min(own + step, 19)] * jobs
