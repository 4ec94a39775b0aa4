import pytest

from tests.programs import NEW, OLD, repository, save
from tf1migrate.core.options import Options
from tf1migrate.settings import SettingsError, options_for

CFG = b"""[metadata]
description = 100% other

[tool:tf1migrate]
ignore = declined, outside-path
exclude =
    vendor/
    old models/
target = 2.15
pad-value = -1
todo = yes
jobs = 3
"""
TOML = b"""[tool.tf1migrate]
ignore = ["declined", "outside-path"]
exclude = ["vendor/", "old models/"]
target = "2.15"
pad_value = -1
todo = true
jobs = 3
"""


@pytest.mark.parametrize(("name", "data"), [("setup.cfg", CFG), ("pyproject.toml", TOML)])
@pytest.mark.parametrize("from_windows", [False, True])
def test_both_files_say_the_same(tmp_path, name, data, from_windows):
    save(tmp_path, {name: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n") if from_windows else data})
    assert options_for(tmp_path / "src/a.py", {}) == Options(
        ignore=frozenset({"declined", "outside-path"}),
        exclude=("vendor/", "old models/"),
        target="2.15",
        pad_value="-1",
        todo=True,
        jobs=3,
    )


def test_a_flag_replaces_its_own_setting_only(tmp_path):
    save(tmp_path, {"setup.cfg": CFG})
    options = options_for(tmp_path, {"todo": False, "ignore": ("",), "target": None})
    assert (options.todo, options.ignore, options.target) == (False, frozenset(), "2.15")


def test_the_search_ends_at_the_top_of_the_work_tree(tmp_path):
    save(tmp_path, {"setup.cfg": CFG})
    inner = repository(tmp_path / "inner", {"pyproject.toml": b"not [toml"})
    assert options_for(inner, {}).target == "latest"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"setup.cfg": b"[tf1migrate]\nexlude = a"},
            "setup.cfg: no setting is named 'exlude'; did you mean 'exclude'",
        ),
        (
            {"setup.cfg": b"[tf1migrate]\nselect = declind"},
            "select: no rule is named 'declind'; did you mean",
        ),
        ({"setup.cfg": b"[tf1migrate]\ntodo = maybe"}, "todo: expected true or false"),
        ({"setup.cfg": b"[tf1migrate]\njobs = 0"}, "jobs: expected a whole number"),
        ({"setup.cfg": b"[tf1migrate]\nno value"}, "line 2"),
        ({"setup.cfg": b"[tf1migrate]\n# \xe9"}, "can't decode"),
        ({"pyproject.toml": b"[tool.tf1migrate]\ntarget = 2.1"}, "target: expected latest or 2.15"),
        ({"pyproject.toml": b"[tool.tf1migrate]\nexclude = [1]"}, "exclude: expected a list of strings"),
        ({"pyproject.toml": b"[tool.tf1migrate]\npad-value = [0]"}, "pad-value: expected a number"),
        ({"pyproject.toml": b"[tool.tf1migrate]\ntodo = \n"}, "line 2"),
        ({"pyproject.toml": b"[tool]\ntf1migrate = 1"}, "must be a table"),
        ({"pyproject.toml": TOML, "setup.cfg": CFG}, "keep one"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(tmp_path, files, message):
    with pytest.raises(SettingsError, match=message):
        options_for(save(tmp_path, files), {})


def test_each_project_on_a_command_line_keeps_its_settings(cli, project):
    save(project, {"one/a.py": OLD, "one/setup.cfg": b"[tool:tf1migrate]\nexclude = a.py\n", "two/a.py": OLD})
    assert cli("rewrite", "one", "two").exit_code == 0
    assert [(project / name / "a.py").read_bytes() for name in ("one", "two")] == [OLD, NEW]
