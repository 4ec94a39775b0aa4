import pytest

from tests.lift.runner import TensorFlows


@pytest.fixture(scope="session")
def tensorflows():
    with TensorFlows() as servers:
        yield servers
