"""The Python API, the libcst command and the pre-commit hooks."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pre_commit.clientlib import load_manifest

import tf1migrate
from tests.programs import BLOCKED, NEW, OLD, save

ROOT = Path(tf1migrate.__file__).parent.parent


def test_migrate_writes_only_when_asked(project):
    save(project, {"a.py": OLD, "b.py": BLOCKED})
    migration = tf1migrate.migrate(".")
    assert migration.files == (
        tf1migrate.File(Path("a.py"), OLD, NEW, "migrated"),
        tf1migrate.File(Path("b.py"), BLOCKED, BLOCKED, "blocked"),
    )
    blocked = migration.findings[-1]
    assert (blocked.level, blocked.path, blocked.line, blocked.column) == ("blocked", Path("b.py"), 3, 7)
    assert migration.patch.startswith(b"--- a/a.py\n")
    assert (project / "a.py").read_bytes() == OLD

    assert tf1migrate.migrate(project, write=True, exclude=["b.py"]).exit_status == 0
    assert (project / "a.py").read_bytes() == NEW


def test_migrate_source(project):
    source, migration = tf1migrate.migrate_source(OLD)
    assert (source, migration.exit_status) == (NEW, 0)


def test_wrong_arguments(project):
    with pytest.raises(ValueError, match="did you mean 'target'"):
        tf1migrate.migrate(".", targt="2.15")
    with pytest.raises(TypeError, match="bytes"):
        tf1migrate.migrate_source("text")
    assert tf1migrate.migrate("missing.py").errors == ("cannot read missing.py: No such file or directory",)


def test_under_the_libcst_tool(project):
    removed = OLD.replace(b"tf.log", b"tf.contrib.tensor_forest.ForestHParams")
    save(project, {"a.py": OLD.replace(b"\n", b"\r\n"), "b.py": removed})
    tool = [sys.executable, "-m", "libcst.tool", "codemod", "--no-format", "--jobs=1"]
    command = [*tool, "-x", "tf1migrate.libcst_command.MigrateCommand", "."]
    done = subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "PYTHONPATH": str(ROOT)}
    )
    assert (project / "a.py").read_bytes() == NEW.replace(b"\n", b"\r\n")
    assert "WARNING: b.py:3:7: " in done.stderr


def test_the_hooks(cli, project):
    outcomes = {}
    for hook in load_manifest(ROOT / ".pre-commit-hooks.yaml"):
        save(project, {"a.py": OLD})
        status = cli(*shlex.split(hook["entry"])[1:], "a.py").exit_code
        outcomes[hook["id"]] = status, (project / "a.py").read_bytes()
    assert outcomes == {"tf1migrate": (0, NEW), "tf1migrate-check": (1, OLD)}
