import socket

import pytest

from tests.programs import BLOCKED, CRF, OLD, git, repository
from tf1migrate.batch import cluster
from tf1migrate.batch.errors import BatchError

distributed = pytest.importorskip("distributed")


def test_two_workers_give_the_trees_of_a_local_run(batch, tmp_path):
    repository(tmp_path / "one", {"src/a.py": OLD, "b.py": BLOCKED, ".gitignore": b"src\n"})
    repository(tmp_path / "two", {"a.py": CRF, ".gitattributes": b"*.py text eol=crlf\n"})
    repository(tmp_path / "mistyped", {"setup.cfg": b"[tool:tf1migrate]\ntarget = 3\n"})
    lines = ["one", "two", "mistyped", "missing"]

    def outcome():
        trees = [git(batch.clone(name), "rev-parse", "HEAD^{tree}") for name in ("one", "two")]
        patches = [(batch.workdir / batch.row(name)["patch"]).read_bytes() for name in ("one", "two")]
        return trees, patches, [{**row, "commit": bool(row["commit"])} for row in batch.rows]

    assert batch(lines) == 2
    local = outcome()
    assert [row["status"] for row in batch.rows] == ["failed", "failed", "committed", "committed"]
    batch.workdir.rename(tmp_path / "local")

    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as workers:
        assert batch(lines, "--scheduler", workers.scheduler_address) == 2
        assert workers.scheduler.n_tasks == 3
    assert outcome() == local


def test_a_scheduler_that_is_not_there(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{not_listening.getsockname()[1]}"
        with pytest.raises(BatchError, match="cannot use the Dask scheduler"), cluster.connect(address):
            pass
