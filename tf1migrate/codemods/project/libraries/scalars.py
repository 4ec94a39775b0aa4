"""NumPy took an array of one item for a number, as in `float(x)` and `"%.2f" % x`. It now refuses."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origin, Origins, call_of, called_word, given, text_of
from tf1migrate.codemods.project.libraries.numpy_2 import NUMPY_2
from tf1migrate.codemods.project.moved_names import change
from tf1migrate.core.edits import Plan, Replace, hole
from tf1migrate.core.imports import NUMPY

_CONVERSION = re.compile(r"%[-+ #0]*\d*(?:\.\d+)?l?([a-zA-Z%])")
_KEEPS_SHAPE = re.compile(
    r"Variable|abs|add|a?s?array|cast|exp|identity|log|multiply|round|sigmoid|sqrt|square|subtract|tanh"
)
_TAKES_SHAPE = re.compile(r"zeros|ones|constant|get_variable|placeholder|(\w+_)?(normal|uniform)")
_DRAWS = {"choice": 1, "randint": 2, "uniform": 2, "normal": 2, "random": 0, "rand": 0, "randn": 0}


def one_item_arrays(origins: Origins, module: Module) -> Iterator[Plan]:
    for number in _numbers(module):
        if _may_be_array(origins, number):
            message = "this may be an array of one item, which NumPy no longer takes for a number"
            yield change(
                NUMPY_2, module, number, message, Replace(number, f"{NUMPY}.squeeze({hole(number)})")
            )


def _numbers(module: Module) -> Iterator[ast.expr]:
    """The expressions that have to be numbers."""
    reads = (read for word in ("float", "int") for read, _ in module.index.reads.get(word, ()))
    yield from (call.args[0] for call in map(call_of, reads) if call and len(call.args) == 1)
    for node in module.nodes_of(ast.BinOp):
        if type(node.op) is ast.Mod and (template := text_of(node.left)):
            kinds = [kind for kind in _CONVERSION.findall(template) if kind != "%"]
            values = node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
            pairs = zip(kinds, values, strict=True) if len(kinds) == len(values) else ()
            yield from (value for kind, value in pairs if kind in "dieEfFgG")


def _may_be_array(origins: Origins, value: ast.expr) -> bool:
    pending = [Origin(value)]
    for node, keys in origins.each(pending):
        if isinstance(node, ast.Call) and _makes_array(origins, node, keys):
            return True
        pending += _same_shape(origins, Origin(node, keys))
    return False


def _same_shape(origins: Origins, origin: Origin) -> list[Origin]:
    """What a value may have its shape from."""
    node, keys = origin
    if isinstance(node, ast.BinOp | ast.AugAssign) and not keys:
        return (
            [Origin(node.value)]
            if isinstance(node, ast.AugAssign)
            else [Origin(node.left), Origin(node.right)]
        )
    if not isinstance(node, ast.Call):
        return []
    name, word = origins.callee(node), called_word(node)
    if not name and isinstance(node.func, ast.Attribute) and word in ("run", "eval", "numpy"):
        return [Origin(fetch, keys) for fetch in (node.args[:1] if word == "run" else [node.func.value])]
    is_op = name.startswith(("numpy", "tensorflow")) and _KEEPS_SHAPE.fullmatch(word)
    return [Origin(argument, keys) for argument in node.args[:1]] if is_op else []


def _makes_array(origins: Origins, call: ast.Call, keys: tuple[object, ...]) -> bool:
    name, word = origins.callee(call), called_word(call)
    if name in ("numpy.where", "numpy.nonzero"):
        return len(keys) == 1 and len(call.args) == 1
    if word in ("predict", "predict_classes") and not origins.defines(word):
        return len(keys) <= (word == "predict")
    if keys or not name.startswith(("numpy", "tensorflow")):
        return False
    if name.startswith("numpy.random") and word in _DRAWS:
        size = given(call, _DRAWS[word], "size")
        return getattr(size, "value", None) == 1 or _is_one(size)
    if word in ("argmax", "argmin"):
        return bool(given(call, 1, "axis"))
    shapes = [*call.args[word == "constant" :], given(call, -1, "shape")]
    return word == "argwhere" or bool(_TAKES_SHAPE.fullmatch(word)) and any(map(_is_one, shapes))


def _is_one(shape: ast.expr | None) -> bool:
    sizes = shape.elts if isinstance(shape, ast.List | ast.Tuple) else []
    return bool(sizes) and all(getattr(size, "value", None) == 1 for size in sizes)
