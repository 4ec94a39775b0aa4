import os

import pytest

from tests.sessions.runner import TensorFlows


@pytest.fixture(scope="session")
def tensorflows():
    with TensorFlows(os.environ.get("TF1_PYTHON")) as servers:
        yield servers
