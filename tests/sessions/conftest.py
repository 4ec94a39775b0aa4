import pytest

from tests.sessions.runner import TensorFlows


@pytest.fixture(scope="session")
def tensorflows():
    with TensorFlows() as servers:
        yield servers
