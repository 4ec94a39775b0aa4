"""A quick slice of the generated programs. docs/testing-generated-programs.md says how to try more."""

import pytest

from tests.sessions.generator import generate
from tests.sessions.runner import Migration, fault_of, migrate_program

SEEDS = range(30)


@pytest.fixture(scope="module")
def migrations(tmp_path_factory):
    return {seed: migrate_program(tmp_path_factory.mktemp("seed"), generate(seed)[0]) for seed in SEEDS}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_migration_prints_what_the_original_did_and_is_final(seed, migrations, tensorflows):
    assert fault_of(migrations[seed], tensorflows) is None, migrations[seed].text


def test_half_of_the_programs_come_out_native(migrations):
    assert sum(migration.is_native for migration in migrations.values()) >= 0.5 * len(SEEDS)


def test_the_slice_holds_every_source_model_session_and_layout():
    choices = [generate(seed)[1] for seed in range(500)]
    for topic in (
        "source",
        "model",
        "session",
        "layout",
        "saved_names",
        "resumed",
        "noise",
        "split",
        "has embedding",
    ):
        assert {one[topic] for one in choices[: len(SEEDS)]} == {one[topic] for one in choices}


@pytest.mark.parametrize(
    ("migrated", "exit_status", "fault"),
    [
        ("print(1.51)", 0, "prints something else"),
        ("print(1.5); 1 / 0", 0, "the migration fails"),
        ("print(1.5)  # on tf.compat.v1", 0, "do not fit the code"),
        ("print(1.5)", 1, "do not fit the code"),
        ("import tensorflow as tf\nprint(1.5)\ndef f(x): return tf.log(x)", 0, "a second run changes it"),
    ],
)
def test_a_broken_promise_is_noticed(migrated, exit_status, fault, tmp_path, tensorflows):
    (tmp_path / "migrated").mkdir()
    (tmp_path / "migrated" / "main.py").write_text(migrated)
    migration = Migration({"main.py": "print(1.5)"}, tmp_path, migrated, exit_status, [])
    assert fault in fault_of(migration, tensorflows)
