"""Programs in which a careless lift changes the result. tricky_programs.txt describes its own format."""

import re
from pathlib import Path

import pytest

from tests.sessions.runner import TensorFlows, fault_of, migrate_program

IMPORTS = "import numpy as np\nimport tensorflow as tf\n"
START = "sess = tf.Session()\nsess.run(tf.global_variables_initializer())"


def programs(are_refused, pattern="*_programs.txt"):
    texts = [path.read_text() for path in sorted(Path(__file__).parent.glob(pattern))]
    for section in (part for text in texts for part in re.split("^## ", text, flags=re.MULTILINE)[1:]):
        heading, _, body = section.partition("\n")
        name, _, reason = heading.partition(": ")
        if bool(reason) == are_refused:
            parts = [
                "main.py",
                *re.split("^# file: (.*)\n", body.replace("START", START), flags=re.MULTILINE),
            ]
            files = {path: IMPORTS + code for path, code in zip(parts[::2], parts[1::2], strict=True)}
            yield pytest.param(*([files, reason] if reason else [files]), id=name)


@pytest.fixture(scope="module")
def tensorflows():
    """The originals run on tf.compat.v1. Many fetch a loss with its update, a race on TF 1.15."""
    with TensorFlows() as servers:
        yield servers


@pytest.mark.parametrize("files", list(programs(are_refused=False)))
def test_a_lifted_program_prints_what_the_original_did(files, tmp_path, tensorflows):
    migration = migrate_program(tmp_path, files)
    assert migration.is_native, migration.leftovers
    assert fault_of(migration, tensorflows) is None, migration.text


@pytest.mark.parametrize(("files", "reason"), list(programs(are_refused=True)))
def test_a_program_that_cannot_be_lifted_exactly_keeps_its_session(files, reason, tmp_path):
    migration = migrate_program(tmp_path, files, ignore={"store"})
    assert "Session(" in migration.text
    assert migration.exit_status == 1
    assert any(reason in finding.message for finding in migration.leftovers), migration.leftovers
