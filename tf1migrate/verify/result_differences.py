"""Compare the files that two runs leave."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from tf1migrate.verify.arrays import Array, decode_batch, first_difference
from tf1migrate.verify.outcome import Difference, NotComparable, Tolerance
from tf1migrate.verify.printed import Leeway, compare_printed
from tf1migrate.verify.results import Content
from tf1migrate.verify.times import without_dates

Results = Mapping[str, Content]
# Rounding can move a pixel by one level, and JPEG spreads that over its block: (the most, the mean).
_PIXEL_LEVELS = {"image": (1, 1.0), "jpeg": (16, 0.5)}


def compare_results(
    original: Results, migrated: Results, leeway: Leeway, timed: Collection[str]
) -> Difference | None:
    """Durations are left out only in the `timed` files. Raises NotComparable if it cannot tell."""
    old, new = (by_steady_name(results, leeway) for results in (original, migrated))
    doubt = None
    for name in sorted({*old, *new}):
        had, has = (_fate(results.get(name)) for results in (old, new))
        if had != has:
            return Difference("file", had, has, file=name)
        try:
            if found := _compare(old[name], new[name], replace(leeway, durations=name in timed)):
                return replace(found, file=name)
        except NotComparable as problem:
            doubt = doubt or f"{name} {problem}; leave it out with --skip-files"
    if doubt:
        raise NotComparable(doubt)
    return None


def by_steady_name(results: Results, leeway: Leeway) -> dict[str, Content]:
    """Names may hold the time of the run. Those that differ in nothing else are told apart by their order."""
    found: dict[str, Content] = {}
    for name in sorted(results):
        steady = without_dates(name, leeway.moments)
        found[f"{steady} ({len(found)})" if steady in found else steady] = results[name]
    return found


def compare_outlines(original: Content, migrated: Content) -> Difference | None:
    """The names, dtypes and shapes of their arrays."""
    old, new = original.arrays, migrated.arrays
    if old.keys() != new.keys():
        had, has = (
            f"has {min(one.keys() - other.keys()) or 'one array'}"
            if one.keys() - other.keys()
            else "lacks it"
            for one, other in ((old, new), (new, old))
        )
        return Difference("name", had, has)
    for place in old:
        for key in ("dtype", "shape"):
            if old[place][key] != new[place][key]:
                return Difference(key, str(old[place][key]), str(new[place][key]), component=place or None)
    return None


def _fate(content: Content | None) -> str:
    return "not written" if content is None else "removed" if content.kind == "removed" else "written"


def _compare(original: Content, migrated: Content, leeway: Leeway) -> Difference | None:
    if original == migrated and all(array["data"] is not None for array in original.arrays.values()):
        return None
    if original.kind != migrated.kind:
        return Difference("structure", f"reads as {original.kind}", f"reads as {migrated.kind}")
    if original.kind == "bytes":
        raise NotComparable("differs from one run to the other, and is in no format that verify can read")
    if original.kind in ("text", "json"):
        found = compare_printed(original.text, migrated.text, leeway)
        return found and replace(found, kind="text", line=found.line if original.kind == "text" else None)
    if found := compare_outlines(original, migrated):
        return found
    if any(array["data"] is None for content in (original, migrated) for array in content.arrays.values()):
        raise NotComparable("takes the arrays written past the limit of 256 MiB")
    old, new = decode_batch(original.arrays), decode_batch(migrated.arrays)
    if original.kind in _PIXEL_LEVELS:
        return _compare_pixels(old[""], new[""], *_PIXEL_LEVELS[original.kind], leeway.tolerance)
    return first_difference(old, new, leeway.tolerance)


def _compare_pixels(
    old: Array, new: Array, most: int, mean: float, tolerance: Tolerance
) -> Difference | None:
    gaps = np.abs(old.values.astype(int) - new.values) - int(tolerance.atol * np.iinfo(old.dtype).max)
    if gaps.max() <= most and gaps.mean() <= mean:
        return None
    index = tuple(int(step) for step in np.unravel_index(gaps.argmax(), gaps.shape))
    return Difference("value", str(old.values[index]), str(new.values[index]), index=index)
