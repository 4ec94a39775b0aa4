"""What the rules write of tf1_support exists."""

import ast
import re
from pathlib import Path

import tf1migrate

PACKAGE = Path(tf1migrate.__file__).parent
MODULES = {path.stem: path for path in (PACKAGE / "support").glob("*.py")}


def members_of(module):
    tree = ast.parse(MODULES[module].read_text())
    stored = (
        target for node in tree.body for target in getattr(node, "targets", [getattr(node, "target", 0)])
    )
    imported = (alias.asname or alias.name for node in tree.body for alias in getattr(node, "names", ()))
    return {*imported, *(getattr(node, "name", getattr(node, "id", "")) for node in (*tree.body, *stored))}


def test_the_members_that_rules_write_exist():
    pattern = re.compile(r"""support\(["'](\w+)["']\)\}\.(\w+)""")
    named = {pair for path in PACKAGE.rglob("*.py") for pair in pattern.findall(path.read_text())}
    assert ("feeding", "config") in named
    assert [(module, member) for module, member in named if member not in members_of(module)] == []
