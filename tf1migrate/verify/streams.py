"""Compare two passes over a pipeline."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from tf1migrate.report.words import count
from tf1migrate.verify.arrays import Array, Batch, decode_batch, first_difference
from tf1migrate.verify.outcome import Difference, Tolerance


@dataclass(frozen=True)
class Pass:
    """The batches of one pass, with random draws pinned at one quantile."""

    quantile: float
    batches: list[dict[str, Any]]  # as the probe encodes them
    ended: bool
    shuffles: dict[str, int | None]  # what is shuffled -> the buffer size, if known
    error: str | None = None  # what came in place of the next batch

    @property
    def extent(self) -> str:
        batches = count(len(self.batches), "batch", "batches")
        return f"{batches}, to the end of the data" if self.ended else f"the first {batches}; both go on"


def compare_passes(original: Pass, migrated: Pass, tolerance: Tolerance) -> Difference | None:
    for number, (old, new) in enumerate(zip(original.batches, migrated.batches, strict=False)):
        if found := old != new and first_difference(decode_batch(old), decode_batch(new), tolerance):
            hint = found.hint or _skipped(original, decode_batch(new), number, found, tolerance)
            return replace(found, batch=number, hint=hint)
    number = len(migrated.batches)
    has_more = number < len(original.batches) or not original.ended
    if migrated.error:
        return Difference(
            "error", "a batch" if has_more else "the end of the data", migrated.error, batch=number
        )
    if has_more and migrated.ended:
        total = f"{'' if original.ended else 'over '}{len(original.batches)}"
        return Difference("end", f"a batch ({total} in all)", "the end of the data", batch=number)
    if not has_more and not migrated.ended:
        return Difference("end", "the end of the data", "a batch", batch=number)
    return _compare_shuffles(original.shuffles, migrated.shuffles)


def _compare_shuffles(original: dict[str, int | None], migrated: dict[str, int | None]) -> Difference | None:
    """Pinning hides the shuffles from the batches, so they are compared for themselves."""
    one_file = 1 in (original.get("files"), migrated.get("files"))
    kinds = [{kind for kind in side if kind != "files" or not one_file} for side in (original, migrated)]
    if kinds[0] != kinds[1]:
        had, has = (" and ".join(sorted(side)) or "nothing" for side in kinds)
        return Difference("shuffle", f"shuffles {had}", f"shuffles {has}")
    for kind in sorted(kinds[0] - {"files"}):
        old, new = original[kind], migrated[kind]
        if old and new and new < old:
            shuffles = f"shuffles {kind} in a buffer of"
            return Difference("shuffle", f"{shuffles} {old}", f"{shuffles} {new}")
    return None


def _skipped(
    original: Pass, batch: Batch, number: int, found: Difference, tolerance: Tolerance
) -> str | None:
    """Notice that the migrated side is ahead by one element."""
    if found.kind != "value" or found.index is None:
        return None
    coming = [decode_batch(stored) for stored in original.batches[number : number + 2]]
    if len(coming) == 2 and not first_difference(coming[1], batch, tolerance):
        return "this is the original's next batch, so one seems to be skipped"
    if not found.index:
        return None
    row = found.index[0]
    following = [*_rows(coming[0]), *_rows(coming[-1])][row + 1 : row + 2]
    rows = _rows(batch)[row : row + 1]
    if following and rows and not first_difference(following[0], rows[0], tolerance):
        return "this is the original's next element, so one seems to be skipped"
    return None


def _rows(batch: Batch) -> list[Batch]:
    size = min(len(array.values) if array.values.ndim else 0 for array in batch.values())
    return [
        {place: Array(array.dtype, array.values[row : row + 1]) for place, array in batch.items()}
        for row in range(size)
    ]
