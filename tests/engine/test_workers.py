import ast
import os
import sys

import pytest

from tests.engine.worker_rules import signing
from tests.toy_rules import NEW, OLD, contents, leftovers, rewrite, save, substitute
from tf1migrate.engine import run

FILES = dict.fromkeys(["a.py", "b.py", "c.py", "d.py"], OLD)


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(run, "CHARACTERS_PER_WORKER", 1)


def signatures(folder):
    """For each file: the process that edited it, and the one that surveyed a.py."""
    return [ast.literal_eval(text.removeprefix(NEW + "ids = ")) for text in contents(folder).values()]


def test_a_small_run_starts_no_process(tmp_path):
    save(tmp_path, FILES)
    rewrite(tmp_path, stages=[substitute(), signing], jobs=8)
    assert set(signatures(tmp_path)) == {(os.getpid(), os.getpid())}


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
    assert len(signatures(tmp_path)) == len(FILES)


def test_a_file_that_kills_every_worker_costs_only_itself(tmp_path, any_size, monkeypatch):
    monkeypatch.delenv("TF1MIGRATE_DEBUG")
    save(tmp_path, FILES | {"b.py": OLD + "# poison\n"})
    (finding,) = leftovers(rewrite(tmp_path, stages=[signing], jobs=2))
    assert (finding.rule, finding.location.path.name) == ("internal-error", "b.py")
    assert [name for name, text in contents(tmp_path).items() if "ids" not in text] == ["b.py"]


def test_the_work_is_done_even_if_no_worker_can_start(tmp_path, any_size, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    save(tmp_path, FILES)
    rewrite(tmp_path, stages=[substitute(), signing], jobs=2)
    assert set(signatures(tmp_path)) == {(os.getpid(), os.getpid())}


def test_workers_never_import_from_the_current_folder(tmp_path, any_size, monkeypatch):
    save(tmp_path, FILES | {"pickle.py": "open('imported', 'w')\n", "ast.py": "open('imported', 'w')\n"})
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend("")
    assert rewrite(tmp_path, jobs=2).exit_status == 0
    assert not (tmp_path / "imported").exists()
