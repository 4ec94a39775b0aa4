"""Pins of TensorFlow, and the note on seeds."""

import json

import pytest

from tests.catalog.checked import migrated
from tests.migrating import migrate_files
from tests.programs import OLD, repository
from tf1migrate.core.options import Options
from tf1migrate.engine.run import migrate

CODE = {"ops.py": "import tensorflow as tf\nlog = tf.log\n"}
SPELLINGS = [
    "tensorflow (==1.15.0)",
    "tensorflow==1",
    "tensorflow==1.13.0-rc1",
    "tensorflow==1.15.5+nv",
    "tensorflow>=1.4.*",
    "tensorflow<2",
    "tensorflow \\\n  ==1.15",
    "https://example.com/tensorflow_gpu-1.15.0-cp37-cp37m-manylinux2010_x86_64.whl",
    "tensorflow @ https://example.com/tensorflow-1.15.5%2Bnv-py3-none-any.whl#sha256=00",
    'tensorflow==1.15; python_version < "3.8"',
]


@pytest.mark.parametrize(
    "old, new",
    [
        ("tensorflow==1.15.0\n", "tensorflow>=2.16\n"),
        ("six\ntensorflow-gpu >= 1.11, <2   # GPU\n", "six\ntensorflow>=2.16   # GPU\n"),
        ("TensorFlow~=1.4; os_name == 'posix'\n", "tensorflow>=2.16; os_name == 'posix'\n"),
        *((f"{pin}\n", "tensorflow>=2.16\n") for pin in SPELLINGS),
        ("tensorflow==1.15; python_version<'3.8' and os_name=='nt'\n", "tensorflow>=2.16; os_name=='nt'\n"),
        (
            "tensorflow\nKeras==2.2.4\nh5py==2.10\nsix==1.11\nnumpy<1.17\nscipy>=1.1\ntqdm==4.1\n",
            "tensorflow\nkeras>=3\nh5py>=3.11\nsix>=1.16\nnumpy>=1.26\nscipy>=1.1\ntqdm==4.1\n",
        ),
        ("tensorflow-cpu==1.15\n", "tensorflow-cpu>=2.16\n"),
        ("tensorflow-cpu==1.15\ntf_keras\n", "tensorflow>=2.16\ntf_keras\n"),
        ("tensorflow==2.11.1\nnumpy==1.22\n",) * 2,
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
        ("requirements.txt", "tensorflow==1.15.5 \\\n    --hash=sha256:00\n"),
        ("requirements.txt", "-e git+https://example.com/tensorflow@r1.15#egg=tensorflow\n"),
        ("requirements.txt", "-r ../elsewhere.txt\n"),
        ("setup.cfg", "[options]\ninstall_requires = tensorflow (==1.15.0)\n"),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntensorflow = "^1.14"\n'),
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


def test_pins_behind_includes(tmp_path):
    files = {
        "ops.py": "import tensorflow as tf\nconv = tf.contrib.slim.conv2d\n",
        "Requirements.txt": "-r deps/base.txt\n--constraint=deps/pins.txt\n",
        "deps/base.txt": "tensorflow\n",
        "deps/pins.txt": "tensorflow==1.15\nnumpy==1.16\n",
        "deps/notes.txt": "tensorflow==1.15\n",
    }
    migrate_files(tmp_path, files)
    assert [(tmp_path / "deps" / f"{name}.txt").read_text() for name in ("base", "pins", "notes")] == [
        "tensorflow\ntf-keras\ntf-slim\n",
        "tensorflow>=2.16\nnumpy>=1.26\n",
        "tensorflow==1.15\n",
    ]


def test_a_file_from_powershell_keeps_its_encoding(tmp_path):
    (path := tmp_path / "requirements.txt").write_bytes("six\r\ntensorflow==1.15\r\n".encode("utf-16"))
    migrate_files(tmp_path, CODE)
    assert path.read_bytes() == "six\r\ntensorflow>=2.16\r\n".encode("utf-16")


@pytest.mark.parametrize(
    "code, package",
    [
        ("import tensorflow.compat.v2 as tf\ntf.summary.scalar('a', 1, step=0)\n", "tensorboard"),
        ("import tensorflow as tf\ntf.app.flags.DEFINE_string('a', '', '')\n", "absl-py"),
        ("import scipy.misc, tensorflow as tf\nimage = scipy.misc.imread('a.png')\n", "pillow"),
    ],
)
def test_what_the_new_code_imports_is_added(tmp_path, code, package):
    migrate_files(tmp_path, {"a.py": code, "requirements.txt": "tensorflow==1.15\n"})
    assert (tmp_path / "requirements.txt").read_text() == f"tensorflow>=2.16\n{package}\n"


@pytest.mark.parametrize(
    "cell, is_reported",
    [
        ('!pip install "tensorflow>=1.13,<2"', True),
        ('%%bash\npip install numpy \\\n  "tensorflow>=1.13,<2"', True),
        ("%pip install -q tensorflow-gpu==1.15.*", True),
        ('!pip install "tensorflow>=1.13" tensorflow-hub==0.7', False),
        ("%%bash\n# pip install tensorflow==1.15", False),
    ],
)
def test_installs_in_a_notebook(tmp_path, cell, is_reported):
    cells = [{"cell_type": "code", "source": source} for source in (cell, CODE["ops.py"])]
    result = migrate_files(tmp_path, {"a.ipynb": json.dumps({"cells": cells})})
    assert [f.location.cell for f in result.findings if f.rule == "notebook-magic"] == [1] * is_reported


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
