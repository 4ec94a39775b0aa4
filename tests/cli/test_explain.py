import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tf1migrate
from tests.migrating import migrate_source
from tf1migrate.codemods import all_rules
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.core.rules import REGISTRY
from tf1migrate.report.obstacle_examples import EXAMPLES, START

ROOT = Path(tf1migrate.__file__).parent.parent


@pytest.mark.parametrize("rule", all_rules().values(), ids=lambda rule: rule.name)
def test_every_rule_has_a_page(cli, rule):
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", rule.name)
    assert re.fullmatch(r"([A-Z]|\w+[._]\w).*\.", rule.summary), "a sentence, which may open with a name"
    assert rule.why.strip()
    assert bool(rule.before) >= bool(rule.after)
    page = "".join(cli("explain", rule.name).stdout.split())
    for part in (rule.summary, rule.why, rule.before, rule.after, rule.recipe):
        assert "".join(part.split()) in page


def test_a_fresh_process_lists_the_rules_of_every_package():
    for found in pkgutil.walk_packages(tf1migrate.__path__, "tf1migrate."):
        if found.name.split(".")[1] in ("core", "source", "engine", "analysis"):
            importlib.import_module(found.name)
    listing = subprocess.check_output([sys.executable, "-m", "tf1migrate", "explain"], cwd=ROOT, text=True)
    assert [line.split()[0] for line in listing.splitlines()] == sorted(REGISTRY)


def test_a_mistyped_rule(cli):
    done = cli("explain", "declind")
    assert (done.exit_code, done.stderr) == (
        2,
        "Error: no rule is named 'declind'; did you mean 'declined'?\n",
    )


def test_the_reference_is_current():
    module = "tf1migrate.report.rule_pages"
    generated = subprocess.check_output([sys.executable, "-X", "utf8", "-m", module], cwd=ROOT)
    assert (ROOT / "docs/rules.md").read_bytes() == generated, f"run: python -m {module} > docs/rules.md"


@pytest.mark.parametrize("obstacle", Obstacle, ids=lambda obstacle: obstacle.code)
def test_every_cause_has_an_example_that_gives_it(cli, tmp_path, obstacle):
    assert obstacle.code in cli("explain", "sessions").stdout
    assert EXAMPLES[obstacle].splitlines()[0] in cli("explain", obstacle.code).stdout
    if obstacle is not Obstacle.TOO_LARGE:  # no short program is
        source = f"import tensorflow as tf\n{START}{EXAMPLES[obstacle]}"
        _, result = migrate_source(tmp_path, source, ignore={"store"})
        assert obstacle.code in [finding.topic for finding in result.findings]
