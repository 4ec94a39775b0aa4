"""Migrated programs print what they did on the old releases, as `record.py` stored it."""

from pathlib import Path

import pytest

from tests.sessions.runner import TOLERANCE, TensorFlows, migrate_program
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate
from tf1migrate.verify.printed import compare_printed

PROGRAMS = sorted(Path(__file__).with_name("programs").glob("*.txt"))


@pytest.fixture(scope="module")
def tensorflows():
    with TensorFlows() as servers:
        yield servers


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.stem)
def test_prints_what_it_did(tmp_path, tensorflows, program):
    migration = migrate_program(tmp_path, {"main.py": program.read_text("utf-8")})
    folder = tmp_path / "migrated"
    assert [f.message for f in migration.leftovers if f.level is Level.BLOCKED] == []
    after = tensorflows.run_migrated(folder)
    assert after.error is None, (folder / "main.py").read_text()
    assert not compare_printed(program.with_suffix(".out").read_text("utf-8"), after.output, TOLERANCE)
    assert [file.path.name for file in migrate([folder], Options()).files if file.changed] == []
    assert migration.is_native or program.stem != "keras_alike"
