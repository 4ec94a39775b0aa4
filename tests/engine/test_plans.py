from functools import partial

import pytest

from tests.toy_rules import NEW, OLD, contents, leftovers, migrate, rewrite, save, substitute
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.imports import NUMPY
from tf1migrate.core.splices import Span, replace

TWO_RULES = [substitute(), substitute(r"\(1\)", "(2)", rule="other", level=Level.COMPAT)]


@pytest.mark.parametrize("options", [{"select": {"rename"}}, {"ignore": {"other"}}])
def test_a_rule_that_is_off_neither_edits_nor_reports(tmp_path, options):
    save(tmp_path, {"a.py": OLD})
    assert rewrite(tmp_path, stages=TWO_RULES, **options).exit_status == 0
    assert contents(tmp_path) == {"a.py": NEW}


def test_imports_are_never_skipped(tmp_path):
    save(tmp_path, {"a.py": OLD})
    asked = []
    stages = [substitute(by=NUMPY), substitute(NUMPY, "new", rule="imports")]
    rewrite(tmp_path, stages=stages, select={"rename"}, decide=lambda p: asked.append(p) or True)
    assert contents(tmp_path) == {"a.py": NEW}
    assert [(p.rule, p.changes[0].before, p.changes[0].after) for p in asked] == [
        ("rename", OLD, OLD.replace("old", "np"))
    ]


def test_a_declined_plan_leaves_a_finding(tmp_path):
    save(tmp_path, {"a.py": OLD})
    result = rewrite(tmp_path, decide=lambda proposal: False)
    assert contents(tmp_path) == {"a.py": OLD}
    assert [(f.rule, f.location.line) for f in leftovers(result)] == [("declined", 2)]


@pytest.mark.parametrize(
    ("code", "suppressed"),
    [
        ("tf.old(1)  # tf1migrate: ignore\n", True),
        ("tf.old(1)  # noqa  # tf1migrate: ignore[other, rename]\n", True),
        ("tf.old(\n    1,\n)  # tf1migrate: ignore[rename]\n", True),
        ("# tf1migrate: ignore-file\ntf.old(1)\n", True),
        ("tf.old(1)\n# tf1migrate: ignore-file[rename]\n", True),
        ("tf.old(1)  # tf1migrate: ignore[other]\n", False),
        ("tf.old('# tf1migrate: ignore')\n", False),
        ("if tf:  # tf1migrate: ignore\n    tf.old(1)\n", False),
    ],
)
@pytest.mark.parametrize("by", ["new", None])
def test_suppression_comments_stop_edits_and_findings(tmp_path, code, suppressed, by):
    save(tmp_path, {"a.py": code})
    result = rewrite(tmp_path, stages=[substitute(by=by, level=Level.COMPAT)])
    assert result.exit_status == (0 if suppressed else 1)
    assert result.files[0].changed == bool(by and not suppressed)


def test_a_suppressed_line_may_be_moved(tmp_path):
    line = "x = 1  # tf1migrate: ignore"
    save(tmp_path, {"a.py": f"if 1:\n  {line}\n"})

    def unwrap(project, options):
        yield Plan("unwrap", {tmp_path / "a.py": [replace(Span(0, 8 + len(line)), Span(8, 8 + len(line)))]})

    rewrite(tmp_path, stages=[unwrap])
    assert contents(tmp_path) == {"a.py": f"{line}\n"}


def test_a_plan_that_reaches_outside_path_is_held_back_and_names_the_file(tmp_path):
    save(tmp_path, {"a.py": OLD, "caller.py": OLD})
    (finding,) = leftovers(rewrite(tmp_path / "a.py", stages=[substitute(joint=True)]))
    assert contents(tmp_path) == {"a.py": OLD, "caller.py": OLD}
    assert finding.location.path.name == "a.py" and "caller.py" in finding.message


def test_overrides_stand_for_a_file_that_need_not_exist(tmp_path):
    path = tmp_path / "new folder" / "a.py"
    (file,) = migrate(path, overrides={path: OLD.encode()}).files
    assert file.after == NEW.encode()
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(("code", "rule"), [("print 1\n", "python2"), ("def f(:\n", "unreadable-file")])
def test_a_file_that_the_selected_rule_cannot_read_is_reported_unless_ignored(tmp_path, code, rule):
    save(tmp_path, {"a.py": OLD + code})
    assert [finding.rule for finding in leftovers(migrate(tmp_path, select={"rename"}))] == [rule]
    assert migrate(tmp_path, ignore={rule}).exit_status == 0


def test_a_plan_that_objects_to_its_result_gives_way_to_its_finding(tmp_path):
    save(tmp_path, {"a.py": OLD, "b.py": f"{OLD}y = 2\n"})

    def stage(project, options):
        for plan in substitute()(project, options):
            for finding in plan.findings:
                plan.objection = partial(object_to_y, Finding("rename", Level.COMPAT, finding.location, "no"))
            yield plan

    def object_to_y(finding, new):
        return finding if "tf.new(1)\ny" in new.modules[finding.location.path].text else None

    result = rewrite(tmp_path, stages=[stage])
    assert contents(tmp_path) == {"a.py": NEW, "b.py": f"{OLD}y = 2\n"}
    assert [finding.location.path.name for finding in leftovers(result)] == ["b.py"]
