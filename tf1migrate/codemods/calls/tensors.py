"""The dtype and the shape of a tensor, where the expressions that lead to it show them.

`analysis/shapes` knows more, but needs a trace, and so speaks only of the paths that an entry point takes.
Calls are rewritten in all code, reached or not, and tracing it would cost more than the rewriting. So this
module reads one file's syntax. Both take the families of operations from `catalog/operations.py`.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import last_word
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.catalog import operations
from tf1migrate.codemods.calls.callers import passed
from tf1migrate.codemods.calls.constants import (
    DEPTH,
    UNKNOWN,
    argument,
    assigned,
    binding,
    called,
    constant,
    is_number,
    items,
    mentions,
    origin,
    results,
)
from tf1migrate.codemods.calls.use import File
from tf1migrate.codemods.calls.vocabulary import uses_name

AT_RUN_TIME = -1  # a size that TensorFlow does not know while it builds the graph; None is one that we do not
Shape = tuple[int | None, ...]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _last_words(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name.rpartition(".")[2] for name in names)


_UNARY = _last_words(operations.SPARSE_UNARY + operations.DENSE_UNARY)
_BINARY = _last_words(operations.BINARY)
_TESTS = _last_words(operations.COMPARISONS)
_REDUCTIONS = _last_words(operations.REDUCTIONS)
_RETYPING = _last_words(operations.CASTS) | _words("zeros_like ones_like convert_to_tensor constant")
_SAME_SHAPE = _UNARY | _RETYPING | _words("is_nan is_inf is_finite") | operations.FIXED_CASTS.keys()
_SAME_DTYPE = (_UNARY | _BINARY | _REDUCTIONS) | _words("""
    reshape expand_dims squeeze transpose tile pad slice gather boolean_mask matmul ensure_shape random_crop
    central_crop crop_to_bounding_box resize_image_with_crop_or_pad resize_with_crop_or_pad rgb_to_grayscale
