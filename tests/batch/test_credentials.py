"""A token in a URL reaches its server, and is stored and shown nowhere."""

import base64
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.programs import CRF, OLD, git, repository

TOKEN = "s3cr3t-t0ken"


class Handler(SimpleHTTPRequestHandler):
    """git's plain HTTP protocol, to which git adds its paths at the very end of the URL."""

    def do_GET(self):
        basic = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if TOKEN not in basic + self.path:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()
            return
        self.path = self.path.replace(f"?private_token={TOKEN}", "").partition("&")[0]
        super().do_GET()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def host(tmp_path):
    git(repository(tmp_path / "served" / "model", {"a.py": OLD}), "update-server-info")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_token_is_used_and_kept_nowhere(batch, host, tmp_path, monkeypatch):
    (config := tmp_path / "gitconfig").write_text(f"[credential]\nhelper = store --file {tmp_path}/stored\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))
    lines = [
        f"http://me:{TOKEN}@{host}/model/.git",
        f"http://{host}/model/.git?private_token={TOKEN} HEAD",
        f"http://me:{TOKEN}@{host}/model/.git no-such-ref",
        f"http://{host}/gone?private_token={TOKEN}",
    ]
    batch(lines)
    assert [row["status"] for row in batch.rows] == ["failed", "failed", "committed", "committed"]
    assert TOKEN not in batch.stderr and not (tmp_path / "stored").exists()
    assert [p for p in batch.workdir.rglob("*") if p.is_file() and TOKEN.encode() in p.read_bytes()] == []


def test_support_files_are_committed_although_git_would_ignore_them(batch, tmp_path, state):
    repository(tmp_path / "model", {"a.py": CRF, ".gitignore": b"tf1_*\n"})
    batch(["model"])
    assert "tf1_support/crf.py" in git(batch.clone("model"), "ls-tree", "-r", "--name-only", "tf1migrate")
    assert not list(state.iterdir())
