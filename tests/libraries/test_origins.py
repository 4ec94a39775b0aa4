"""The search for the expressions that made a value."""

import ast
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origin, Origins
from tf1migrate.analysis.project import Project


def search(code):
    """Its origins, and the expression on its last line."""
    module = Module(Path("/project/main.py"), code)
    return Origins(Project(module.folder, [module], frozenset()), [module]), module.tree.body[-1].value


def test_a_search_takes_in_values_that_are_added_while_it_runs():
    origins, value = search("a = 1\nb = a + 2\nc = b + a\nc\n")
    pending, found = [Origin(value)], []
    for node, _ in origins.each(pending):
        found.append(ast.unparse(node))
        pending += [Origin(node.left), Origin(node.right)] if isinstance(node, ast.BinOp) else []
    assert found == ["b + a", "a + 2", "1", "2"]


def test_what_is_too_far_to_follow_is_an_origin_itself():
    origins, value = search("x0 = 1\n" + "".join(f"x{n + 1} = x{n}\n" for n in range(600)) + "x600\n")
    assert [type(origin.node) for origin in origins.of(value, surely=True)] == [ast.Name]
