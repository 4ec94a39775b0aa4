"""Edit what commas separate: arguments, elements, parameters, imported names and the items of a `with`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import libcst

from tf1migrate.cst import pairing
from tf1migrate.cst.brackets import bracketed

_COMMA = libcst.Comma(whitespace_after=libcst.SimpleWhitespace(" "))
_NO_SPACE = libcst.SimpleWhitespace("")


def items_of(node: ast.AST) -> tuple[Sequence[ast.AST], str, str] | None:
    """The items of a node, their field in libcst, and a statement with `{}` where such items parse."""
    if isinstance(node, ast.Call):
        return pairing.arguments(node), "args", "f({})"
    if isinstance(node, ast.Tuple | ast.List | ast.Set):
        return node.elts, "elements", "[{}]"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return node.names, "names", "import {}"
    if isinstance(node, ast.With):
        return node.items, "items", "with {}: pass"
    if isinstance(node, ast.arguments):
        return node.args, "params", "def f({}): pass"
    return None


def items_in(statement: Any, field: str) -> list[Any]:
    """The items in such a statement."""
    holder: Any = statement.body[0] if isinstance(statement, libcst.SimpleStatementLine) else statement
    holder = holder.params if field == "params" else getattr(holder, "value", holder)
    return list(getattr(holder, field))


def rejoined(old: Sequence[Any], new: Sequence[tuple[int | None, Any]]) -> list[Any]:
    """`new` has each item with its old index, if it had one. Line breaks stay where they were."""
    found = []
    for (index, item), following in zip(new, [*new[1:], None], strict=False):
        if following is None:
            comma = old[-1].comma if old else libcst.MaybeSentinel.DEFAULT
            comma = libcst.MaybeSentinel.DEFAULT if len(old) == 1 < len(new) and not breaks(comma) else comma
        else:
            first = index if index is not None else len(old)
            commas = [
                other.comma for other in old[first : following[0] if following[0] is not None else first + 1]
            ]
            comma = next(filter(breaks, commas), commas[0] if commas else _COMMA)
            if index is None or index == len(old) - 1:
                comma = (
                    comma_like(old[-2].comma.whitespace_after)
                    if len(old) > 1 and all(breaks(o.comma) for o in old[:-1])
                    else _COMMA
                )
        item = item.with_changes(comma=comma)
        if isinstance(item, libcst.Arg) and isinstance(item.value, libcst.GeneratorExp) and len(new) > 1:
            item = item.with_changes(value=bracketed(item.value))
        for name in ("whitespace_after_arg", "whitespace_after_param"):
            if old and hasattr(item, name) and (following is None or index == len(old) - 1):
                item = item.with_changes(**{name: _NO_SPACE if following else getattr(old[-1], name)})
        found.append(item)
    return found


def breaks(comma: Any) -> bool:
    return isinstance(getattr(comma, "whitespace_after", None), libcst.ParenthesizedWhitespace)


def comma_like(space: libcst.ParenthesizedWhitespace) -> libcst.Comma:
    """The same line break, less its comments."""
    space = space.with_changes(first_line=libcst.TrailingWhitespace(), empty_lines=[])
    return libcst.Comma(whitespace_after=space)


def with_keyword(argument: libcst.Arg, name: str) -> libcst.Arg:
    equal = argument.equal if argument.keyword else libcst.AssignEqual(_NO_SPACE, _NO_SPACE)
    is_loose = isinstance(argument.value, libcst.GeneratorExp | libcst.NamedExpr)
    value = bracketed(argument.value) if is_loose else argument.value
    return argument.with_changes(keyword=libcst.Name(name), equal=equal, value=value)
