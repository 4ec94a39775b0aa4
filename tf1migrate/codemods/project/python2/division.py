"""Python 2's `/` rounded down if both sides were integers, integer arrays or integer tensors."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.origins import call_of, called_word, given, taker_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.project.moved_names import has_fallback
from tf1migrate.codemods.project.python2.code import HELPERS, Code
from tf1migrate.codemods.project.python2.numbers import Number, Numbers
from tf1migrate.core.edits import Plan, Replace, hole

Division = ast.BinOp | ast.AugAssign
_ROUNDED = "Python 2 rounded this down if both sides were integers"
_SHAPES = {"reshape": 1, "get_variable": 1, "placeholder": 1, "zeros": 0, "ones": 0, "empty": 0}


def signs(code: Code) -> Iterator[ast.AST]:
    if not code.has_future("division"):
        yield from (n for n in _divisions(code) if any(_is_counted_to(code, u) for u in _uses(code, n)))


def divisions(code: Code, numbers: Numbers) -> Iterator[Plan]:
    for node in () if code.has_future("division") else _divisions(code):
        left, right = (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)
        kinds = {numbers.of(right), numbers.of(left)}
        if Number.FLOAT in kinds:
            continue
        if _must_be_integer(code, node) or code.is_sure and kinds == {Number.INTEGER}:
            operator = "//" if isinstance(node, ast.BinOp) else "//="
            edit = Replace(node, f"{hole(left)} {operator} {hole(right)}")
            yield code.change(node, "Python 2 rounded this down", edit)
        elif code.is_sure and isinstance(node, ast.BinOp):
            yield code.change(node, _ROUNDED, Replace(node, f"{HELPERS}.divide({hole(left)}, {hole(right)})"))
        elif code.is_sure and not any(isinstance(part, ast.Call) for part in ast.walk(left)):
            edit = Replace(node, f"{hole(left)} = {HELPERS}.divide_in_place({hole(left)}, {hole(right)})")
            yield code.change(node, _ROUNDED, edit)
        else:
            yield code.review(node, f"{_ROUNDED}; if this ran there and they are, write `//`", "division")


def roundings(code: Code) -> Iterator[Plan]:
    for call in code.builtin_calls("round"):
        message = "Python 2 rounded halves away from zero, and gave a float"
        yield code.change(call, message, Replace(call.func, f"{HELPERS}.round"))
    for word in ("ceil", "floor"):
        uses = [
            *code.module.index.attributes.get(word, ()),
            *(r for r, _ in code.module.index.reads.get(word, ())),
        ]
        for rounded in filter(None, map(call_of, uses)):
            is_converted = called_word(parent(rounded)) in ("int", "float")
            if code.origins.callee(rounded) == f"math.{word}" and not is_converted:
                message = f"math.{word} gave a float in Python 2"
                yield code.change(rounded, message, Replace(rounded, f"float({hole(rounded)})"))


def _divisions(code: Code) -> Iterator[Division]:
    operations: list[Division] = [*code.module.nodes_of(ast.BinOp), *code.module.nodes_of(ast.AugAssign)]
    for node in operations:
        if type(node.op) is ast.Div and not has_fallback(node):
            yield node


def _uses(code: Code, node: ast.AST) -> list[ast.expr]:
    """Those of the whole arithmetic that a division is part of."""
    while isinstance(above := parent(node), ast.BinOp | ast.UnaryOp):
        node = above
    return code.uses_of(node) if isinstance(node, ast.expr) else []


def _must_be_integer(code: Code, node: ast.AST) -> bool:
    return any(_is_counted_to(code, use) or _is_size(code, use) for use in _uses(code, node))


def _is_counted_to(code: Code, use: ast.expr) -> bool:
    """`range` has never taken a float."""
    return code.origins.callee(parent(use)) in ("range", "xrange")


def _is_size(code: Code, use: ast.expr) -> bool:
    """An item of a shape. Old releases put up with a float there, so it is no sign of Python 2."""
    shape = parent(use)
    if not isinstance(shape, ast.List | ast.Tuple):
        return False
    call = taker_of(shape)
    if not isinstance(call, ast.Call) or (position := _SHAPES.get(called_word(call))) is None:
        return False
    is_known = code.origins.callee(call).startswith(("tensorflow.", "numpy."))
    return is_known and given(call, position, "shape") is shape
