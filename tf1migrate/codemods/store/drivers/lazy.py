"""Properties that build their tensors when they are first read, and give the same ones from then on."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.values import Callable_
from tf1migrate.analysis.scopes import function_of
from tf1migrate.codemods.store.drivers.roles import Roles

_ASKS = re.compile(r"not hasattr\(self, ((?P<key>\w+)|'(?P<text>\w+)')\)|self\.(?P<field>\w+) is None")


def is_lazy(roles: Roles, read: ast.AST) -> bool:
    getters = roles.called(read)
    is_plain = isinstance(read, ast.Attribute) and isinstance(read.ctx, ast.Load) and bool(getters)
    return is_plain and all(_remembers(roles, getter) for getter in getters)


def _remembers(roles: Roles, getter: Callable_) -> bool:
    """`if self._loss is None: ...`, then `return self._loss`; or the same by `hasattr` and `getattr`."""
    if not isinstance(getter, ast.FunctionDef):
        return False
    body = getter.body[ast.get_docstring(getter) is not None :]
    if len(body) != 2 or not isinstance(test := body[0], ast.If) or test.orelse:
        return False
    if not (asked := _ASKS.fullmatch(ast.unparse(test.test))):
        return False
    field = asked["text"] or asked["field"]
    returned = f"return self.{field}" if field else f"return getattr(self, {asked['key']})"
    return ast.unparse(body[1]) == returned and not any(_forgets(n, field, getter) for n in roles.nodes)


def _forgets(node: ast.AST, field: str | None, getter: Callable_) -> bool:
    if not isinstance(node, ast.Attribute):
        return called_word(node) == "delattr"
    function = function_of(node) if isinstance(node.ctx, ast.Store) and node.attr == field else getter
    is_set_elsewhere = function is not getter and getattr(function, "name", "") != "__init__"
    return is_set_elsewhere or isinstance(node.ctx, ast.Del)
