"""Write a pad value in the dtype of what it pads."""

from __future__ import annotations

import ast
import math
import re

from tf1migrate.analysis.shapes.data import constant_spec
from tf1migrate.codemods.repairs.components import key_code
from tf1migrate.core.imports import TF

Scalar = bool | int | float | str | bytes


def converted(value: object, dtype: str) -> Scalar | None:
    """The same value as a Python scalar of the dtype's kind; None if the dtype cannot hold it."""
    if dtype == "string" or not isinstance(value, int | float):
        return value if dtype == "string" and isinstance(value, str | bytes) else None
    if dtype == "bool":
        return bool(value) if value in (0, 1) else None
    bits = re.fullmatch(r"(u?)int(\d+)", dtype)
    if bits is None:
        return float(value) if abs(value) < 1e300 or isinstance(value, float) else None
    count = 2 ** int(bits[2])
    lowest = 0 if bits[1] else -count // 2
    return int(value) if lowest <= value < lowest + count and value == int(value) else None


def default_value(dtype: str | None) -> Scalar:
    zero = converted(0, dtype or "int32")
    return "" if zero is None else zero


def scalar_code(value: Scalar) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return key_code(value) if isinstance(value, str) else repr(value)


def typed(value: Scalar, dtype: str) -> str:
    """A value that `converted` returned, as code that TensorFlow reads as this dtype."""
    spec = constant_spec(value)
    return scalar_code(value) if spec and spec.dtype == dtype else constant(scalar_code(value), dtype)


def constant(code: str, dtype: str) -> str:
    return f"{TF}.constant({code}, {TF}.{dtype})"


def cast(code: str, dtype: str) -> str:
    return f"{TF}.cast({code}, {TF}.{dtype})"


def is_number(node: ast.expr | None) -> bool:
    """Whether it is a plain literal, which has no name worth keeping."""
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def from_option(text: str, dtype: str) -> Scalar | None:
    """What `--pad-value` means for a component of this dtype."""
    if dtype == "string":
        return text
    for read in (int, float):
        try:
            return converted(read(text), dtype)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower()) if dtype == "bool" else None
