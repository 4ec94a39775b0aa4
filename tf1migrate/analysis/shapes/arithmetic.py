"""Specs of constants, variables, casts, arithmetic and reductions."""

from __future__ import annotations

from dataclasses import replace

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Value, ValueKind, literal, members
from tf1migrate.analysis.shapes.arguments import (
    argument,
    axes,
    axis_argument,
    dtype_argument,
    dtype_named,
    has,
    listed,
    number,
    shape_named,
)
from tf1migrate.analysis.shapes.infer import infers, operand, result, spec_of, tensor
from tf1migrate.analysis.shapes.spec import Encoding, NestedSpec, Shape, Spec, Varying, broadcast, join
from tf1migrate.catalog import operations


def _prefixed(prefix: str, names: str) -> str:
    return " ".join(f"{prefix}{name}" for name in names.split())


@infers("placeholder")
def _placeholder(node: Node) -> Spec:
    shape = shape_named(argument(node, "shape"))
    if node.facts["symbol"] == "placeholder_with_default":
        return Spec(operand(node, "input").dtype, shape)
    encoding = Encoding.SPARSE if "sparse" in node.facts["symbol"] else Encoding.DENSE
    return Spec(dtype_argument(node, None), shape, encoding)


@infers("variable")
def _variable(node: Node) -> Spec:
    symbol = node.facts["symbol"]
    if symbol.endswith("global_step"):
        return Spec("int64", ())
    if symbol not in ("Variable", "get_variable"):
        return Spec()
    initial = argument(node, "initial_value", "initializer")
    first = tensor(initial)
    is_initializer = not has(node, "initializer") or getattr(initial, "value_kind", None) is ValueKind.OBJECT
    if symbol == "get_variable" and (is_initializer or has(node, "shape")):
        first = Spec("float32")
    shape = shape_named(argument(node, "shape")) if has(node, "shape") else first.shape
    is_fixed = node.constant("validate_shape", True) is True and not node.facts.get("is_reshaped")
    return Spec(dtype_argument(node, first.dtype), shape if is_fixed else None)


@infers("assign initialized_value .read_value .value average")
def _variable_value(node: Node) -> Spec:
    return replace(operand(node, "var", "self", "ref"), encoding=Encoding.DENSE)


@infers("metric_value metric_update schedule")
def _one_tensor(node: Node) -> Spec:
    return Spec()


@infers("choice")
def _choice(node: Node) -> NestedSpec:
    return join([spec_of(option) for option in members(node.arguments["options"])])


@infers("cond")
def _cond(node: Node) -> NestedSpec:
    arms = [spec_of(arm) for arm in node.facts.get("callbacks", ())]
    return join(arms) if len(arms) == 2 and all(isinstance(arm, Spec) for arm in arms) else None


@infers("py_func numpy_function py_function")
def _python_call(node: Node) -> NestedSpec:
    given = argument(node, "Tout")
    if (items := listed(given)) is not None:
        return [Spec(dtype_named(item)) for item in items] if all(map(dtype_named, items)) else None
    return Spec(dtype) if (dtype := dtype_named(given)) else None


@infers("constant convert_to_tensor")
def _constant(node: Node) -> Spec:
    value = operand(node)
    shape = shape_named(argument(node, "shape")) if has(node, "shape") else value.shape
    natural = None if has(node, "preferred_dtype", "dtype_hint") else value.dtype
    return Spec(dtype_argument(node, natural), shape)


@infers("zeros ones random.normal random.uniform random.truncated_normal")
def _filled(node: Node) -> Spec:
    return Spec(dtype_argument(node, "float32"), _shape_given(argument(node, "shape")))


@infers("fill")
def _fill(node: Node) -> Spec:
    return Spec(operand(node, "value").dtype, _shape_given(argument(node, "dims")))


def _shape_given(value: Value) -> Shape:
    if isinstance(value, Node) and value.op == "shape":
        return operand(value).shape
    return shape_named(value)


@infers("zeros_like ones_like")
def _like(node: Node) -> Spec:
    model = operand(node)
    return result(node, Spec(dtype_argument(node, model.dtype), model.shape))


@infers("range")
def _range(node: Node) -> Spec:
    bounds = [argument(node, name) for name in ("start", "limit", "delta") if has(node, name)]
    dtypes = {tensor(bound).dtype for bound in bounds}
    widest = next((d for d in (None, "float64", "float32", "int64", "int32") if d in dtypes), None)
    numbers = [found for found in map(number, bounds) if found is not None]
    is_counted = numbers and len(numbers) == len(bounds) and (has(node, "limit") or len(bounds) == 1)
    length = len(range(*numbers)) if is_counted and numbers[2:] != [0] else None
    return Spec(dtype_argument(node, widest), (length,))


@infers(*operations.CASTS, *operations.FIXED_CASTS)
def _cast(node: Node) -> Spec:
    given = argument(node, "dtype")
    if isinstance(given, Node) and given.op == Op.ATTRIBUTE and given.constant("key") == "dtype":
        return replace(operand(node), dtype=operand(given, "self").dtype)
    return replace(operand(node), dtype=operations.FIXED_CASTS.get(node.op) or dtype_named(given))


@infers(*operations.SPARSE_UNARY)
def _keeps_layout(node: Node) -> Spec:
    spec = operand(node)
    return replace(spec, dtype=None) if node.op == "math.abs" and "complex" in (spec.dtype or "") else spec


