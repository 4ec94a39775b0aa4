"""Read the dtypes, shapes and axes that a call was given."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.values import (
    Const,
    Container,
    External,
    Node,
    Seq,
    Unknown,
    Value,
    literal,
)
from tf1migrate.analysis.shapes.spec import Shape

NUMBERS = frozenset(
    [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    + ["bfloat16", "float16", "float32", "float64", "complex64", "complex128"]
)
_DTYPES = {name: name for name in (*NUMBERS, "bool", "string")} | {
    "half": "float16",
    "double": "float64",
    "bool_": "bool",
}
_NOTHING = Const(None)


def argument(node: Node, *names: str) -> Value:
    """What was passed under the first of these names, as it was at the time of the call."""
    given = (node.arguments[name] for name in names if name in node.arguments)
    value = next((value for value in given if literal(value) is not None), _NOTHING)
    return Unknown() if changed_since(value, node.time) else value


def has(node: Node, *names: str) -> bool:
    return argument(node, *names) is not _NOTHING


def changed_since(value: Value, time: int, depth: int = 0) -> bool:
    """Whether a list or dict, or a list inside a list, was changed in place later on."""
    if not isinstance(value, Container):
        return False
    rows = value.items if isinstance(value, Seq) and value.kind == "list" and depth < 4 else ()
    return any(step.time > time for step in value.changes) or any(
        changed_since(r, time, depth + 1) for r in rows
    )


def dtype_named(value: Value) -> str | None:
    if isinstance(value, External) and value.name.startswith(("tensorflow.", "numpy.")):
        return _DTYPES.get(value.name.rpartition(".")[2])
    return _DTYPES.get(value.value) if isinstance(value, Const) and isinstance(value.value, str) else None


def dtype_argument(node: Node, default: str | None, *names: str) -> str | None:
    names = names or ("dtype",)
    if literal(argument(node, *names)) == "float":
        return "float32"  # to NumPy it is float64
    return dtype_named(argument(node, *names)) if has(node, *names) else default


def number(value: Value) -> int | None:
    return value.value if isinstance(value, Const) and type(value.value) is int else None


def size(value: Value) -> int | None:
    found = number(value)
    return found if found is not None and found >= 0 else None


def listed(value: Value) -> list[Value] | None:
    """The members of a list, a tuple, a TensorShape or a constant vector."""
    if (
        isinstance(value, Node)
        and value.op in ("TensorShape", "constant", "stack")
        and not has(value, "shape")
    ):
        value = argument(value, "dims", "value", "values")
    return value.items if isinstance(value, Seq) and value.exact and value.kind in ("list", "tuple") else None


def shape_named(value: Value) -> Shape:
    items = listed(value)
    return None if items is None else tuple(size(item) for item in items)


def axes(value: Value, rank: int) -> list[int] | None:
    """One axis or several, counted from the front."""
    items = listed(value)
    found = [number(item) for item in ([value] if items is None else items)]
    valid = [axis % rank for axis in found if axis is not None and -rank <= axis < rank]
    return valid if len(valid) == len(found) else None


def axis_argument(node: Node, rank: int, default: int, *names: str) -> int | None:
    names = names or ("axis",)
    found = axes(argument(node, *names) if has(node, *names) else Const(default), rank)
    return found[0] if found and len(found) == 1 else None
