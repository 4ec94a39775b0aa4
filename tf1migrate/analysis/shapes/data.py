"""The tensor that a Python number, a nested list or a NumPy array becomes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod

from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    LibraryCall,
    Node,
    Seq,
    Unknown,
    Value,
    literal,
)
from tf1migrate.analysis.shapes.arguments import changed_since, dtype_named, number, shape_named, size
from tf1migrate.analysis.shapes.spec import Dim, Shape, Spec, agreed, broadcast, join_shapes

_PYTHON_RESULTS = {
    **dict.fromkeys(
        ("builtins.len", "builtins.int", "builtins.ord", ".vocabulary_size", ".vocab_size"), "int32"
    ),
    "builtins.float": "float32",
    "builtins.str": "string",
}
_NUMPY_DEFAULTS = {"int32": "int64", "float32": "float64"}
_NUMPY_TYPES = {"builtins.int": "int64", "builtins.float": "float64", "builtins.bool": "bool"}
_ARRAYS = (
    "array",
    "asarray",
    "zeros",
    "ones",
    "empty",
    "full",
    "arange",
    "linspace",
    "eye",
    "stack",
    "concatenate",
)
_RANDOM_SIZE_AT = {"random": 0, "random_sample": 0, "normal": 2, "uniform": 2, "randint": 2}
_DEPTH_LIMIT = 8


def constant_spec(value: object) -> Spec | None:
    if type(value) is int:
        return Spec("int32" if -(2**31) <= value < 2**31 else "int64", ())
    dtype = {bool: "bool", float: "float32", str: "string", bytes: "string"}.get(type(value))
    return Spec(dtype, ()) if dtype else None


def is_array(value: Value) -> bool:
    """Whether it is a NumPy array, and not one that is known to be a scalar."""
    spec = data_spec(value) if isinstance(value, Unknown) else None
    return spec is not None and spec.shape != ()


def data_spec(
    value: Value, of_node: Callable[[Node], Spec | None] = lambda _: None, depth: int = 0
) -> Spec | None:
    if isinstance(value, Const):
        return constant_spec(value.value)
    if isinstance(value, Node):
        return of_node(value)
    if depth > _DEPTH_LIMIT:
        return None
    if isinstance(value, Seq) and value.kind in ("list", "tuple"):
        return _stacked(value, [data_spec(item, of_node, depth + 1) or Spec() for item in value.items])
    if not (isinstance(value, Unknown) and value.origin):
        return None
    spec = _made_by(value.origin, depth + 1)
    return spec and (Spec(spec.dtype) if value.changes and spec.shape else spec)


def _stacked(rows: Seq, specs: Sequence[Spec]) -> Spec:
    if not specs:
        return Spec(None, (0,) if rows.exact else None)
    inner = join_shapes([spec.shape for spec in specs])
    shape = None if inner is None else (len(specs) if rows.exact else None, *inner)
    typed = [spec.dtype for item, spec in zip(rows.items, specs, strict=True) if _holds_tensor(item)]
    if typed:
        return Spec(agreed(typed), shape)
    if any(isinstance(item, Unknown) and not _is_python(item) for item in rows.items):
        return Spec(None, shape)  # NumPy values in a list are converted differently in a graph and eagerly
    dtypes = {spec.dtype for spec in specs if spec.shape != (0,)}
    wider = dtypes - {"int32"} if dtypes & {"float32", "int64"} else dtypes
    return Spec(agreed(list(wider)), shape)


def _holds_tensor(value: Value) -> bool:
    return isinstance(value, Node) or isinstance(value, Seq) and any(isinstance(v, Node) for v in value.items)


def _is_python(value: Unknown) -> bool:
    return value.origin is not None and value.origin.name in _PYTHON_RESULTS


def _made_by(origin: LibraryCall, depth: int) -> Spec | None:
    name = origin.name.removeprefix("numpy.")
    if name in _PYTHON_RESULTS:
        return Spec(_PYTHON_RESULTS[name], ())
    if any(changed_since(given, origin.time) for given in (*origin.positional, *origin.keywords.values())):
        return None
    if name.startswith("."):
        return _array_method(origin, depth)
    if name.startswith("operator."):
        return _arithmetic(origin, depth)
    if name == origin.name:
        return None
    if dtype := dtype_named(External(origin.name)):
        inner = data_spec(origin.argument(0, "value"), depth=depth)
        return Spec(dtype, inner.shape) if inner else None
    if name.startswith("random."):
        return _random(name.removeprefix("random."), origin)
    return _array(name, origin, depth) if name in _ARRAYS else None


def _arithmetic(origin: LibraryCall, depth: int) -> Spec | None:
    left, right = (data_spec(value, depth=depth) for value in origin.positional)
    if not (left and right) or any(isinstance(value, Seq) for value in origin.positional):
        return None
    if left.shape != () or right.shape != ():
        return None if origin.name.endswith("MatMult") else Spec(None, broadcast(left.shape, right.shape))
    stays_whole = (
        origin.name.endswith(("Add", "Sub", "Mult", "FloorDiv")) and left.dtype == right.dtype == "int32"
    )
    return left if stays_whole else None


def _array(name: str, origin: LibraryCall, depth: int) -> Spec:
    if name in ("array", "asarray"):
        inner = data_spec(origin.argument(0, "object"), depth=depth) or Spec()
        default = (
            inner.dtype
            if isinstance(origin.argument(0, "object"), Unknown) and inner.shape != ()
            else _as_numpy(inner.dtype)
        )
        shape = None if "ndmin" in origin.keywords else inner.shape
        return Spec(_numpy_dtype(origin.argument(1, "dtype"), default), shape)
    if name in ("zeros", "ones", "empty"):
        return Spec(_numpy_dtype(origin.argument(1, "dtype"), "float64"), _sizes(origin.argument(0, "shape")))
    dtype = origin.keywords.get("dtype", Const(None))
    if name == "arange" and len(origin.positional) < 4:
        bounds = [bound for bound in map(number, origin.positional) if bound is not None]
        if (
            bounds
            and len(bounds) == len(origin.positional)
            and bounds[2:] != [0]
            and origin.keywords.keys() <= {"dtype"}
        ):
            return Spec(_numpy_dtype(dtype, "int64"), (len(range(*bounds)),))
        return Spec(_numpy_dtype(dtype, None), (None,))
    if name == "full":
        natural = _as_numpy((constant_spec(literal(origin.argument(1, "fill_value"))) or Spec()).dtype)
        return Spec(_numpy_dtype(origin.argument(2, "dtype"), natural), _sizes(origin.argument(0, "shape")))
    return Spec(_numpy_dtype(dtype, None))


def _random(name: str, origin: LibraryCall) -> Spec | None:
    if name in ("rand", "randn") and origin.positional:
        return Spec("float64", tuple(size(value) for value in origin.positional))
    shape = _sizes(origin.argument(_RANDOM_SIZE_AT[name], "size")) if name in _RANDOM_SIZE_AT else None
    if shape is None:
        return None
    return Spec(_numpy_dtype(origin.argument(3, "dtype"), "int64") if name == "randint" else "float64", shape)


def _array_method(origin: LibraryCall, depth: int) -> Spec | None:
    owner = data_spec(origin.argument(0, "self"), depth=depth)
    if owner is None or owner.shape == () or not isinstance(origin.argument(0, "self"), Unknown):
        return None
    if origin.name == ".__getitem__":
        return Spec(owner.dtype, owner.shape[1:]) if owner.shape else None
    if origin.name == ".astype":
        return Spec(_numpy_dtype(origin.argument(1, "dtype"), None), owner.shape)
    if origin.name == ".reshape":
        given = origin.positional[1:]
        shape = _sizes(given[0]) if len(given) == 1 else tuple(size(value) for value in given)
        return Spec(owner.dtype, shape and fill_in(shape, owner.shape))
    return owner if origin.name == ".copy" else None


def fill_in(shape: tuple[Dim, ...], whole: Shape) -> tuple[Dim, ...]:
    """Work out the one size that is missing from another shape of the same values."""
    known = [dim for dim in shape if isinstance(dim, int)]
    sizes = [dim for dim in whole or () if isinstance(dim, int)]
    if whole is None or len(sizes) < len(whole) or len(known) != len(shape) - 1 or 0 in known:
        return shape
    return tuple(dim if isinstance(dim, int) else prod(sizes) // prod(known) for dim in shape)


def _sizes(value: Value) -> Shape:
    return (size(value),) if number(value) is not None else shape_named(value)


def _as_numpy(dtype: str | None) -> str | None:
    return _NUMPY_DEFAULTS.get(dtype or "", dtype)


def _numpy_dtype(value: Value, default: str | None) -> str | None:
    if literal(value) is None:
        return default
    return dtype_named(value) or (_NUMPY_TYPES.get(value.name) if isinstance(value, External) else None)
