"""Compare batches: structure, then dtype, shape and values."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tf1migrate.verify.outcome import Difference, Tolerance

_NUMERIC = {"bool", "complex64", "complex128", "float16", "float32", "float64"}
_NUMERIC |= {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_SHOWN_CHARACTERS = 120


@dataclass(frozen=True)
class Array:
    dtype: str  # TensorFlow's name
    values: NDArray[Any]

    @classmethod
    def of(cls, dtype: str, values: Sequence[Any]) -> Array:
        return cls(dtype, np.array(values, dtype=object if dtype == "string" else dtype))


Batch = Mapping[str, Array]  # by the place of each component, such as `[0]['ids']`


def decode_batch(stored: Mapping[str, Any]) -> Batch:
    return {place: _decode(leaf["dtype"], leaf["shape"], leaf["data"]) for place, leaf in stored.items()}


def first_difference(original: Batch, migrated: Batch, tolerance: Tolerance) -> Difference | None:
    if original.keys() != migrated.keys():
        lone = next(place for place in (*original, *migrated) if (place in original) != (place in migrated))
        return Difference("structure", _outline(original), _outline(migrated), component=lone or None)
    for place in sorted(original):
        if found := _compare(original[place], migrated[place], tolerance):
            twin = next(
                (
                    other
                    for other in original
                    if not _compare(original[other], migrated[place], tolerance)
                    and not _compare(original[place], migrated[other], tolerance)
                ),
                None,
            )
            hint = f"components {place} and {twin} are swapped" if twin else None
            return replace(found, component=place or None, hint=hint)
    return None


def shorten(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}..."


def _compare(original: Array, migrated: Array, tolerance: Tolerance) -> Difference | None:
    old, new = original.values, migrated.values
    if original.dtype != migrated.dtype:
        return Difference("dtype", original.dtype, migrated.dtype)
    if old.shape != new.shape:
        return Difference("shape", str(list(old.shape)), str(list(new.shape)))
    if old.dtype.kind in "fc":
        same = np.isclose(new, old, tolerance.rtol, tolerance.atol, equal_nan=True)
    else:
        same = np.asarray(old == new)
    if same.all():
        return None
    index = tuple(int(step) for step in np.unravel_index(np.argmin(same), old.shape))
    return Difference("value", shorten(str(old[index])), shorten(str(new[index])), index=index)


def _outline(batch: Batch) -> str:
    return ", ".join(sorted(batch)) or "one tensor"


def _decode(dtype: str, shape: list[int], text: str) -> Array:
    data = base64.b64decode(text, validate=True)
    if dtype == "string":
        items, position = [], 0
        while position < len(data):
            end = position + 4 + int.from_bytes(data[position : position + 4], "little")
            items.append(data[position + 4 : end])
            position = end
        return Array(dtype, Array.of(dtype, items).values.reshape(shape))
    stored = "float32" if dtype == "bfloat16" else dtype
    if stored not in _NUMERIC:
        raise ValueError(f"unknown dtype {dtype}")
    return Array(dtype, np.frombuffer(data, np.dtype(stored).newbyteorder("<")).reshape(shape))
