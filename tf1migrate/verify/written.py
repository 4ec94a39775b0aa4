"""Compare the TFRecord files that two programs write, as parsed records."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

from tf1migrate.records.example import Feature, decode_example
from tf1migrate.records.tfrecord import RecordError, read_records
from tf1migrate.records.wire import NotAnExample
from tf1migrate.verify.arrays import Array, Batch, first_difference
from tf1migrate.verify.outcome import Difference, NotComparable, Tolerance

MAX_BYTES = 256 << 20
Files = Mapping[str, list[bytes]]


def read_written(root: Path, changed: Iterable[str], opened: Iterable[str]) -> dict[str, list[bytes]]:
    """The records of the files that a TFRecordWriter opened, and of any changed file that holds some."""
    known = {Path(name) for name in opened}
    files, size = {}, 0
    for path in sorted(known | {root / name for name in changed}):
        # Summaries are TFRecord files too, stamped with the time. Temporary files have random names.
        is_temporary = not path.is_relative_to(root) and path.is_relative_to(root.parent.parent)
        if "tfevents" in path.name or is_temporary or not path.is_file():
            continue
        records = []
        try:
            for record in read_records(path):
                records.append(record)
                size += len(record)
                if size > MAX_BYTES:
                    raise NotComparable("the program writes more records than the limit of 256 MiB")
        except RecordError as error:
            if error.kind != "not-tfrecord" and (records or path in known):
                records.append(f"unreadable: {error.reason}".encode())
        if records or path in known:
            files[(path.relative_to(root) if path.is_relative_to(root) else path).as_posix()] = records
    return files


def compare_written(original: Files, migrated: Files, tolerance: Tolerance) -> Difference | None:
    for name in sorted({*original, *migrated}):
        if name not in original or name not in migrated:
            had, has = ("written" if name in side else "not written" for side in (original, migrated))
            return Difference("file", had, has, file=name)
        for number, (old, new) in enumerate(zip_longest(original[name], migrated[name])):
            if old is None or new is None:
                had, has = ("the end of the file" if record is None else "a record" for record in (old, new))
                return Difference("end", had, has, file=name, record=number)
            if found := old != new and first_difference(_parsed(old), _parsed(new), tolerance):
                return replace(found, file=name, record=number)
    return None


def _parsed(record: bytes) -> Batch:
    with suppress(NotAnExample):
        example = decode_example(record)
        parsed = {f"[{name!r}]": _array(feature) for name, feature in example.features.items()}
        for name, steps in example.feature_lists.items():
            parsed[f"[{name!r}].steps"] = Array.of("int64", [len(steps)])
            parsed |= {f"[{name!r}][{step}]": _array(feature) for step, feature in enumerate(steps)}
        return parsed
    return {"": Array.of("string", [record])}


def _array(feature: Feature) -> Array:
    return (
        Array.of(feature.dtype, feature.values)
        if feature.dtype
        else Array("no list", Array.of("int64", []).values)
    )
