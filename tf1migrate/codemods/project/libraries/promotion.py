"""NumPy 1 gave a wider type for a NumPy scalar and a Python number, where NumPy 2 keeps the narrow one.

https://numpy.org/neps/nep-0050-scalar-promotion.html
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from enum import Enum, auto

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origin, Origins, call_of, called_word, last_word, text_of
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.project.libraries.numpy_2 import NUMPY_2
from tf1migrate.codemods.project.moved_names import change
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.imports import support

_MAY_OVERFLOW = (ast.Add, ast.Sub, ast.Mult, ast.Pow, ast.LShift)
_SMALL_INTEGERS = ("uint8", "int8", "uint16", "int16", "ubyte")
_SAME_TYPE = (
    "array",
    "asarray",
    "reshape",
    "squeeze",
    "transpose",
    "copy",
    "flatten",
    "ravel",
    "resize",
    "cvtColor",
)
_REDUCTIONS = ("max", "min")


class Kind(Enum):
    SMALL_INTEGERS = auto()
    FLOAT32 = auto()


def narrow_operands(origins: Origins, module: Module) -> Iterator[Plan]:
    """Where the narrow type shows in the result. `widened` leaves all else alone, so a guess is harmless."""
    numpy_1 = support("numpy_1")
    for operand, number, operation in _beside_numbers(origins, module):
        is_whole = isinstance(number, int) and isinstance(operation.op, _MAY_OVERFLOW)
        if not is_whole and not _is_subtracted(operation):
            continue
        found = set(_narrow_sources(origins, operand))
        code = f"{numpy_1}.widened({hole(operand)})"
        if is_whole and not 0 <= number <= 255 and any(kind is Kind.SMALL_INTEGERS for kind, _ in found):
            code = f"{numpy_1}.widened({hole(operand)}, {number})"
            message = f"NumPy now refuses {number} beside integers whose type cannot hold it"
        elif is_whole and (Kind.SMALL_INTEGERS, True) in found:
            message = "a small integer and a Python int now give the small type, which wraps round"
        elif (Kind.FLOAT32, True) in found and _is_subtracted(operation):
            message = "a float32 and a Python number now give a float32, too coarse for this difference"
        else:
            continue
        yield change(NUMPY_2, module, operand, message, Replace(operand, code))


def narrow_sums(origins: Origins, module: Module) -> Iterator[Plan]:
    """Python's `sum` starts from the int 0."""
    for read, _ in module.index.reads.get("sum", ()):
        match call_of(read):
            case ast.Call(args=[items], keywords=[]) if origins.name(read) == "sum":
                if any(kind is Kind.SMALL_INTEGERS for kind, _ in _narrow_sources(origins, items)):
                    edit = Replace(items, f"map({support('numpy_1')}.widened, {hole(items)})")
                    message = "the sum of small integers now has their type, which wraps round"
                    yield change(NUMPY_2, module, read, message, edit)


def _beside_numbers(
    origins: Origins, module: Module
) -> Iterator[tuple[ast.expr, float, ast.BinOp | ast.AugAssign]]:
    """Each operand whose other side is a Python number, or a total that starts as one."""
    for node in module.nodes_of(ast.BinOp, ast.AugAssign):
        if type(node) is ast.BinOp:
            for operand, other in ((node.left, node.right), (node.right, node.left)):
                if (number := _number(other)) is not None and _number(operand) is None:
                    yield operand, number, node
        elif (
            type(node) is ast.AugAssign and isinstance(node.target, ast.Name) and _number(node.value) is None
        ):
            starts = (parent(binding) for binding in origins.bindings(node.target))
            numbers = {_number(getattr(s, "value", None)) for s in starts if not isinstance(s, ast.AugAssign)}
            if numbers in ({0}, {1}):
                yield node.value, numbers.pop() or 0, node


def _number(node: ast.AST | None) -> float | None:
    match node:
        case ast.Constant(int(value) | float(value)) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return -value
    return None


def _is_subtracted(operation: ast.AST) -> bool:
    """Whether two results of such arithmetic are subtracted, as the edges of boxes are, and so may cancel."""
    for above in ancestors(operation):
        if isinstance(above, ast.BinOp) and isinstance(above.op, ast.Sub):
            if all(map(_has_number_in_it, (above.left, above.right))):
                return True
        elif not isinstance(above, ast.BinOp) and called_word(above) not in _REDUCTIONS:
            break
    return False


def _has_number_in_it(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return any(_number(side) is not None or _has_number_in_it(side) for side in (node.left, node.right))
    return (
        isinstance(node, ast.Call)
        and called_word(node) in _REDUCTIONS
        and any(map(_has_number_in_it, node.args))
    )


def _narrow_sources(origins: Origins, operand: ast.expr) -> Iterator[tuple[Kind, bool]]:
    """The kinds of array that a value may come from, and whether it is picked out of one."""
    pending = [Origin(operand)]
    for node, keys in origins.each(pending):
        if not isinstance(node, ast.Call) or node in ancestors(operand):  # `x = np.uint8(x * 255)`
            continue
        if kind := _kind_made(origins, node):
            yield kind, bool(keys) and not _is_sliced(operand)
        elif (word := called_word(node)) in _SAME_TYPE + _REDUCTIONS and not _dtype(node):
            is_method = isinstance(node.func, ast.Attribute) and not origins.callee(node)
            arrays = (
                [node.func.value] if isinstance(node.func, ast.Attribute) and is_method else node.args[:1]
            )
            pending += [Origin(array, (None,) if word in _REDUCTIONS else keys) for array in arrays]


def _kind_made(origins: Origins, call: ast.Call) -> Kind | None:
    name, word = origins.callee(call), called_word(call)
    if dtype := _dtype(call):
        if not name.startswith("numpy") and word != "astype":
            return None
        return (
            Kind.SMALL_INTEGERS if dtype in _SMALL_INTEGERS else Kind.FLOAT32 if dtype == "float32" else None
        )
    if word == "imread" and name or name == "PIL.Image.open":
        return Kind.SMALL_INTEGERS
    is_fetch = (
        not name and isinstance(call.func, ast.Attribute) and word in ("run", "eval", "numpy", "predict")
    )
    return Kind.FLOAT32 if is_fetch else None


def _dtype(call: ast.Call) -> str:
    """The name of the type that a call asks for, `?` if it is computed, or else ""."""
    named = [keyword.value for keyword in call.keywords if keyword.arg == "dtype"]
    named += call.args[:1] if called_word(call) == "astype" else []
    words = [text_of(node) or last_word(node) for node in (*named, call.func, *call.args[1:])]
    known = (word for word in words if word.startswith(("int", "uint", "float", "ubyte", "double")))
    return next(known, "?" if named else "")


def _is_sliced(node: ast.expr) -> bool:
    if not isinstance(node, ast.Subscript):
        return False
    indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return any(isinstance(index, ast.Slice) or getattr(index, "value", 0) is ... for index in indices)
