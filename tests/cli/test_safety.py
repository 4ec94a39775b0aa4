"""What `rewrite` must leave alone, and how it fares with too little room."""

import cProfile
import json
import os
import resource
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

import tf1migrate
from tests.cli.test_undo import OLD, git
from tests.toy_rules import contents, save


def changed(project):
    return {name for name, text in contents(project).items() if "tf.math.log" in text}


def test_hidden_folders_are_skipped_unless_tracked_or_named(cli, project):
    save(project, dict.fromkeys(["a.py", ".local/share/Trash/b.py", ".config/c.py", ".config/d.py"], OLD))
    cli("rewrite", ".")
    assert changed(project) == {"a.py"}
    git("init")
    git("add", ".config/c.py")
    cli("rewrite", ".")
    assert changed(project) == {"a.py", ".config/c.py"}
    cli("rewrite", ".config")
    assert changed(project) == {"a.py", ".config/c.py", ".config/d.py"}


def test_a_changed_submodule_is_named(cli, project):
    save(project, {"a.py": OLD, "lib/b.py": OLD})
    git("init")
    git("init", "lib")
    assert "commits of their own: lib\n" in cli("rewrite", ".").stderr


SETTINGS = [
    *(("setup.cfg", f"[tool:tf1migrate]\nexclude = {value}\n") for value in (
        "./vendor", "./vendor/", "{project}/vendor", "../project/vendor/*.py", "src/../vendor", '"vendor"',
        "'x', 'vendor/'", "vendor  # not ours", "vendor ; not ours", '["x", "vendor"]  # list',
        "\n  x  # one\n  vendor  # two",
    )),
    ("setup.cfg", "[tool:tf1migrate]\rexclude = vendor\r"),
    ("setup.cfg", "[tool.tf1migrate]\nexclude = vendor\n"),
    ("pyproject.toml", "[tool.tf1migrate]\rexclude = ['./vendor']\r"),
]  # fmt: skip


@pytest.mark.parametrize(("name", "text"), SETTINGS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_exclusions_as_people_write_them(cli, project, name, text, encoding):
    save(project, {"src/a.py": OLD, "vendor/b.py": OLD, name: text.format(project=project).encode(encoding)})
    assert cli("rewrite", ".").exit_code == 0
    (project / name).unlink()
    assert changed(project) == {"src/a.py"}


def test_an_exclusion_holds_from_the_folder_of_its_settings(cli, project):
    settings = "[tool.tf1migrate]\nexclude = ['src/vendor']\n"
    save(project, {"p/src/a.py": OLD, "p/src/vendor/b.py": OLD, "p/pyproject.toml": settings})
    cli("rewrite", "p/src")
    assert changed(project) == {"p/src/a.py"}


def test_settings_under_a_wrong_header_are_an_error(cli, project):
    save(project, {"a.py": OLD, "pyproject.toml": "[tf1migrate]\nexclude = ['a.py']\n"})
    result = cli("rewrite", ".")
    assert result.exit_code == 2 and "under [tool.tf1migrate]" in result.stderr and not changed(project)


def with_little_room(arguments, unbuffered="", **streams):
    root = str(Path(tf1migrate.__file__).parent.parent)
    return subprocess.run(
        [sys.executable, "-B", "-m", "tf1migrate", "rewrite", *arguments],
        env=os.environ | {"PYTHONUNBUFFERED": unbuffered, "PYTHONPATH": root},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30, 30)),
        stderr=subprocess.PIPE,
        **streams,
    )


@pytest.mark.parametrize(("arguments", "unbuffered"), [(["-"], "1"), (["--diff", "."], "1"), (["-"], "")])
def test_output_that_is_cut_short_exits_2(project, tmp_path, arguments, unbuffered):
    save(project, {"a.py": OLD})
    arguments = [*arguments, "--stdin-filename=a.py"] if arguments == ["-"] else arguments
    with open(tmp_path / "out", "wb") as out:
        done = with_little_room(arguments, unbuffered, stdout=out, input=OLD.encode())
    assert done.returncode == 2 and b"File too large" in done.stderr and b"Traceback" not in done.stderr


def test_a_report_is_replaced_whole_or_not_at_all(project):
    save(project, files := {"a.py": OLD, "report.html": "the last one"})
    assert with_little_room(["--check", "--report=report.html", "."]).returncode == 2
    assert contents(project) == files


@pytest.mark.parametrize("path", ["a.py", "."])
def test_the_outputs_of_notebooks_are_not_held_in_memory(cli, project, path):
    size, count = 1_200_000, 24
    cell = {"cell_type": "code", "source": OLD, "outputs": ["A" * size]}
    files = {"a.py": OLD} | {f"{number}.ipynb": json.dumps({"cells": [cell]}) for number in range(count)}
    save(project, files)
    cli("rewrite", "--check", "a.py")  # pays for the imports
    tracemalloc.start()
    try:
        assert cli("rewrite", path).exit_code == 0
        assert tracemalloc.get_traced_memory()[1] < size * count / 2
    finally:
        tracemalloc.stop()
    assert len(changed(project)) == (len(files) if path == "." else 1)
    cli("undo")
    assert contents(project) == files


def test_the_work_on_a_notebook_grows_as_its_cells_do(cli, project):
    def calls(cells):
        sources = ["import tensorflow as tf", *(f"x{n} = tf.log(1.0)" for n in range(cells))]
        save(
            project, {"a.ipynb": json.dumps({"cells": [{"cell_type": "code", "source": s} for s in sources]})}
        )
        with cProfile.Profile() as profile:
            cli("rewrite", "--check", ".")
        return {str(entry.code): entry.callcount for entry in profile.getstats()}

    calls(1)  # pays for the imports
    few, many = calls(30), calls(90)
    assert [name for name in few if many.get(name, 0) > max(5 * few[name], 2_000)] == []
