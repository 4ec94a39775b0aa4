import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.programs import BLOCKED, NEW, OLD, git, repository, save


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_nlink) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def server():
    """A git host on loopback that asks for credentials under /private, and hangs under /slow."""
    release = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.asked.set()
            if self.path.startswith("/slow"):
                release.wait()
                return
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        host.asked, host.url = threading.Event(), f"http://127.0.0.1:{host.server_port}"
        threading.Thread(target=host.serve_forever, args=(0.05,)).start()
        yield host
        release.set()
        host.shutdown()


def test_commits_on_a_branch_and_leaves_the_checkout_alone(batch, tmp_path, monkeypatch):
    # Were the clone on the path of the migration's Python, this json.py would end it.
    source = repository(tmp_path / "model", {"a b.py": OLD, "json.py": b"raise SystemExit(9)\n"})
    save(source, {"a b.py": OLD + b"# not committed\n"})
    before = snapshot(source)
    with monkeypatch.context() as in_a_hook:
        in_a_hook.setenv("GIT_DIR", str(source / ".git"))
        in_a_hook.setenv("GIT_INDEX_FILE", str(source / ".git/index"))
        assert batch(["model"]) == 0
    assert snapshot(source) == before

    row, clone = batch.row("model"), batch.clone("model")
    assert (row["status"], row["verdict"], row["files_changed"], row["left"]) == (
        "committed",
        "migrated",
        1,
        0,
    )
    assert (clone / "a b.py").read_bytes() == NEW
    assert git(clone, "status", "--short", "--branch") == "## tf1migrate"
    assert git(clone, "rev-list", "HEAD").split() == [row["commit"], row["base"]]
    assert "changed 1 file.\n\nMigrated:\n- " in git(clone, "log", "-1", "--format=%b")
    assert "a b.py" in (batch.workdir / row["report"]).read_text()
    assert row["report"] in (batch.workdir / "index.html").read_text()


def test_failures_are_rows_and_the_rest_is_ranked(batch, tmp_path, server):
    repository(tmp_path / "a/model", {"a.py": OLD})
    repository(tmp_path / "b/model", {"a.py": BLOCKED})
    repository(tmp_path / "empty", {})
    repository(tmp_path / "mistyped", {"setup.cfg": b"[tool:tf1migrate]\nexclud = x\n"})
    save(tmp_path, {"plain/a.py": OLD})
    reasons = {
        "missing": "does not exist",
        "empty": "no commits",
        "plain": "not the top of a git repository",
        "mistyped": "setup.cfg: no setting is named 'exclud'",
        "a/model nowhere": "no branch, tag or commit named 'nowhere'",
        "a/model --orphan": "not the name of a branch",
        "--upload-pack=<b>": "does not exist",
        f"file://{tmp_path}/gone": "does not appear to be a git repository",
        f"{server.url}/private": "asks for credentials",
        f"{server.url}/private2".replace("//", "//me:secret@"): "asks for credentials",
    }
    assert batch(["a/model", *reasons, f"file://{tmp_path}/b/model"]) == 2

    *failed, blocked, done = batch.rows
    assert (blocked["verdict"], blocked["status"], done["status"]) == ("blocked", "unchanged", "committed")
    assert len(failed) == len(reasons)
    for line, reason in reasons.items():
        title = line.replace("me:secret@", "")
        (row,) = (row for row in failed if f"{row['source']} {row['ref'] or ''}".strip().endswith(title))
        assert reason in row["reason"]
    page = (batch.workdir / "index.html").read_text()
    assert "--upload-pack=&lt;b&gt;" in page
    assert "secret" not in page + batch.stderr + json.dumps(batch.rows)


def test_refs(batch, tmp_path):
    source = repository(tmp_path / "model", {"a.py": NEW})
    commits = {}
    for ref in ("heads/dev", "tags/v1", "pull/7/head"):
        commits[ref.removeprefix("heads/").removeprefix("tags/")] = commit = git(
            source, "commit-tree", "HEAD^{tree}", "-m", ref
        )
        git(source, "update-ref", f"refs/{ref}", commit)
    commits[commits["dev"][:9]] = commits["dev"]
    assert batch([f"file://{source} {ref}" for ref in commits]) == 0
    assert {row["ref"]: row["base"] for row in batch.rows} == commits


