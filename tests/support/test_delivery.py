"""Where tf1_support goes, and that the migrated files can import it however they are started."""

import os
import subprocess
import sys

import pytest

import tf1migrate
from tests.migrating import migrate_files
from tests.programs import git
from tf1migrate.catalog import support
from tf1migrate.catalog.symbols import longest
from tf1migrate.core.findings import Level

USE = "import tensorflow as tf\n\n\ndef decode():\n    return tf.contrib.crf.viterbi_decode.__name__\n"
RUN = "\n\nif __name__ == '__main__':\n    print(decode())\n"
SETUP = {"setup.py": "from setuptools import find_packages, setup\nsetup(packages=find_packages())\n"}

LAYOUTS = {
    "a script": ({"a.py": USE + RUN}, ["tf1_support"], ["a.py"]),
    "a script in a subfolder": ({"tools/a.py": USE + RUN}, ["tools/tf1_support"], ["tools/a.py"]),
    "a root with an __init__.py": (
        {"__init__.py": "", "model.py": USE, "a.py": "from model import decode" + RUN},
        ["tf1_support"],
        ["a.py"],
    ),
    "a package with relative imports, in a root with an __init__.py": (
        {
            "__init__.py": "",
            "nets/__init__.py": "",
            "nets/base.py": "",
            "nets/m.py": "from . import base\n" + USE,
            "a.py": "from nets.m import decode" + RUN,
        },
        ["tf1_support"],
        ["a.py"],
    ),
    "a module loaded by its name, below scripts with an __init__.py": (
        {
            **dict.fromkeys(["__init__.py", "src/__init__.py", "src/nets/__init__.py", "src/util.py"], ""),
            "src/nets/m.py": USE,
            "src/a.py": "import importlib, util\ndecode = importlib.import_module('nets.m').decode" + RUN,
        },
        ["src/tf1_support"],
        ["src/a.py"],
    ),
    "a package beside its scripts": (
        {"model/__init__.py": "", "model/m.py": USE, "a.py": "from model.m import decode" + RUN},
        ["tf1_support"],
        ["a.py"],
    ),
    "a folder that sys.path leads to": (
        {"lib/m.py": USE, "run/a.py": "import sys\nsys.path.append('lib')\nfrom m import decode" + RUN},
        ["lib/tf1_support"],
        ["run/a.py"],
    ),
    "a package run with -m": (
        {
            "p/__init__.py": "",
            "p/sub/__init__.py": "",
            "p/sub/m.py": USE,
            "p/a.py": "from .sub.m import decode" + RUN,
        },
        ["p/tf1_support"],
        ["-m p.a"],
    ),
    "an installed package and its example": (
        {**SETUP, "p/__init__.py": "", "p/m.py": USE, "examples/a.py": "import p.m\n" + USE + RUN},
        ["p/tf1_support"],
        ["-m examples.a"],
    ),
    "a script that is also a member of its package": (
        {**SETUP, "p/__init__.py": "", "p/a.py": USE + RUN},
        ["p/tf1_support"],
        ["p/a.py", "-m p.a"],
    ),
}


def run(folder, command, stubs):
    """With an empty module for TensorFlow, since only the imports are in question."""
    stubs.mkdir(exist_ok=True)
    (stubs / "tensorflow.py").write_text("")
    environment = os.environ | {"PYTHONPATH": str(stubs)}
    done = subprocess.run(
        [sys.executable, "-B", *command.split()], cwd=folder, env=environment, capture_output=True, text=True
    )
    return done.stdout + done.stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_imports_however_the_program_starts(tmp_path, layout):
    files, homes, commands = LAYOUTS[layout]
    project = tmp_path / "project"
    migrate_files(project, files)
    assert [str(path.relative_to(project)) for path in project.rglob("tf1_support")] == homes
    assert [run(project, command, tmp_path / "stubs") for command in commands] == ["viterbi_decode\n"] * len(
        commands
    )
    assert not any(file.changed for file in migrate_files(project, {}).files)


