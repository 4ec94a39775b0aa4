"""Which expressions need no brackets when new code is written around them."""

from __future__ import annotations

import ast

_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.ListComp, ast.Dict)


def is_atom(node: ast.AST) -> bool:
    """Whether it can stand beside an operator, or before a dot or an index, as it is."""
    return isinstance(node, _ATOMS)