""")
_FLOATS_ONLY = _words("sqrt rsqrt exp log log1p sin cos tanh sigmoid softplus softmax log_softmax dropout")
_DECODERS = _words("decode_jpeg decode_png decode_bmp decode_and_crop_jpeg")
_FLOAT_MAKERS = _words("zeros ones random_normal random_uniform truncated_normal normal uniform")
# The position of the dtype argument, and the dtype without it.
_DTYPE_ARGUMENT: dict[str, tuple[int, str | None]] = {
    **dict.fromkeys((*_RETYPING, "decode_raw", "FixedLenFeature"), (1, None)),
    **dict.fromkeys(_FLOAT_MAKERS, (3, "float32")),
    **dict.fromkeys(_DECODERS, (7, "uint8")),
    **dict.fromkeys(("zeros", "ones"), (1, "float32")),
    **dict.fromkeys(("shape", "size", "rank"), (2, "int32")),
    **dict.fromkeys(("argmax", "argmin", "count_nonzero"), (4, "int64")),
    "placeholder": (0, None),
    "Variable": (9, None),
    "range": (3, None),
}
_FIRST = ("x", "input", "tensor", "input_tensor", "value", "image", "images", "initial_value", "features")


def dtype_of(file: File, node: ast.expr | None, depth: int = 0) -> str | None:
    """Such as "float32", or "float" if no more shows. A Python value counts as the tensor it makes."""
    if node is None or depth > DEPTH:
        return None
    node = _described(file, node)
    if source := _across_functions(file, node):
        return dtype_of(file, source, depth + 1)
    if (value := constant(file, node)) is not UNKNOWN:
        kinds = {type(leaf) for leaf in leaves(value)}
        # Deeper down, an int takes the dtype of the tensor that it meets.
        return "float32" if float in kinds else "int32" if kinds == {int} and depth == 0 else None
    if isinstance(node, ast.Subscript) and not isinstance(constant(file, node.slice), str):
        return dtype_of(file, node.value, depth + 1)
    if isinstance(node, ast.UnaryOp):
        return dtype_of(file, node.operand, depth + 1)
    if isinstance(node, ast.BinOp):
        sides = (side for side in (node.left, node.right) if constant(file, side) is UNKNOWN)
        found = next(filter(None, (dtype_of(file, side, depth + 2) for side in sides)), None)
        if found and "int" in found and isinstance(node.op, ast.Div):
            return operations.QUOTIENTS.get(found, "float64")
        has_float = any(isinstance(constant(file, side), float) for side in (node.left, node.right))
        return found or ("float" if has_float else None)
    name = called(file, node)
    if not isinstance(node, ast.Call):
        return None
    if file.names.resolve(node.func) in ("numpy.array", "numpy.asarray") or last_word(node.func) == "astype":
        given = argument(node, int(last_word(node.func) != "astype"), "dtype")
        named = given and dtype_named(file, given)
        return named if named and "float" in named else None
    first = argument(node, 0, *_FIRST)
    if name in _DTYPE_ARGUMENT:
        position, default = _DTYPE_ARGUMENT[name]
        if given := argument(node, position, "dtype", "out_type", "output_type"):
            return dtype_named(file, given)
        if name == "range":
            return "int32" if all(_on_its_own(file, a, depth) == "int32" for a in node.args) else None
        return default or _on_its_own(file, first, depth)
    if name in _BINARY and first and constant(file, first) is not UNKNOWN:
        first = argument(node, 1, "y")
    if name in _SAME_DTYPE:
        return dtype_of(file, first, depth + 1) or ("float" if name in _FLOATS_ONLY else None)
    if name in ("resize_images", "resize") and len(node.args) + len(node.keywords) == 2:
        is_resized = AT_RUN_TIME in (shape_of(file, first, depth + 2) or ())[-3:-1]
        return "float32" if is_resized or dtype_of(file, first, depth + 2) == "float32" else None
    if name in ("where", "select"):
        return dtype_of(file, argument(node, 1, "x"), depth + 1)
    return operations.FIXED_CASTS.get(name) or ("float32" if name == "per_image_standardization" else None)


def _on_its_own(file: File, node: ast.expr | None, depth: int) -> str | None:
    """The dtype of a value that becomes a tensor with no other tensor beside it."""
    return dtype_of(file, node, depth + 1 if constant(file, node) is UNKNOWN else 0)


def has_other_floats(module: Module) -> bool:
    """Whether a file names any float type but float32."""
    return uses_name(module, "b?float16|float64|to_double|double|half")


def dtype_named(file: File, node: ast.expr) -> str | None:
    node = origin(file, node)
    name = (file.names.resolve(node) or "").rpartition(".")[2] or constant(file, node)
    is_dtype = isinstance(name, str) and name.startswith(("float", "int", "uint", "bool", "string"))
    return name if is_dtype else None


def shape_of(file: File, node: ast.expr | None, depth: int = 0) -> Shape | None:
    if node is None or depth > DEPTH:
        return None
    if declared := _declared_shape(file, node):
        return declared
    if (source := assigned(file, node)) and not isinstance(source, ast.List):
        return shape_of(file, source, depth + 1)
    node = _described(file, node)
    if source := _across_functions(file, node):
        return shape_of(file, source, depth + 1)
    if (value := constant(file, node)) is not UNKNOWN:
        return _nested_shape(value)
    if operands := _operands(file, node):
        shapes = [shape_of(file, part, depth + len(operands)) for part in operands]
        known = [shape for shape in shapes if shape]
        if None in shapes:
            return None
        return known[0] if len(set(known)) == 1 else (None,) * max(map(len, known), default=0)
    return _shape_of_call(file, node, depth) if isinstance(node, ast.Call) else None


def rank_of(file: File, node: ast.expr | None) -> int | None:
    shape = shape_of(file, node)
    return None if shape is None else len(shape)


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


def leaves(value: object) -> list[object]:
    return [leaf for item in value for leaf in leaves(item)] if isinstance(value, list) else [value]


def sizes(file: File, node: ast.expr | None) -> Shape | None:
    """A shape that is written as a list."""
    node = node and origin(file, node)
    if isinstance(node, ast.Call) and called(file, node) in ("stack", "pack") and len(node.args) == 1:
        node = node.args[0]
    listed = items(file, node)
    return None if listed is None else tuple(_size(file, item) for item in listed)


def _size(file: File, node: ast.expr) -> int | None:
    value = constant(file, node)
    if type(value) is int:
        return value if value >= 0 else None
    node = origin(file, node)
    if isinstance(node, ast.Call) and called(file, node) in ("cast", "to_int32") and node.args:
        node = node.args[0]
    return AT_RUN_TIME if value is None or called(file, _described(file, node)) == "FixedLenFeature" else None


def _across_functions(file: File, node: ast.expr) -> ast.expr | None:
    """What a parameter is given, or what a function of this file returns."""
    if not isinstance(node, ast.Call):
        return passed(file, node)
    returned = results(file, node.func) or []
    return returned[0] if len(returned) == 1 else None


def _operands(file: File, node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.MatMult):
        sides = [node.left, node.right]
        return [] if any(items(file, side) is not None for side in sides) else sides
    if isinstance(node, ast.UnaryOp) and not isinstance(node.op, ast.Not):
        return [node.operand]
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE):
        return [node.left, *node.comparators]
    name = called(file, node)
    if not isinstance(node, ast.Call) or (name == "constant" and argument(node, 2, "shape")):
        return []
    found = [argument(node, 0, *_FIRST)] if name in _SAME_SHAPE or name == "Variable" else []
    if name in _BINARY or name in _TESTS:
        found = [argument(node, 0, "x"), argument(node, 1, "y")]
    return [] if None in found else [part for part in found if part]


def _shape_of_call(file: File, node: ast.Call, depth: int) -> Shape | None:
    name = called(file, node)
    if name in _DECODERS:
        return (AT_RUN_TIME, AT_RUN_TIME, None)
    if name in ("reshape", "placeholder", "ensure_shape", "random_crop", "get_variable"):
        return sizes(file, argument(node, 1, "shape", "size"))
    if name in _FLOAT_MAKERS or name in ("fill", "FixedLenFeature"):
        return sizes(file, argument(node, 0, "shape", "dims"))
    if name == "constant":
        return sizes(file, argument(node, 2, "shape"))
    if name in ("range", "decode_raw", "shape") and (name != "decode_raw" or _is_scalar(file, node, depth)):
        return (None,)
    if name in ("size", "rank") or (name in _REDUCTIONS and len(node.args) + len(node.keywords) == 1):
        return ()
    if name == "matmul" and all(len(shape_of(file, a, depth + 2) or ()) == 2 for a in node.args[:2]):
        return (None, None) if len(node.args) >= 2 else None
    inner = shape_of(file, argument(node, 0, *_FIRST), depth + 1) if name else None
    if inner is None:
        return None
    axis = constant(file, argument(node, 1, "axis", "dim", "dimension", "reduction_indices"))
    if name == "expand_dims" and type(axis) is int:
        at = axis % (len(inner) + 1)
        return (*inner[:at], 1, *inner[at:])
    if (name in _REDUCTIONS or name in ("argmax", "argmin")) and type(axis) is int:
        return (None,) * (len(inner) - 1) if len(node.args) + len(node.keywords) == 2 else None
    if name in ("rgb_to_grayscale", "grayscale_to_rgb", "per_image_standardization"):
        return (*inner[:-1], None)
    if name.endswith("with_crop_or_pad") and len(node.args) == 3:
        height, width = (constant(file, size) for size in node.args[1:])
        return (*inner[:-3], *(v if type(v) is int else None for v in (height, width)), None)
    is_rank_kept = name.startswith("resize") or name in ("central_crop", "crop_to_bounding_box", "transpose")
    return (None,) * len(inner) if is_rank_kept else None


def _is_scalar(file: File, call: ast.Call, depth: int) -> bool:
    return shape_of(file, argument(call, 0, "bytes", "input_bytes"), depth + 1) == ()


def _declared_shape(file: File, node: ast.expr) -> Shape | None:
    """What `set_shape` says of the value that a name has here."""
    source = assigned(file, node)
    if source is None and isinstance(node, ast.Name) and passed(file, node):
        source = node
    for read in mentions(file, node):
        method = parent(read)
        call = method and parent(method)
        is_declaration = last_word(method) == "set_shape" and isinstance(call, ast.Call)
        if is_declaration and source and assigned(file, read) in (source, None):
            assert isinstance(call, ast.Call)
            listed = sizes(file, argument(call, 0, "shape"))
            is_before = call.lineno < node.lineno
            if (
                listed
                and is_before
                and isinstance(parent(parent(call) or call), ast.FunctionDef | ast.Module)
            ):
                has_its_own = called(file, source) in _DECODERS or called(file, source) == "decode_image"
                return tuple(None if n == AT_RUN_TIME and not has_its_own else n for n in listed)
            return (None,) * len(listed) if listed else _rank_only(file, source, node)
    return None


def _rank_only(file: File, source: ast.expr, name: ast.expr) -> Shape | None:
    inner = shape_of(file, passed(file, name) if source is name else source, DEPTH // 2)
    return None if inner is None else (None,) * len(inner)


def _described(file: File, node: ast.expr) -> ast.expr:
    """Follows names, and takes a field of a parsed Example to the FixedLenFeature that describes it."""
    node = origin(file, node)
    if isinstance(node, ast.Subscript):
        parsed = origin(file, node.value)
        if isinstance(parsed, ast.Call) and called(file, parsed) == "parse_single_example":
            spec = origin(file, argument(parsed, 1, "features") or parsed)
            stores = (parent(read) for read in mentions(file, node.value))
            is_intact = not any(isinstance(s, ast.Subscript) and isinstance(s.ctx, ast.Store) for s in stores)
            key = constant(file, node.slice)
            if isinstance(spec, ast.Dict) and is_intact and key is not UNKNOWN:
                pairs = zip(spec.keys, spec.values, strict=True)
                return next((value for name, value in pairs if constant(file, name) == key), node)
    return node


def _nested_shape(value: object) -> Shape:
    return (len(value), *(_nested_shape(value[0]) if value else ())) if isinstance(value, list) else ()