def test_a_copy_in_a_folder_that_joins_the_path_later_is_found(tmp_path):
    late = "import sys\nsys.path.append('utils')\nfrom tf1_support import extra\n"
    migrate_files(tmp_path / "one", {"a.py": USE + "\n" + late})
    other = tmp_path / "one/utils/tf1_support"
    other.mkdir(parents=True)
    (other / "extra.py").write_text("print('extra')")
    (other / "__init__.py").write_bytes((tmp_path / "one/tf1_support/__init__.py").read_bytes())
    assert run(tmp_path / "one", "a.py", tmp_path / "stubs") == "extra\n"


def test_two_copies_do_not_hide_each_other(tmp_path):
    migrate_files(tmp_path / "one", {"a.py": USE + RUN})
    other = tmp_path / "stubs/tf1_support"
    other.mkdir(parents=True)
    (other / "extra.py").write_text("print('extra')")
    (other / "__init__.py").write_bytes((tmp_path / "one/tf1_support/__init__.py").read_bytes())
    assert run(tmp_path / "one", "-m tf1_support.extra", tmp_path / "stubs") == "extra\n"


def test_an_edited_file_is_kept_and_what_it_lacks_is_blocked(tmp_path):
    migrate_files(tmp_path, {"a.py": USE + RUN})
    path = tmp_path / "tf1_support/crf.py"
    path.write_text(mine := path.read_text().replace("def viterbi_decode", "def mine"))
    result = migrate_files(tmp_path, {"b.py": USE + RUN})
    assert path.read_text() == mine
    [finding] = [f for f in result.findings if f.level is Level.BLOCKED]
    assert "has no `viterbi_decode`" in finding.message


def test_an_unedited_file_of_another_release_is_updated(tmp_path, monkeypatch):
    crf = support.modules()["crf"]
    with monkeypatch.context() as patch:
        patch.setattr(crf, "source", crf.source + "# older\n")
        migrate_files(tmp_path, {"a.py": USE + RUN})
    migrate_files(tmp_path, {"b.py": USE + RUN})
    assert (tmp_path / "tf1_support/crf.py").read_text().endswith(crf.source)


def test_the_patch_makes_the_support_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(USE + RUN)
    migration = tf1migrate.migrate(".")
    assert not (tmp_path / "tf1_support").exists()
    git(tmp_path, "apply", "-", stdin=migration.patch)
    assert {f.path: f.path.read_bytes() for f in migration.files} == {
        f.path: f.after for f in migration.files
    }
    assert len(migration.files) == 3


def test_one_file_alone_names_the_module_that_it_needs():
    after, migration = tf1migrate.migrate_source(USE.encode())
    assert b"tf1_support" not in after
    [finding] = migration.findings
    assert finding.level == "blocked" and "tf1_support/crf.py" in finding.message


def test_an_argument_that_a_module_does_not_take_is_blocked(tmp_path):
    result = migrate_files(
        tmp_path, {"a.py": "import tensorflow as tf\ntf.contrib.crf.viterbi_decode(1, 2, beam=3)\n"}
    )
    assert any(f.level is Level.BLOCKED and "does not take `beam`" in f.message for f in result.findings)


@pytest.mark.parametrize("name", support.modules())
def test_each_table_names_members_and_symbols_that_exist(name):
    module = support.modules()[name]
    assert module.table.keys() <= {"namespaces", "names", "graph", "keras2", "rule", "review", "tf1_only"}
    assert all(
        longest(symbol) for symbol in (*module.table.get("namespaces", ()), *module.table.get("names", ()))
    )
    members = {member.partition(".")[0] for member in module.table.get("names", {}).values()}
    assert members - {""} <= set(module.public_names)


def test_a_script_gets_keras_2_if_an_import_needs_it_though_no_call_does(tmp_path):
    library = "import tensorflow as tf\n\ndef cell():\n    return tf.contrib.rnn.LSTMBlockCell(3)\n"
    migrate_files(tmp_path, {"library.py": library, "a.py": "import library\nprint(library)\n"})
    assert "TF_USE_LEGACY_KERAS" in (tmp_path / "a.py").read_text()