@infers(*operations.DENSE_UNARY)
def _keeps_spec(node: Node) -> Spec:
    return result(node, replace(operand(node), encoding=Encoding.DENSE))


@infers(*operations.TESTS)
def _test(node: Node) -> Spec:
    return result(node, Spec("bool", operand(node).shape))


@infers("operator.USub operator.Invert")
def _unary(node: Node) -> Spec:
    return result(node, replace(operand(node, "0"), encoding=Encoding.DENSE))


def _combined(node: Node, *names: str) -> Spec:
    """Python and NumPy operands take the dtype of the tensor that they meet."""
    values = [argument(node, name) for name in names or (("x", "y") if "x" in node.arguments else ("0", "1"))]
    left, right = map(tensor, values)
    typed = [
        tensor(value).dtype
        for value in values
        if getattr(value, "value_kind", ValueKind.SHAPE) is not ValueKind.SHAPE
    ]
    dtype = next(filter(None, typed), None) if typed else left.dtype if left.dtype == right.dtype else None
    if node.op in ("operator.Mult", "operator.Div") and Encoding.SPARSE in left.encoding:
        return Spec(dtype, None, left.encoding)
    return result(node, Spec(dtype, broadcast(left.shape, right.shape)))


@infers(_prefixed("operator.", "Add Sub Mult FloorDiv Mod Pow BitAnd BitOr BitXor"), *operations.BINARY)
def _binary(node: Node) -> NestedSpec:
    # `+` and `*` also join and repeat the lists that some operations return.
    operands = (
        [node.arguments.get(name) for name in ("0", "1")]
        if node.op in ("operator.Add", "operator.Mult")
        else []
    )
    known = [isinstance(spec_of(value), Spec) for value in operands if isinstance(value, Node)]
    return None if operands and not any(known) else _combined(node)


@infers("operator.Div math.divide math.truediv")
def _quotient(node: Node) -> Spec:
    spec = _combined(node)
    return replace(spec, dtype=operations.QUOTIENTS.get(spec.dtype or "", spec.dtype))


@infers(_prefixed("operator.", "Lt LtE Gt GtE"), *operations.COMPARISONS)
def _comparison(node: Node) -> Spec:
    return replace(_combined(node), dtype="bool")


@infers("where where_v2")
def _where(node: Node) -> Spec:
    condition = operand(node)
    if not has(node, "x"):
        return Spec("int64", (None, condition.rank))
    spec = _combined(node, "x", "y")
    is_tf2 = node.op == "where_v2" or node.facts.get("is_tf2")
    return replace(spec, shape=broadcast(condition.shape, spec.shape)) if is_tf2 else spec


@infers("linalg.matmul operator.MatMult")
def _matmul(node: Node) -> Spec:
    left, right = operand(node, "a", "0"), operand(node, "b", "1")
    dtype = _combined(node, *(("a", "b") if "a" in node.arguments else ("0", "1"))).dtype
    is_plain = not any(name.startswith(("transpose", "adjoint")) for name in node.arguments)
    if left.shape and right.shape and left.rank == right.rank == 2:
        return Spec(dtype, (left.shape[0], right.shape[1]) if is_plain else (None, None))
    return result(node, Spec(dtype))


def _reduced(node: Node, spec: Spec, over: list[int] | None) -> Shape:
    keeps = literal(argument(node, "keepdims", "keep_dims"))
    if not has(node, "axis", "reduction_indices") and keeps in (None, False) and "arg" not in node.op:
        return ()
    if spec.shape is None or over is None or keeps is ...:
        return None
    return tuple(1 if n in over else dim for n, dim in enumerate(spec.shape) if keeps or n not in over)


@infers(*operations.REDUCTIONS, "math.count_nonzero")
def _reduction(node: Node) -> Spec:
    spec = operand(node)
    shape = _reduced(node, spec, axes(argument(node, "axis", "reduction_indices"), spec.rank or 0))
    return result(node, Spec(dtype_argument(node, "int64") if "count" in node.op else spec.dtype, shape))


@infers("math.argmax math.argmin")
def _position(node: Node) -> Spec:
    spec = operand(node)
    axis = axis_argument(node, spec.rank or 0, 0, "axis", "dimension")
    shape = _reduced(node, spec, None if axis is None else [axis])
    return Spec(dtype_argument(node, "int64", "output_type"), shape)


@infers("shape size rank")
def _measure(node: Node) -> Spec:
    spec = Spec(
        dtype_argument(node, "int32", "out_type"), (operand(node).rank,) if node.op == "shape" else ()
    )
    return result(node, spec) if node.op == "shape" else spec


@infers("one_hot")
def _one_hot(node: Node) -> Spec:
    indices = operand(node).shape
    dtype = dtype_argument(node, None if has(node, "on_value", "off_value") else "float32")
    is_plain = indices is not None and not has(node, "axis")
    return result(
        node, Spec(dtype, (*(indices or ()), number(argument(node, "depth"))) if is_plain else None)
    )


@infers("sequence_mask")
def _sequence_mask(node: Node) -> Spec:
    lengths = operand(node).shape
    width: int | Varying | None = number(argument(node, "maxlen"))
    return Spec(dtype_argument(node, "bool"), None if lengths is None else (*lengths, width))
