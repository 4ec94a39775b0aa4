"""Casts, division, selection and constants.

https://www.tensorflow.org/guide/migrate/tf1_vs_tf2
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from math import prod

from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.shapes.spec import Shape
from tf1migrate.codemods.calls.call import Call, from_support, rewrites_call
from tf1migrate.codemods.calls.constants import UNKNOWN, called, constant, items, origin, tf_name
from tf1migrate.codemods.calls.flows import Value, reached, sources
from tf1migrate.codemods.calls.tensors import leaves, rank_of, rank_sources, shape_of, shared_dtype, sizes
from tf1migrate.codemods.calls.use import File
from tf1migrate.codemods.rules import RENAME
from tf1migrate.core.edits import hole
from tf1migrate.core.imports import TF, support
from tf1migrate.core.rules import Rule

CASTS = Rule(
    "casts",
    "tf.to_float and its kin become tf.cast.",
    "TF2 has one function for every cast.",
    before="tf.to_float(x)",
    after="tf.cast(x, tf.float32)",
)
DIV = Rule(
    "div",
    "tf.div becomes floor division for integers and true division for floats.",
    "tf.divide would turn integers into floats without an error.",
    before="tf.div(tf.size(x), 2)",
    after="tf.math.floordiv(tf.size(x), 2)",
)
WHERE = Rule(
    "where",
    "tf.where keeps choosing whole rows by a vector condition.",
    "TF2's tf.where broadcasts, so the same vector picks columns. Where the ranks are not plain from the "
    "code, tf.raw_ops.Select is the op that TF1 ran.",
    before="tf.where(tf.constant([True, False]), tf.ones([2, 2]), y)",
    after="tf.where(tf.constant([True, False])[:, tf.newaxis], tf.ones([2, 2]), y)",
)
CONSTANT = Rule(
    "short-constant",
    "A constant with fewer values than its shape gets them all.",
    "TF1 repeats the last value; TF2 raises TypeError. Where the lengths of a list and of its shape do not "
    "show, tf1_support does it when the program runs.",
    before="tf.constant([1, 2], shape=[4])",
    after="tf.constant([1, 2] + [2] * 2, shape=[4])",
)
GATHER = Rule(
    "batch-gather",
    "tf.batch_gather becomes tf.gather with batch_dims.",
    "TF2 has no batch_gather. All axes of the indices but the last are batch axes.",
    before="tf.batch_gather(params, [[2], [0]])",
    after="tf.gather(params, [[2], [0]], batch_dims=1)",
)

_MAKES_VECTORS = ("range", "arange", "linspace", "logspace", "rand", "randn", "ones", "zeros", "eye")
_ARRAY_METHODS = ("astype", "flatten", "ravel", "reshape", "tolist")
_CAST_DTYPES = {
    "to_float": "float32",
    "to_double": "float64",
    **{f"to_{dtype}": dtype for dtype in ("int32", "int64", "bfloat16", "complex64", "complex128")},
}


@rewrites_call(CASTS, *_CAST_DTYPES)
def cast(call: Call) -> str:
    return f"{TF}.cast({call['x']}, {TF}.{_CAST_DTYPES[call.symbol]}{call.keywords('name')})"


@rewrites_call(DIV, "div")
def div(call: Call) -> str | None:
    x, y = call.get("x"), call.get("y")
    dtype = shared_dtype(call.file, x, y)
    if dtype:
        return call.to(f"{TF}.math.floordiv" if "int" in dtype else f"{TF}.realdiv", "x y name")
    return from_support(call, "tf1_ops", "div", "x y name")


@rewrites_call(DIV, "truncatediv")
def c_division(call: Call) -> str | None:
    """TF1 truncated only integers."""
    dtype = shared_dtype(call.file, call.get("x"), call.get("y"))
    if dtype:
        return call.to(f"{TF}.truncatediv" if "int" in dtype else f"{TF}.realdiv", "x y name")
    return call.to(f"{support('tf1_ops')}.truncatediv", "x y name")  # that of compat.v1 has changed too


@rewrites_call(RENAME, "parallel_stack")
def parallel_stack(call: Call) -> str | None:
    """It cannot run eagerly."""
    return None if call.file.stays_in_graph_mode else call.to(f"{TF}.stack", "values * name")


@rewrites_call(WHERE, "where")
def where(call: Call) -> str | None:
    file, condition, x, y = call.file, call.get("condition"), call.get("x"), call.get("y")
    parameters = "condition x y name"
    if condition is None or x is None or y is None:
        return call.to(f"{TF}.where", parameters)
    rank = rank_of(file, condition)
    value_rank = next((r for r in (rank_of(file, x), rank_of(file, y)) if r is not None), None)
    tested = rank_sources(file, condition)
    is_elementwise = any(rank_sources(file, value) <= tested for value in (x, y))
    if is_elementwise or rank not in (1, None) or value_rank in (0, 1):
        return call.to(f"{TF}.where", parameters)
    if rank == 1 and value_rank and called(file, origin(file, condition)):
        call.note = "the condition picks rows"
        rows = f"{call['condition']}[:{f', {TF}.newaxis' * (value_rank - 1)}]"
        return call.to(f"{TF}.where", parameters, condition=rows)
    if file.stays_in_graph_mode:
        return None
    call.note = "Select picks rows if the condition is a vector, where tf.where would pick columns"
    return call.to(f"{TF}.raw_ops.Select", f"* {parameters}")


@rewrites_call(CONSTANT, "constant")
def short_constant(call: Call) -> str | None:
    value = padded(call.file, call.get("value"), call.get("shape"))
    if value:
        call.note = "the last value is repeated, as TF1 did"
        return call.to(f"{TF}.constant", "value dtype shape name", value=value)
    if "shape" in call and may_be_short(call.file, call.get("value"), call.get("shape")):
        call.note = "there may be fewer values than the shape holds, and TF1 repeated the last"
        return call.to(f"{support('tf1_ops')}.constant", "value dtype shape name")
    return None


def may_be_short(file: File, value: ast.expr | None, shape: ast.expr | None) -> bool:
    """Whether a value is seen to be a list or an array, and is not seen to fill the shape."""
    if value is None or not any(_is_sequence(*found) for found in reached(file, value, _parts)):
        return False
    if shape is not None and ast.unparse(origin(file, shape)) == f"{ast.unparse(value)}.shape":
        return False
    counts = [_count(shape_of(file, value)), _count(sizes(file, shape))]
    return counts[0] != 1 and (None in counts or counts[0] != counts[1])


def _count(shape: Shape) -> int | None:
    known = [size for size in shape or () if isinstance(size, int)]
    return prod(known) if shape is not None and len(known) == len(shape) else None


def _parts(file: File, node: ast.expr) -> Iterator[Value]:
    """Its sources, and the operands of arithmetic on arrays."""
    operands = [node.left, node.right] if isinstance(node, ast.BinOp) else []
    if isinstance(node, ast.Call) and (file.names.resolve(node.func) or "").startswith("numpy."):
        operands = node.args[:1]
    elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        operands = [node.func.value] * (node.func.attr in _ARRAY_METHODS)
    yield from ((file, operand) for operand in operands)
    yield from sources(file, node)


def _is_sequence(file: File, node: ast.expr) -> bool:
    if isinstance(node, ast.Call):
        return last_word(node.func) in _MAKES_VECTORS and not tf_name(file, node.func)
    return isinstance(node, ast.List | ast.Tuple | ast.ListComp)


def padded(file: File, value: ast.expr | None, shape: ast.expr | None) -> str | None:
    """Code for a list that is plainly too short for its shape, filled up as TF1 did it."""
    listed, wanted = items(file, value), constant(file, shape)
    if value is None or listed is None or not all(type(n) is int for n in leaves(wanted)):
        return None
    values = constant(file, value)
    if values is UNKNOWN:
        return None
    flat = leaves(values)
    missing = prod(n for n in leaves(wanted) if isinstance(n, int)) - len(flat)
    if len(flat) < 2 or missing <= 0 or not all(isinstance(leaf, int | float) for leaf in flat):
        return None
    is_flat_list = flat == values and isinstance(origin(file, value), ast.List)
    return f"{hole(value) if is_flat_list else flat} + [{flat[-1]}] * {missing}"


@rewrites_call(GATHER, "batch_gather")
def batch_gather(call: Call) -> str | None:
    if rank := rank_of(call.file, call.get("indices")):
        return call.to(f"{TF}.gather", "params indices * name", batch_dims=str(rank - 1))
    return from_support(call, "tf1_ops", "batch_gather", "params indices name")
