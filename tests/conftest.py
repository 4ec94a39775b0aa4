import os

import pytest

# A bug in a rule must fail the test, not become a finding.
os.environ.setdefault("TF1MIGRATE_DEBUG", "1")


@pytest.fixture(scope="session", autouse=True)
def no_real_state_folder(tmp_path_factory):
    os.environ["TF1MIGRATE_STATE_DIR"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture
def state(tmp_path_factory, monkeypatch):
    """An empty state folder."""
    folder = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("TF1MIGRATE_STATE_DIR", str(folder))
    return folder


def forget_tf2():
    """Importing TensorFlow 2 sets this, and TensorFlow 1.15 in a child process would obey it."""
    os.environ.pop("TF2_BEHAVIOR", None)


pytest_fixture_setup = pytest_runtest_call = pytest.hookimpl(tryfirst=True)(forget_tf2)
