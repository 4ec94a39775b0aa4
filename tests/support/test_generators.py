"""`from_generator` fixes glibc's mmap threshold at 128 kB, which can double the time of a step."""

import ast
from pathlib import Path

from tf1migrate import support


def test_no_support_module_makes_a_dataset_from_a_generator():
    paths = sorted(Path(support.__file__).parent.glob("*.py"))
    users = [
        path.name
        for path in paths
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr == "from_generator"
    ]
    assert paths
    assert users == []
