"""The dtype and the shape of a tensor by the rules of `analysis/shapes`, where one file shows them."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Const, Node, Value, literal, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import given
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.shapes import arguments
from tf1migrate.analysis.shapes.infer import tensor
from tf1migrate.analysis.shapes.spec import Shape
from tf1migrate.catalog import operations
from tf1migrate.catalog.symbols import canonical
from tf1migrate.codemods.calls.constants import DEPTH, binding, constant, is_number, items, origin, tf_name
from tf1migrate.codemods.calls.local_graph import value_of
from tf1migrate.codemods.calls.use import File
from tf1migrate.codemods.calls.vocabulary import uses_name

_UNARY = {*operations.SPARSE_UNARY, *operations.DENSE_UNARY}
_OF_ONE = {*_UNARY, *operations.CASTS, *operations.FIXED_CASTS, *operations.TESTS, "zeros_like", "ones_like"}
_OF_TWO = {*operations.BINARY, *operations.COMPARISONS}
_KEEP_DTYPE = {
    *_UNARY,
    *operations.BINARY,
    *operations.REDUCTIONS,
    "reshape",
    "expand_dims",
    "squeeze",
    Op.ITEM,
}
_KEEP_SIZE = {*_OF_ONE, "image.rgb_to_grayscale", "image.grayscale_to_rgb", "image.per_image_standardization"}


def dtype_of(file: File, node: ast.expr | None) -> str | None:
    """Such as "float32", or "float" if no more shows. A Python value counts as the tensor it makes."""
    value = value_of(file, node)
    return tensor(value).dtype or ("float" if _is_float(value) else None)


def shared_dtype(file: File, x: ast.expr | None, y: ast.expr | None) -> str | None:
    """Of two operands. A Python int in the second place takes the dtype of the first."""
    is_int = all(type(leaf) is int for leaf in leaves(constant(file, y)))
    return dtype_of(file, x) or (None if is_int else dtype_of(file, y))


def _is_float(value: Value) -> bool:
    pending = [value]
    for one in pending:
        if (tensor(one).dtype or "").startswith("float") or getattr(one, "op", "") in operations.FLOATS_ONLY:
            return True
        if isinstance(one, Node) and (one.op in _KEEP_DTYPE or one.op.startswith("operator.")):
            operands = [*one.arguments.values()][: 2 if one.op in _OF_TWO or "0" in one.arguments else 1]
            pending += [operand for operand in operands if operand not in pending] * (not tensor(one).dtype)
    return False


def has_other_floats(module: Module) -> bool:
    """Whether a file names any float type but float32."""
    return uses_name(module, "b?float16|float64|to_double|double|half")


def dtype_named(file: File, node: ast.expr) -> str | None:
    return arguments.dtype_named(value_of(file, node))


def shape_of(file: File, node: ast.expr | None) -> Shape:
    return tensor(value_of(file, node)).shape


def rank_of(file: File, node: ast.expr | None) -> int | None:
    return tensor(value_of(file, node)).rank


def sizes(file: File, node: ast.expr | None) -> Shape:
    """A shape that is written as a list."""
    return arguments.shape_named(value_of(file, node))


def is_sized_at_run_time(file: File, images: ast.expr | None) -> bool:
    """Whether TensorFlow plainly does not know their height or their width while it builds the graph."""
    value = value_of(file, images)
    while isinstance(value, Node):
        if stated := arguments.listed(arguments.argument(value, "shape")):
            is_open = any(literal(size) is None or _is_parsed(size) for size in stated[-3:-1])
            if value.op != "ensure_shape" or not is_open:
                return is_open
        elif not _keeps_size(value):
            return value.op in operations.IMAGE_DECODERS
        value = next(iter(nodes_in(*value.arguments.values())), Const(None))
    return False


def _keeps_size(node: Node) -> bool:
    if node.op.startswith("operator.") or node.op in _OF_TWO:
        return any(isinstance(operand, Const) for operand in node.arguments.values())
    is_batched = node.op == "expand_dims" and literal(arguments.argument(node, "axis", "dim")) == 0
    return node.op in _KEEP_SIZE and isinstance(next(iter(node.arguments.values())), Node) or is_batched


def _is_parsed(size: Value) -> bool:
    while isinstance(size, Node) and size.op in ("cast", *operations.FIXED_CASTS):
        size = arguments.argument(size, "x")
    return isinstance(size, Node) and size.op == Op.FEATURE


def rank_sources(file: File, node: ast.expr, depth: int = 0) -> set[Hashable]:
    """The values that an element-wise expression combines: its rank is the greatest of theirs."""
    node = origin(file, node)
    if is_number(constant(file, node)):
        return set()
    operands = _operands(file, node) if depth < DEPTH // 2 else []
    if operands:
        return set().union(*(rank_sources(file, part, depth + 1) for part in operands))
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return {(ast.dump(node), tuple(binding(file, name) or statement_of(name) for name in names))}


def _operands(file: File, node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.MatMult):
        sides = [node.left, node.right]
        return [] if any(items(file, side) is not None for side in sides) else sides
    if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
        return [node.operand]
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return [node.left, *node.comparators]
    if not isinstance(node, ast.Call):
        return []
    op = canonical(tf_name(file, node.func))
    if op in _OF_TWO:
        found = [given(node, 0, "x"), given(node, 1, "y")]
    else:
        found = [given(node, 0, "x", "input", "tensor", "value", "features")] * (
            op in _OF_ONE or op == "convert_to_tensor"
        )
    return [] if None in found else list(filter(None, found))


def leaves(value: object) -> list[object]:
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]