def test_each_repository_has_its_own_settings_and_flags_win(batch, tmp_path):
    files = {"a.py": OLD, "b.py": OLD, "pyproject.toml": b'[tool.tf1migrate]\nexclude = ["a.py"]\n'}
    repository(tmp_path / "model", files)
    batch(["model"])
    assert git(batch.clone("model"), "diff", "--name-only", "HEAD~") == "b.py"

    save(batch.clone("model"), {"notes.txt": b"my work"})
    batch(["model"], "--exclude", "b.py")
    assert git(batch.clone("model"), "diff", "--name-only", "HEAD~") == "a.py"
    assert [path.read_bytes() for path in batch.workdir.glob("replaced/*/clone/notes.txt")] == [b"my work"]


def test_diff_commits_nothing_and_leaves_a_patch(batch, tmp_path):
    source = repository(tmp_path / "model", {"src/a.py": OLD})
    assert batch(["model"], "--diff") == 1
    assert batch.row("model")["status"] == "would-change"
    assert git(batch.clone("model"), "rev-list", "--all", "--count") == "1"
    assert git(batch.clone("model"), "status", "--short") == ""
    git(source, "apply", batch.workdir / batch.row("model")["patch"])
    assert (source / "src/a.py").read_bytes() == NEW


def test_push_only_when_asked_and_never_by_force(batch, tmp_path):
    free, taken = (repository(tmp_path / name, {"a.py": OLD}) for name in ("free", "taken"))
    theirs = git(taken, "commit-tree", "HEAD^{tree}", "-m", "Other work")
    git(taken, "branch", "tf1migrate", theirs)
    assert batch(["free", "taken"]) == 0
    commit = batch.row("free")["commit"]
    assert git(free, "branch", "--list", "tf1migrate") == ""

    assert batch(["free", "taken"], "--push") == 2
    assert (batch.row("free")["status"], git(free, "rev-parse", "tf1migrate")) == ("pushed", commit)
    assert "rejected" in batch.row("taken")["reason"]
    assert git(taken, "rev-parse", "tf1migrate") == theirs


def test_a_link_out_of_the_clone_is_not_written_through(batch, tmp_path):
    save(tmp_path, {"outside.py": OLD})
    (tmp_path / "model").mkdir()
    (tmp_path / "model/link.py").symlink_to(tmp_path / "outside.py")
    repository(tmp_path / "model", {"a.py": OLD})
    batch(["model"])
    assert (tmp_path / "outside.py").read_bytes() == OLD
    assert batch.row("model")["files_changed"] == 1


def test_the_time_limit(batch, server):
    assert batch([f"{server.url}/slow"], "--timeout", "1") == 2
    assert "git clone ran past the time limit" in batch.row("slow")["reason"]


def test_a_dead_worker_is_a_row_and_is_tried_again(batch, tmp_path, monkeypatch):
    repository(tmp_path / "first", {"a.py": OLD, "doomed": b""})
    repository(tmp_path / "second", {"a.py": OLD})
    killer = b"import os\nif os.path.exists('clone/doomed'):\n    os.kill(os.getpid(), 9)\n"
    with monkeypatch.context() as patched:
        patched.setenv("PYTHONPATH", str(save(tmp_path / "site", {"sitecustomize.py": killer})), os.pathsep)
        assert batch(["first", "second"]) == 2
    assert "the worker died" in batch.row("first")["reason"]
    assert batch.row("second")["status"] == "committed"
    assert batch(["first", "second"]) == 0


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_resumes_and_a_second_run_is_refused(batch, tmp_path, server, ending):
    for name in ("first", "last"):
        repository(tmp_path / name, {"a.py": OLD})
    process = batch.start(["first", f"{server.url}/slow", "last"], "--jobs", "1")
    assert server.asked.wait(120)
    assert batch(["first"]) == 2
    assert "another batch is running" in batch.stderr
    process.send_signal(ending)
    process.communicate(timeout=60)
    assert process.returncode == (-ending if ending == signal.SIGKILL else 130)

    finished = snapshot(batch.workdir / "repositories")
    assert batch(["first", "last"]) == 0
    assert "Kept from an earlier run: 1 of 2" in batch.stderr
    assert finished.items() < snapshot(batch.workdir / "repositories").items()
    assert git(batch.clone("last"), "rev-list", "--count", "HEAD") == "2"
    assert sorted(os.listdir(batch.workdir)) == [
        *("batch.json", "batch.lock", "index.html", "repositories", "summary.json")
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"index.html": b"mine"}, "would be overwritten"),
        ({"scratch/notes": b"mine"}, "would be overwritten"),
        ({"batch.json": b"[]"}, "not written by a batch"),
        ({"batch.json": b'{"format_version": 2}'}, "has format 2"),
    ],
)
def test_a_folder_that_is_not_ours_is_refused(batch, files, cause):
    before = snapshot(save(batch.workdir, files))
    assert batch(["model"]) == 2
    assert cause in batch.stderr
    assert snapshot(batch.workdir) == before
