"""Pins of TensorFlow, and the note on seeds."""

import pytest

from tests.catalog.checked import migrated
from tests.migrating import migrate_files
from tests.programs import OLD, repository
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate

CODE = {"ops.py": "import tensorflow as tf\nlog = tf.log\n"}


@pytest.mark.parametrize(
    "old, new",
    [
        ("tensorflow==1.15.0\n", "tensorflow>=2.16\n"),
        ("six\ntensorflow-gpu >= 1.11, <2   # GPU\n", "six\ntensorflow>=2.16   # GPU\n"),
        ("TensorFlow~=1.4; os_name == 'posix'\n", "tensorflow>=2.16; os_name == 'posix'\n"),
        ("tensorflow==2.11.1\n",) * 2,
        ("tensorflow\ntensorflow-hub==0.7\n# tensorflow==1.4\n",) * 2,
    ],
)
def test_pins(tmp_path, old, new):
    texts, left = migrated(tmp_path, CODE | {"requirements.txt": old})
    assert (texts["requirements.txt"], left) == (new, set())


@pytest.mark.parametrize(
    "target, expected",
    [("latest", "tensorflow>=2.16\ntf-keras\ntf-slim\n"), ("2.15", "tensorflow==2.15.*\ntf-slim\n")],
)
def test_extra_packages(tmp_path, target, expected):
    files = {
        "net.py": "import tensorflow as tf\nconv = tf.contrib.slim.conv2d\n",
        "requirements.txt": "tensorflow==1.15\n",
    }
    assert migrated(tmp_path, files, target=target)[0]["requirements.txt"] == expected


@pytest.mark.parametrize(
    "name, text",
    [
        ("setup.py", "requires = ['tensorflow>=1.12,<2']\n"),
        ("environment.yml", "dependencies:\n  - tensorflow-gpu=1.13\n"),
        ("Pipfile", '[packages]\ntensorflow = "==1.15.2"\n'),
        ("Dockerfile", "FROM tensorflow/tensorflow:1.15.5-gpu\n"),
        ("requirements.txt", "tensorflow==1.15.5 --hash=sha256:00\n"),
        ("requirements.txt", "tensorflow\nnumpy==1.16.4\n"),
    ],
)
def test_pins_that_a_person_must_change(tmp_path, name, text):
    texts, left = migrated(tmp_path, CODE | {name: text})
    assert (texts[name], left) == (text, {(name, "requirements")})


PIN = b"tensorflow==1.15\n"
SLIM = b"import tensorflow as tf\nconv = tf.contrib.slim.conv2d\n"


@pytest.mark.parametrize(
    "name, others, is_reported",
    [
        ("requirements.txt", {}, True),
        ("requirements/base.txt", {}, True),
        ("docker/requirements.txt", {}, True),
        ("other/requirements.txt", {"other/main.py": OLD}, False),
        ("other/requirements/base.txt", {"other/main.py": OLD}, False),
        ("other/requirements.txt", {"other/main.py": b"import mine.ops\n" + OLD}, True),
    ],
)
def test_a_pin_outside_path_counts_only_for_the_code_that_it_serves(tmp_path, name, others, is_reported):
    repository(tmp_path, {"mine/ops.py": OLD, name: PIN, **others})
    result = migrate([tmp_path / "mine"], Options())
    causes = [finding.cause.path for finding in result.findings if finding.rule == "requirements"]
    assert causes == ([tmp_path / name] if is_reported else [])


def test_each_project_gets_its_own_extra_packages(tmp_path):
    pins = {f"{folder}requirements.txt": PIN for folder in ("", "a/", "b/")}
    repository(tmp_path, {"a/ops.py": OLD, "b/net.py": SLIM, **pins})
    migrate_files(tmp_path, {})
    assert [b"tf-slim" in (tmp_path / name).read_bytes() for name in pins] == [True, False, True]


def test_seeds_get_one_note_and_no_exit_status(tmp_path):
    source = "import tensorflow as tf\n\ndef f():\n    tf.set_random_seed(1)\n"
    result = migrate_files(tmp_path, {"a.py": source, "b.py": source})
    assert [finding.rule for finding in result.findings].count("random-seed") == 1
    assert result.exit_status == 0


@pytest.mark.parametrize(
    "check, is_reported",
    [
        ("assert tf.__version__.startswith('1.')", True),
        ("assert parse(tf.VERSION) < parse('2.0')", True),
        ("if tf.__version__[0] != '1':\n    raise SystemExit", True),
        ("assert parse(tf.__version__) >= parse('1.4')", False),
        ("if tf.__version__ < '1.4.0':\n    raise ImportError", False),
        ("if tf.__version__.startswith('1.'):\n    print('old')", False),
    ],
)
def test_a_demand_for_tf1_is_reported(tmp_path, check, is_reported):
    _, left = migrated(tmp_path, {"ops.py": f"{CODE['ops.py']}{check}\n"})
    assert left == ({("ops.py", "version-check")} if is_reported else set())
