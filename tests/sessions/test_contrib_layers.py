"""Programs that use tf.contrib, whose originals only run on TensorFlow 1."""

import os

import pytest

from tests.sessions import test_tricky_programs as tricky
from tests.sessions.runner import TensorFlows, fault_of, migrate_program


@pytest.fixture(scope="module")
def real_tensorflows():
    if not os.environ.get("TF1_PYTHON"):
        pytest.skip("TF1_PYTHON is not set")
    with TensorFlows(os.environ["TF1_PYTHON"]) as servers:
        yield servers


@pytest.mark.parametrize("files", list(tricky.programs(False, "contrib_layers.txt")))
def test_a_lifted_program_prints_what_the_original_did(files, tmp_path, real_tensorflows):
    migration = migrate_program(tmp_path, files)
    assert migration.is_native, migration.leftovers
    assert fault_of(migration, real_tensorflows) is None, migration.text
