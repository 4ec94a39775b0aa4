import ast
from pathlib import Path

from tf1migrate.source import syntax

SHARED = (ast.expr_context, ast.operator, ast.boolop, ast.unaryop, ast.cmpop)


def test_walk_gives_the_nodes_of_ast_walk_in_its_order():
    tree = ast.parse(Path(syntax.__file__).read_text())
    assert syntax.walk(tree) == [node for node in ast.walk(tree) if not isinstance(node, SHARED)]
