"""What NumPy 1 did, and NumPy 2 does not."""

from __future__ import annotations

from typing import Any

import numpy as np

__all__ = ["array", "asarray", "asfarray", "in1d"]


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


def in1d(ar1: Any, ar2: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    return np.isin(ar1, ar2, assume_unique, invert).ravel()


def _has_items(value: Any) -> bool:
    return isinstance(value, (list, tuple, range)) or isinstance(value, np.ndarray) and value.ndim > 0
