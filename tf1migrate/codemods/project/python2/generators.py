"""A StopIteration inside a generator used to end it. It is now an error (PEP 479)."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import pairwise, takewhile

from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.scopes import ancestors, function_of, statement_of
from tf1migrate.codemods.project.python2.code import Code
from tf1migrate.core.edits import Plan, Replace, block

_CATCHERS = {"StopIteration", "Exception", "BaseException"}
_MESSAGE = "StopIteration no longer ends a generator"


def endings(code: Code) -> Iterator[Plan]:
    generators = set(map(function_of, code.module.nodes_of(ast.Yield)))

    def escapes(node: ast.AST) -> bool:
        return function_of(node) in generators and not _is_caught(node)

    for read in filter(escapes, code.builtins("StopIteration")):
        if isinstance(statement := statement_of(read), ast.Raise):
            yield code.change(statement, _MESSAGE, Replace(statement, "return"))
    steps = [call for call in code.builtin_calls("next") if len(call.args) == 1]
    steps += [call for call, _ in code.method_calls("next") if not call.args]
    for statement in dict.fromkeys(map(statement_of, filter(escapes, steps))):
        if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
            guarded = f"try:\n    {block([statement])}\nexcept StopIteration:\n    return"
            yield code.change(statement, _MESSAGE, Replace(statement, guarded))


def _is_caught(node: ast.AST) -> bool:
    inside = takewhile(lambda above: above is not function_of(node), ancestors(node))
    for inner, above in pairwise([node, *inside]):
        for handler in above.handlers if isinstance(above, ast.Try) and inner in above.body else ():
            if handler.type is None or _CATCHERS.intersection(map(last_word, ast.walk(handler.type))):
                return True
    return False
