"""What a project knows of its modules, from one version to the next."""

from pathlib import Path

import pytest

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.project.imports.exports import is_taken_by_attribute

ROOT = Path("/project")


def module(name, text):
    return Module(ROOT / f"{name}.py", text)


def project_of(**texts):
    project = Project(ROOT, [module(*pair) for pair in texts.items()], frozenset())
    return project, *project.modules.values()


@pytest.mark.parametrize("text, imported", [("import b\nx = 1\n", "b"), ("import c\n", "c"), ("", "")])
def test_who_imports_whom_is_right_after_an_edit(text, imported):
    before, *modules = project_of(a="import b\n", b="", c="")
    assert [before.importers(each) for each in modules] == [[], modules[:1], []]
    after = before.with_modules([a := module("a", text), b := module("b", "y = 1\n")])
    for name, other in {"b": b, "c": modules[2]}.items():
        assert after.importers(other) == [a] * (name == imported)
        assert (other in after.imports(a)) == (name == imported)


def test_only_the_users_own_functions_count_as_defined():
    before, _ = project_of(a="class A:\n    def  run_all(self): pass\n")
    after = before.with_modules([module("a", "def step(): pass\n")])
    assert [after.defines(name) for name in ("run_all", "run", "step")] == [True, False, False]


@pytest.mark.parametrize(
    "text, is_taken",
    [
        ("import config\nconfig.tf\n", True),
        ("import config as c\nc.tf\n", True),
        ("import config\n(config  # why\n  .  # and why\n  tf)\n", True),
        ("import config\nconfig \\\n  .tf\n", True),
        ("import config  # for tf\nother.tf\n", False),
        ("import config\nconfig.tfx\n", False),
    ],
)
def test_a_name_may_be_taken_as_an_attribute(text, is_taken):
    project, config, _ = project_of(config="import tensorflow as tf\n", user=text)
    assert is_taken_by_attribute(project, config, "tf") == is_taken
