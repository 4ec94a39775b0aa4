from unittest import mock

import pytest

from tests.toy_rules import NEW, OLD, contents, leftovers, rewrite, save, substitute
from tf1migrate.core.edits import Plan
from tf1migrate.core.guard import guarded
from tf1migrate.core.imports import NUMPY
from tf1migrate.core.splices import Span, replace
from tf1migrate.engine import editing

REST = "y = 2  # a note\nz = y\n"


@pytest.fixture(autouse=True)
def as_users_run_it(monkeypatch):
    monkeypatch.delenv("TF1MIGRATE_DEBUG")


def crash(*arguments):
    raise KeyError("a bug")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("z = y", "z = (", "does not compile"),
        ("z = y", "return y", "does not compile"),
        ("z = y", "z = w", "`w` undefined"),
        ("y = 2", "w = 2", "`y` undefined"),
        ("  # a note", "", "loses the comment"),
        (r"d\(1", "", "covered by another"),
    ],
)
def test_bad_output_costs_its_own_plan_in_all_its_files(tmp_path, old, new, cause):
    save(tmp_path, {"a.py": OLD + REST, "b.py": "b = 1\n"})

    def stage(project, options):
        yield from substitute()(project, options)
        (plan,) = substitute(old, new, rule="faulty", joint=True)(project, options)
        plan.edits[tmp_path / "b.py"] = [replace(Span(4, 5), "2")]
        yield plan

    (finding,) = leftovers(rewrite(tmp_path, stages=[stage]))
    assert contents(tmp_path) == {"a.py": NEW + REST, "b.py": "b = 1\n"}
    assert finding.rule == "internal-error" and "faulty" in finding.message and cause in finding.message


def test_an_exception_costs_its_unit_of_work(tmp_path):
    save(tmp_path, {"a.py": OLD, "b.py": OLD})

    def stage(project, options):
        yield from guarded(tmp_path / "a.py", crash)
        yield Plan("rename", {tmp_path / "b.py": [replace(Span(0, len(OLD)), NEW)]})

    (finding,) = leftovers(rewrite(tmp_path, stages=[stage]))
    assert contents(tmp_path) == {"a.py": OLD, "b.py": NEW}
    assert finding.location.path.name == "a.py" and "a bug" in finding.message


def test_the_run_goes_on_after_a_stage_that_raises(tmp_path):
    save(tmp_path, {"a.py": OLD})
    assert rewrite(tmp_path, stages=[crash, substitute()], select={"rename"}).exit_status == 1
    assert contents(tmp_path) == {"a.py": NEW}


@pytest.mark.parametrize("by", [NUMPY, "模型"], ids=["stand-in", "not in the file's encoding"])
def test_text_that_cannot_be_written_reverts_the_files_that_change_with_it(tmp_path, by):
    files = {"a.py": "# coding: latin-1\n" + OLD + "tf.bad\n", "b.py": OLD}
    save(tmp_path, files)
    stages, report = [substitute(joint=True), substitute("bad", by)], substitute("new", None)
    result = rewrite(tmp_path, stages=stages, reports=[report])
    assert contents(tmp_path) == files
    assert [finding.rule for finding in result.findings] == ["internal-error"] * 2


def test_what_was_already_wrong_does_not_count(tmp_path):
    save(tmp_path, {"a.py": OLD + "return undefined\n"})
    assert rewrite(tmp_path).exit_status == 0
    assert contents(tmp_path) == {"a.py": NEW + "return undefined\n"}


def test_the_debug_variable_raises(tmp_path, monkeypatch):
    monkeypatch.setenv("TF1MIGRATE_DEBUG", "1")
    save(tmp_path, {"a.py": OLD})
    with pytest.raises(KeyError):
        rewrite(tmp_path, stages=[crash])


@pytest.mark.parametrize(("old", "new", "status"), [("z = y", "z = pi", 0), ("y = 2", "w = 2", 1)])
def test_a_star_import_may_supply_a_new_name_but_not_a_lost_one(tmp_path, old, new, status):
    save(tmp_path, {"a.py": "from math import *\n" + REST})
    assert rewrite(tmp_path, stages=[substitute(old, new)]).exit_status == status


def test_a_check_that_fails_only_once_does_not_pass_for_a_change(tmp_path, monkeypatch):
    monkeypatch.delenv("TF1MIGRATE_DEBUG", raising=False)
    monkeypatch.setattr(editing, "check_step", mock.Mock(side_effect=[MemoryError(), None]))
    save(tmp_path, {"a.py": OLD})
    result = rewrite(tmp_path)
    assert [finding.rule for finding in result.findings] == ["internal-error"]
    assert contents(tmp_path) == {"a.py": OLD}
