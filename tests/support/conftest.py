import os
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from tests.sessions.runner import TensorFlows, fault_of, migrate_program

START = "import numpy as np\nimport tensorflow as tf\nimport probe\n"


@pytest.fixture(scope="session")
def real_tensorflows():
    if not os.environ.get("TF1_PYTHON"):
        pytest.skip("TF1_PYTHON is not set")
    with TensorFlows(os.environ["TF1_PYTHON"]) as servers:
        yield servers


@pytest.fixture
def same_on_both(tmp_path, real_tensorflows):
    """Run a TF1 program on TF 1.15 and, migrated, on TF2; what they print must agree. Gives the migration."""

    def check(program, others=None):
        files = {
            "main.py": START + dedent(program),
            "probe.py": Path(__file__).with_name("probe.py").read_text(),
        }
        migration = migrate_program(tmp_path, files | (others or {}))
        if fault := fault_of(migration, real_tensorflows):
            pytest.fail(f"{fault}\n{(tmp_path / 'migrated/main.py').read_text()}", pytrace=False)
        return migration

    return check


@pytest.fixture
def tf1_has(real_tensorflows):
    """Skips the test unless TF 1.15's interpreter has a package."""

    def check(package):
        if subprocess.run(
            [os.environ["TF1_PYTHON"], "-c", f"import {package}"], capture_output=True
        ).returncode:
            pytest.skip(f"TF1_PYTHON has no {package}")

    return check
