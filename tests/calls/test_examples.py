"""What `tf1migrate explain` shows of each call rule is what the rule does."""

import re
from pathlib import Path

import pytest

from tests.migrating import migrate_source
from tf1migrate.core.rules import REGISTRY

PAGE = Path(__file__).parents[2] / "docs" / "calls.md"
RULES = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\| (`.*?) \|", PAGE.read_text(), re.M)))
RULES.remove("paired-seeds")  # its example is one of a pair
HEADER = "import tensorflow as tf\ntf.log(1.0)\ndef main(_):\n    pass\nif __name__ == '__main__':\n    "


@pytest.mark.parametrize("name", RULES)
def test_example(tmp_path, name):
    rule = REGISTRY[name]
    text, result = migrate_source(tmp_path, f"{HEADER}{rule.before}\n")
    bare = re.compile(r"[\s'\"]")
    assert bare.sub("", text).endswith(bare.sub("", rule.after))
    assert name in {finding.rule for finding in result.findings}
