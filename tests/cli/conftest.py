import pytest
from click.testing import CliRunner

from tf1migrate.cli import main


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty current folder."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(project):
    def run(*arguments, stdin=None):
        return CliRunner().invoke(main, [str(word) for word in arguments], stdin, catch_exceptions=False)

    return run
