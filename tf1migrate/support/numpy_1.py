"""What NumPy 1 did, and NumPy 2 does not."""

from __future__ import annotations

from typing import Any

import numpy as np

__all__ = ["array", "asarray", "asfarray", "expand_dims", "in1d", "widened"]


def asarray(rows: Any) -> Any:
    """Rows of uneven length give an array of objects, with as many axes as are even."""
    try:
        return np.asarray(rows)
    except ValueError:
        shape, level = [], [rows]
        while all(map(_has_items, level)) and len({len(item) for item in level}) == 1:
            shape.append(len(level[0]))
            level = [inner for item in level for inner in item]
        result = np.empty(len(level), object)
        for position, item in enumerate(level):
            result[position] = item
        return result.reshape(shape)


def array(rows: Any) -> Any:
    """As `asarray`, but always a copy."""
    return np.array(rows) if hasattr(rows, "__array__") else asarray(rows)


def asfarray(a: Any, dtype: Any = float) -> Any:
    return np.asarray(a, dtype if np.issubdtype(dtype, np.inexact) else float)


def expand_dims(a: Any, axis: int) -> Any:
    """An axis past the last is added at the end, as before NumPy 1.18."""
    return np.expand_dims(a, min(axis, np.ndim(a)))


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def widened(value: Any, number: int = 0) -> Any:
    """A value in the type that NumPy 1 chose for arithmetic on it and a Python number."""
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    kind, size = value.dtype.kind, value.dtype.itemsize
    if value.ndim == 0 and size < 8 and kind in "iuf":
        return value.astype(np.float64 if kind == "f" else np.int64)
    if kind in "iu" and not np.iinfo(value.dtype.name).min <= number <= np.iinfo(value.dtype.name).max:
        needed = np.min_scalar_type(~number if kind == "i" and number > 0 else number)
        return value.astype(np.promote_types(value.dtype, needed))
    return value


def _has_items(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or isinstance(value, np.ndarray) and value.ndim > 0
