"""`verify --build-baseline`, with a script in the place of Python 3.7."""

import pytest
from click.testing import CliRunner

from tf1migrate.cli import main

PYTHON = """#!/bin/sh
case "$*" in
*version_info*) echo "(3, 7)" ;;
*"-m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
*tensorflow==1.15.5*) echo installed >> "$CALLS"; [ -z "$BROKEN" ] || { echo "No matching wheel"; exit 1; } ;;
esac
"""


@pytest.fixture
def build(tmp_path):
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)
    known = {"PYTHON37": str(python), "CALLS": str(tmp_path / "calls")}
    arguments = ["verify", "--build-baseline", str(tmp_path / "an env")]
    return lambda **variables: CliRunner().invoke(main, arguments, env=known | variables)


def test_a_failed_build_is_completed_and_a_finished_one_is_kept(build, tmp_path):
    failed = build(BROKEN="1")
    assert (failed.exit_code, failed.stdout, "No matching wheel" in failed.stderr) == (2, "", True)
    assert [build().stdout for _ in range(2)] == [f"{tmp_path}/an env/bin/python\n"] * 2
    assert (tmp_path / "calls").read_text() == "installed\n" * 2


def test_a_folder_in_use_is_refused(build, tmp_path):
    (tmp_path / "an env").mkdir()
    (tmp_path / "an env" / "pyvenv.cfg").touch()
    result = build()
    assert (result.exit_code, "in use" in result.stderr) == (2, True)
    assert [path.name for path in (tmp_path / "an env").iterdir()] == ["pyvenv.cfg"]


def test_python_37_is_needed(build, tmp_path):
    result = build(PYTHON37="no-such-python")
    assert (result.exit_code, "needs Python 3.7" in result.stderr) == (2, True)
    assert not (tmp_path / "an env").exists()
