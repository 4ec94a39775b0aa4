"""One TensorFlow process for each interpreter serves all these tests."""

import os
from textwrap import dedent

import pytest

from tf1migrate.verify import run
from tf1migrate.verify.request import Request
from tf1migrate.verify.workers import Workers


@pytest.fixture(scope="session")
def workers():
    with Workers() as started:
        yield started


@pytest.fixture(scope="session")
def best_baseline():
    """Real TF 1.15 where there is one; else None, which selects tf.compat.v1."""
    return os.environ.get("TF1_PYTHON")


@pytest.fixture(scope="session")
def tf1_python(best_baseline):
    return best_baseline or pytest.skip("TF1_PYTHON is not set")


@pytest.fixture(params=["compat", "tf1"])
def baseline(request):
    return request.getfixturevalue("tf1_python") if request.param == "tf1" else None


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """Write a project, given as {name: source} or as the source of inputs.py, and return its folder."""

    def write(files):
        folder = tmp_path_factory.mktemp("project")
        for name, source in ({"inputs.py": files} if isinstance(files, str) else files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(dedent(source).lstrip("\n"))
        return folder

    return write


@pytest.fixture(scope="session")
def verify(workers, project, best_baseline):
    def compare(original, migrated, **settings):
        if "golden" not in settings:
            settings.setdefault("tf1_python", best_baseline)
        return run.verify(Request(project(original), project(migrated), **settings), workers)

    return compare
