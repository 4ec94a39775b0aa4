"""Brackets where an expression's new place needs them. libcst adds none by itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import libcst

from tf1migrate.cst.printing import code_of
from tf1migrate.source.syntax import parse

_TUPLE, _YIELD, _NAMED, _LAMBDA, _TEST, _OR, _AND, _NOT, _COMPARISON = range(9)
_OPERATORS = (
    "BitOr|BitXor|BitAnd|LeftShift RightShift|Add Subtract|Multiply MatrixMultiply Divide FloorDivide Modulo"
)
_BINARY = {
    name: level
    for level, names in enumerate(_OPERATORS.split("|"), _COMPARISON + 1)
    for name in names.split()
}
_SIGN, _POWER, _AWAIT, _ATOM = range(20, 24)
_KINDS: dict[type, int] = {
    **dict.fromkeys((libcst.Tuple, libcst.GeneratorExp), _TUPLE),
    libcst.Yield: _YIELD,
    libcst.NamedExpr: _NAMED,
    libcst.Lambda: _LAMBDA,
    libcst.IfExp: _TEST,
    libcst.Comparison: _COMPARISON,
    libcst.Await: _AWAIT,
}
_IN_BRACKETS = (libcst.Arg, libcst.SubscriptElement, libcst.Param, libcst.List, libcst.Set, libcst.Dict)
_IN_BRACKETS_TOO = (libcst.ListComp, libcst.SetComp, libcst.DictComp)
_STATEMENTS = (libcst.Expr, libcst.Assign, libcst.AugAssign, libcst.Return, libcst.AssignTarget, libcst.For)


def fitted(new: Any, old: libcst.CSTNode, around: Sequence[Any]) -> libcst.BaseExpression:
    """`new`, to stand where `old` is. `around` has the nodes above it, outermost first.

    None among them means that the whole has no place yet, and gets its own brackets when it does.
    """
    above = around[-1]
    if above is None:
        return new  # type: ignore[no-any-return]
    if not new.lpar:
        is_only_argument = isinstance(above, libcst.Arg) and above.comma is libcst.MaybeSentinel.DEFAULT
        is_as_before = type(new) is type(old) is libcst.GeneratorExp and is_only_argument
        is_loose = _precedence(new) < _least(old, above) and not is_as_before
        is_number = isinstance(new, libcst.Integer) and isinstance(above, libcst.Attribute)
        if is_loose or is_number or not _is_enclosed(around) and _is_broken(new):
            new = bracketed(new)
    found: libcst.BaseExpression = new
    return found


def bracketed(node: Any) -> Any:
    return node if node.lpar else node.with_changes(lpar=[libcst.LeftParen()], rpar=[libcst.RightParen()])


def _is_enclosed(around: Sequence[Any]) -> bool:
    for node in reversed(around):
        if isinstance(node, libcst.BaseSmallStatement | libcst.BaseCompoundStatement):
            return False
        if node is None or isinstance(node, _IN_BRACKETS + _IN_BRACKETS_TOO) or getattr(node, "lpar", None):
            return True
    return False


def bare(node: Any) -> Any:
    """Without the brackets that its old place needed."""
    if not node.lpar or isinstance(node, libcst.Tuple | libcst.GeneratorExp):
        return node
    return node.with_changes(lpar=[], rpar=[])


def _precedence(node: Any) -> int:
    if isinstance(node, libcst.BooleanOperation):
        return _OR if isinstance(node.operator, libcst.Or) else _AND
    if isinstance(node, libcst.UnaryOperation):
        return _NOT if isinstance(node.operator, libcst.Not) else _SIGN
    if isinstance(node, libcst.BinaryOperation):
        return _BINARY.get(type(node.operator).__name__, _POWER)
    return _KINDS.get(type(node), _ATOM)


def _least(old: libcst.CSTNode, above: Any) -> int:
    """The lowest precedence that may stand there without brackets."""
    if isinstance(above, libcst.BinaryOperation) and isinstance(above.operator, libcst.Power):
        return _AWAIT if old is above.left else _SIGN
    if isinstance(above, libcst.BinaryOperation | libcst.BooleanOperation):
        return _precedence(above) + (old is above.right)
    if isinstance(above, libcst.UnaryOperation):
        return _precedence(above)
    if isinstance(above, libcst.Attribute | libcst.Subscript | libcst.Call | libcst.Await):
        return _ATOM
    if isinstance(
        above, libcst.Comparison | libcst.ComparisonTarget | libcst.StarredElement | libcst.StarredDictElement
    ):
        return _COMPARISON + 1
    if isinstance(above, libcst.IfExp):
        return _LAMBDA if old is above.orelse else _OR
    if isinstance(above, libcst.CompFor):
        return _TUPLE if old is above.target else _OR
    if isinstance(above, libcst.CompIf):
        return _OR
    if isinstance(above, libcst.FormattedStringExpression):
        return _TEST
    is_plain_tuple = isinstance(old, libcst.Tuple) and not old.lpar
    return _TUPLE if is_plain_tuple or isinstance(above, _STATEMENTS) else _LAMBDA


def _is_broken(node: libcst.CSTNode) -> bool:
    """Whether it has a line break that only brackets around it allow."""
    if isinstance(node, libcst.Name) or "\n" not in (code := code_of(node)):
        return False
    try:
        return len(parse(code).body) > 1
    except SyntaxError:
        return True
