"""Following a value back, and the facts that outlast an edit."""

import ast
from pathlib import Path

import pytest

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import mentions

ROOT = Path("/project")


def project_of(**texts):
    modules = [Module(ROOT / f"{name}.py", text) for name, text in texts.items()]
    return Project(ROOT, modules, frozenset(module.path for module in modules))


def printed(**texts):
    """The constants that the one `print` of `main` may be given."""
    project = project_of(**texts)
    [(name, _)] = project.modules[ROOT / "main.py"].index.reads["print"]
    found = Origins(project, project.modules.values()).nodes(name.parent.args[0])
    assert project.unfollowed == []
    return sorted(node.value for node in found if isinstance(node, ast.Constant))


def test_a_namesake_in_another_script_gives_no_arguments():
    assert printed(main="def f(x): print(x)\nf(1)", other="def f(x): pass\nf(2)") == [1]


def test_a_module_that_is_loaded_by_name_has_its_callers():
    assert printed(main="def f(x): print(x)", run="import importlib\nimportlib.import_module(n).f(2)") == [2]


@pytest.mark.parametrize(
    ("other", "values"),
    [
        ("class B:", [1]),
        ("class B(main.A):", [1, 2]),
        ("class B(made_elsewhere()):", [1, 2]),
        ("class Both(main.A, B): pass\nclass B:", [1, 2]),
    ],
)
def test_an_attribute_comes_from_the_classes_that_may_share_its_object(other, values):
    main = "class A:\n  def f(self):\n    self.x = 1\n    print(self.x)"
    assert printed(main=main, other=f"import main\n{other}\n  def g(self): self.x = 2") == values


def test_items_of_items_in_a_loop_do_not_use_up_the_search():
    steps = "".join(f"while c: x = x[{n}]\n" for n in range(3))
    assert printed(main=f"x = ((1, 2), 3)\n{steps}print(x)") == [2, 3]


def test_a_fact_about_the_original_outlasts_its_tree():
    project = project_of(main="import tensorflow as tf\ntf.Session()")
    [old] = project.modules.values()
    project.note_original_facts([old])
    project.drop_tree(old)
    new = Module(old.path, "import tensorflow as tf\ntf.compat.v1.Session()")
    assert is_tf1(project.with_modules([new]), new) and "nodes" not in vars(old)
    assert [mention.name.spelling for mention in mentions(project, old)] == ["Session"]


def test_mentions_follow_an_edit_of_the_module_that_supplies_a_name():
    project = project_of(main="from b import tf\ntf.abs", b="from a import tf", a="import tensorflow as tf")
    main = project.modules[ROOT / "main.py"]
    assert mentions(project, main)
    assert mentions(project.with_modules([Module(ROOT / "a.py", "tf = None")]), main) == []
