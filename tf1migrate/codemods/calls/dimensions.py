"""Sizes in a TensorShape, which are plain integers in TF2."""

from __future__ import annotations

import ast

from tf1migrate.analysis.origins import call_of, called_word, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.calls.call import Call, plan, rewrites_call
from tf1migrate.codemods.calls.constants import DEPTH, binding, called, origin
from tf1migrate.codemods.calls.use import File, scans_file
from tf1migrate.core.edits import Plan, hole
from tf1migrate.core.imports import TF
from tf1migrate.core.rules import Rule

DIMENSIONS = Rule(
    "dimension-value",
    "A size from a shape needs no .value.",
    "Indexing a shape gives an int or None in TF2. Where TF1 behaviour may be switched on, "
    "tf.compat.dimension_value works both ways.",
    before="width = x.get_shape()[1].value",
    after="width = x.get_shape()[1]",
)

_SHAPE_METHODS = {"with_rank", "with_rank_at_least", "with_rank_at_most", "merge_with", "concatenate"}


@scans_file
def dimension_values(file: File) -> list[Plan]:
    plans = []
    for node in file.module.index.attributes.get("value", ()):
        if not isinstance(node.ctx, ast.Load) or call_of(node):
            continue
        shape = _shape_behind(file, node.value)
        is_certain = shape is not None and _is_shape(file, shape)
        if is_certain and not file.graph_mode:
            code = hole(node.value)
        elif is_certain or (shape is not None and file.is_tf1 and _is_shape_parameter(file, shape)):
            code = f"{TF}.compat.dimension_value({hole(node.value)})"
        else:
            continue
        plans.append(plan(DIMENSIONS, file, node, code, "a size from a shape has no .value in TF2"))
    return [found for found in plans if found]


@rewrites_call(DIMENSIONS, "Dimension")
def dimension(call: Call) -> str | None:
    """Inside a shape, a size stands for itself."""
    sizes = parent(call.node)
    user = sizes and parent(sizes)
    while isinstance(user, ast.BinOp):
        user = parent(user)
    takes_sizes = called(call.file, user) == "TensorShape" or called_word(user) == "set_shape"
    return call["value"] if isinstance(sizes, ast.List | ast.Tuple | ast.ListComp) and takes_sizes else None


def _shape_behind(file: File, size: ast.expr) -> ast.expr | None:
    """What an expression is an item of: by index, by a loop, or by unpacking."""
    size = origin(file, size)
    if isinstance(size, ast.Subscript):
        return None if isinstance(size.slice, ast.Slice) else size.value
    target = binding(file, size) if isinstance(size, ast.Name) else None
    above = target and parent(target)
    if isinstance(above, ast.For | ast.comprehension):
        return above.iter
    mapping = parent(parent(above) or above) if isinstance(above, ast.arguments) else None
    if isinstance(mapping, ast.Call) and last_word(mapping.func) == "map" and len(mapping.args) == 2:
        return mapping.args[1]
    whole = parent(above) if isinstance(above, ast.Tuple | ast.List) else None
    if isinstance(whole, ast.Assign):
        return whole.value
    loop = whole.iter if isinstance(whole, ast.For | ast.comprehension) else None
    if isinstance(loop, ast.Call) and last_word(loop.func) == "enumerate" and loop.args:
        return loop.args[0] if target is getattr(above, "elts", [None])[-1] else None
    return None


def _is_shape(file: File, node: ast.expr) -> bool:
    for _ in range(DEPTH):
        node = origin(file, node)
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            node = node.value
        elif (
            isinstance(node, ast.Call) and last_word(node.func) in ("list", "tuple", "reversed") and node.args
        ):
            node = node.args[0]
        elif isinstance(node, ast.Call):
            is_method = isinstance(node.func, ast.Attribute) and not file.names.resolve(node.func)
            is_made = is_method and last_word(node.func) in ("get_shape", *_SHAPE_METHODS)
            return is_made or called(file, node) == "TensorShape"
        else:
            return isinstance(node, ast.Attribute) and node.attr in ("shape", "output_shapes")
    return False


def _is_shape_parameter(file: File, node: ast.expr) -> bool:
    """A name such as the `input_shape` of a layer's `build`, whose value is out of sight."""
    node = origin(file, node)
    if isinstance(node, ast.Subscript):
        node = node.value
    return "shape" in last_word(node).lower()
