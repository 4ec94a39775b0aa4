"""What Python 2 did, for the places where that depends on types that show only at run time."""

from __future__ import annotations

import builtins
import decimal
import io
import itertools
import pickle
from collections.abc import MutableSequence
from typing import Any

import numpy as np

__all__ = [
    "binary",
    "cmp",
    "decode",
    "divide",
    "divide_in_place",
    "filter",
    "map",
    "next",
    "pickle_load",
    "pickle_loads",
    "round",
    "text",
]


def divide(a: Any, b: Any) -> Any:
    """`a / b`, rounded down if both are integers, or arrays or tensors of integers."""
    return a // b if _is_integer(a) and _is_integer(b) else a / b


def divide_in_place(a: Any, b: Any) -> Any:
    if _is_integer(a) and _is_integer(b):
        a //= b
    else:
        a /= b
    return a


def round(number: Any, ndigits: int = 0) -> float:
    """Halves go away from zero, and the result is a float."""
    if not np.isfinite(number := float(number)):
        return number
    step = decimal.Decimal(1).scaleb(-ndigits)
    context = decimal.Context(prec=decimal.MAX_PREC, rounding=decimal.ROUND_HALF_UP)
    return float(context.quantize(decimal.Decimal(number), step))


def cmp(a: Any, b: Any) -> int:
    return int(a > b) - int(a < b)


def filter(function: Any, items: Any) -> Any:
    kept = list(builtins.filter(function, items))
    if isinstance(items, str):
        return "".join(kept)
    return tuple(kept) if isinstance(items, tuple) else kept


def map(function: Any, *sequences: Any) -> list[Any]:
    """Short sequences are padded with None, and no function means the items themselves."""
    rows = itertools.zip_longest(*sequences)
    if function is None:
        return list(rows if len(sequences) > 1 else sequences[0])
    return [function(*row) for row in rows]


def next(iterator: Any) -> Any:
    return iterator.next() if hasattr(iterator, "next") else builtins.next(iterator)


def text(value: Any) -> Any:
    """Bytes that are UTF-8 become text, also in a list or an array. Anything else stays as it is."""
    if isinstance(value, MutableSequence) and not isinstance(value, bytearray):
        return [text(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OS":
        return np.vectorize(text, otypes=[object])(value)
    try:
        return value.decode() if isinstance(value, bytes) else value
    except UnicodeDecodeError:
        return value


def binary(value: Any) -> Any:
    return value.encode() if isinstance(value, str) else value


def decode(value: Any, encoding: str = "utf-8", errors: str = "strict") -> Any:
    """A string that was bytes may be text now, if it came from a literal or a text file."""
    return value if isinstance(value, str) else value.decode(encoding, errors)


def pickle_load(file: Any) -> Any:
    """Python 2's strings are read as UTF-8, or else byte for byte, as those in arrays must be."""
    start = file.tell()
    try:
        return pickle.load(file, encoding="utf-8")
    except ValueError:
        file.seek(start)
        return pickle.load(file, encoding="latin1")


def pickle_loads(data: bytes) -> Any:
    return pickle_load(io.BytesIO(data))


def _is_integer(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return all(_is_integer(item) for item in value)
    if type(value).__module__.startswith("pandas"):  # it never rounded
        return False
    dtype = getattr(value, "dtype", None)
    if dtype is None:
        return hasattr(value, "__index__")  # an int, or a dimension of a shape
    return bool(dtype.is_integer) if hasattr(dtype, "is_integer") else np.dtype(dtype).kind in "biu"
