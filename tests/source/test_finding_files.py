import os
import subprocess
from pathlib import Path

import pytest

from tests.toy_rules import NEW, OLD, contents, leftovers, migrate, rewrite, save
from tf1migrate.source.discovery import discover

IGNORING = {
    ".gitignore": "build/\n!build/kept.py\n*_pb2.py\n/top.py\n[z-a]\n",
    "pkg/.gitignore": "!wanted_pb2.py\nlocal/\n",
    **dict.fromkeys(["build/kept.py", "a_pb2.py", "top.py", "main.py", "local/a.py"], OLD),
    **dict.fromkeys(["pkg/top.py", "pkg/wanted_pb2.py", "pkg/b_pb2.py", "pkg/local/a.py"], OLD),
}


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def chosen(folder, *paths, exclude=()):
    trees = discover(paths or [folder], exclude)
    return {str(path.relative_to(folder)) for tree in trees for path in tree.chosen}


@pytest.mark.parametrize("in_git", [False, True])
def test_gitignore_means_the_same_with_and_without_git(tmp_path, in_git):
    save(tmp_path, IGNORING)
    if in_git:
        git(tmp_path, "init")
    assert chosen(tmp_path) == {"main.py", "local/a.py", "pkg/top.py", "pkg/wanted_pb2.py"}


def test_a_tracked_file_is_not_ignored(tmp_path):
    save(tmp_path, {".gitignore": "lib/\n", "lib/tracked.py": OLD, "lib/other.py": OLD})
    git(tmp_path, "init")
    git(tmp_path, "add", "--force", "lib/tracked.py")
    assert chosen(tmp_path) == {"lib/tracked.py"}


def test_an_ignored_path_is_taken_if_named(tmp_path):
    save(tmp_path, IGNORING)
    git(tmp_path, "init")
    assert chosen(tmp_path, tmp_path / "build", tmp_path / "top.py") == {"build/kept.py", "top.py"}


def test_environments_are_known_by_content_not_by_name(tmp_path):
    names = ["x/a.py", "y/a.py", "env/a.py", "lib/site-packages/a.py", ".ipynb_checkpoints/a.ipynb"]
    save(tmp_path, {"x/pyvenv.cfg": "", "y/conda-meta/history": "", **dict.fromkeys(names, OLD)})
    assert chosen(tmp_path) == {"env/a.py"}


def test_scripts_are_known_by_their_first_line(tmp_path):
    save(tmp_path, {"train": "#!/usr/bin/env python\n" + OLD, "run": "#!/bin/sh\n", "LICENSE": "python"})
    assert chosen(tmp_path) == {"train"}


def test_the_work_tree_is_read_and_only_path_less_exclusions_is_written(tmp_path):
    save(tmp_path, dict.fromkeys(["src/a.py", "src/vendor/b.py", "src/c_test.py", "tools/d.py"], OLD))
    git(tmp_path, "init")
    (tree,) = discover([tmp_path / "src"], ["vendor/", "*_test.py"])
    assert (tree.root, len(tree.files), tree.chosen) == (tmp_path, 4, {tmp_path / "src/a.py"})


def test_paths_in_one_folder_are_one_project_and_siblings_are_two(tmp_path):
    save(tmp_path, dict.fromkeys(["a/x.py", "a/sub/y.py", "b/z.py"], OLD))
    trees = discover([tmp_path / "a/sub", tmp_path / "a/x.py", tmp_path / "b", tmp_path / "b"])
    assert [(tree.root.name, len(tree.chosen)) for tree in trees] == [("a", 2), ("b", 1)]


def test_link_loops_end_and_links_stay_links(tmp_path):
    save(tmp_path, {"real.py": OLD})
    (tmp_path / "again").symlink_to(tmp_path)
    (tmp_path / "loop.py").symlink_to("loop.py")
    (tmp_path / "dangling.py").symlink_to("nowhere.py")
    (tmp_path / "alias.py").symlink_to("real.py")
    assert rewrite(tmp_path).exit_status == 0
    assert (tmp_path / "alias.py").is_symlink()
    assert (tmp_path / "alias.py").read_text() == NEW


@pytest.mark.parametrize("path", ["project", "project/link.py"])
def test_a_target_outside_the_project_is_reported_and_not_written(tmp_path, path):
    save(tmp_path, {"outside/a.py": OLD, "project/empty.py": ""})
    (tmp_path / "project/link.py").symlink_to(tmp_path / "outside/a.py")
    (tmp_path / "project/folder").symlink_to(tmp_path / "outside")
    result = rewrite(tmp_path / path)
    assert contents(tmp_path / "outside") == {"a.py": OLD}
    assert [finding.rule for finding in leftovers(result)] == ["outside-path"]


def test_special_files_are_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.py")
    os.mkfifo(tmp_path / "pipe")
    os.mkfifo(tmp_path / ".gitignore")
    assert migrate(tmp_path).files == []
    assert "not a regular file" in migrate(tmp_path / "pipe.py").errors[0]


def test_a_missing_path_does_not_stop_the_others(tmp_path):
    save(tmp_path, {"a.py": OLD})
    assert rewrite(tmp_path / "missing.py", tmp_path / "a.py").exit_status == 2
    assert contents(tmp_path) == {"a.py": NEW}


def test_a_file_that_may_not_be_opened_is_an_error_and_the_rest_go_on(tmp_path, monkeypatch):
    save(tmp_path, {"a.py": OLD, "secret.py": OLD})
    real = Path.open

    def refusing(path, *arguments, **keywords):  # a mode would not stop root
        if path.name == "secret.py":
            raise PermissionError(13, "Permission denied")
        return real(path, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", refusing)
    (error,) = rewrite(tmp_path).errors
    assert error.endswith("secret.py: Permission denied")
    assert (tmp_path / "a.py").read_text() == NEW
