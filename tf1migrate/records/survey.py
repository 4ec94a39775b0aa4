"""Count what TFRecord files hold. Memory grows with the distinct features and lengths alone."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tf1migrate.records.columns import Column, Value, Values, columns_of
from tf1migrate.records.messages import Extent, MessageSurvey, is_other_message
from tf1migrate.records.spans import Ints
from tf1migrate.records.tfrecord import Block, RecordError, RecordReader
from tf1migrate.records.wire import NotAnExample

MAX_FEATURES = 10_000
PLACES_KEPT = 3
RARE_SHARE = 0.01
# In order of preference. The integers must be 0 or negative: see Values.__contains__.
PAD_CANDIDATES: dict[str, tuple[Value, ...]] = {
    "int64": (0, -1, -100, -(2**31), -(2**63)),
    "float32": (0.0, -1.0, -1e9, -math.inf),
    "string": (b"", b"<pad>", b"[PAD]", b"<padding>"),
}


class RecordPlace(NamedTuple):
    path: Path
    record: int


@dataclass
class FeatureSurvey:
    name: str
    is_list: bool
    dtypes: set[str] = field(default_factory=set)
    lengths: Counter[int] = field(default_factory=Counter)
    step_lengths: Counter[int] = field(default_factory=Counter)
    places: dict[int, list[RecordPlace]] = field(default_factory=dict)  # The first records of each length.
    string_bytes: tuple[int, int] | None = None
    candidates_seen: set[Value] = field(default_factory=set)

    @property
    def dtype(self) -> str | None:
        """None if the records disagree, or if none of them states it."""
        return next(iter(self.dtypes)) if len(self.dtypes) == 1 else None

    @property
    def present(self) -> int:
        return self.lengths.total()

    @property
    def unused_value(self) -> Value | None:
        """A pad value that does not occur in the data, if there is one among the candidates."""
        candidates = PAD_CANDIDATES[self.dtype] if self.dtype else ()
        return next((value for value in candidates if value not in self.candidates_seen), None)

    @property
    def rare_lengths(self) -> list[int]:
        """Lengths that at most one record in a hundred has, or a lone record; the rarest first."""
        commonest = max(self.lengths.values())
        most = min(max(1, self.present * RARE_SHARE), commonest - 1)
        rare = [length for length, count in self.lengths.items() if count <= most]
        return sorted(rare, key=lambda length: (self.lengths[length], -length))

    def percentile(self, percent: int) -> int:
        """The least length that covers this share of the records (nearest rank)."""
        covered, present = 0, self.present
        for length in sorted(self.lengths):
            covered += self.lengths[length]
            if covered * 100 >= percent * present:
                break
        return length

    def add(self, column: Column, path: Path, first_record: int) -> None:
        for length, count in _tally(column.lengths).items():
            self.lengths[length] += count
            places = self.places.setdefault(length, [])
            if len(places) < PLACES_KEPT:
                records = column.records[column.lengths == length][: PLACES_KEPT - len(places)]
                places.extend(RecordPlace(path, first_record + record) for record in records.tolist())
        if self.is_list:
            self.step_lengths.update(_tally(column.step_lengths))
        for values in column.values:
            self._add_values(values)

    def _add_values(self, values: Values) -> None:
        self.dtypes.add(values.dtype)
        unseen = [value for value in PAD_CANDIDATES[values.dtype] if value not in self.candidates_seen]
        self.candidates_seen.update(value for value in unseen if value in values)
        if values.dtype == "string" and len(sizes := values.sizes):
            extremes = [int(sizes.min()), int(sizes.max()), *(self.string_bytes or ())]
            self.string_bytes = min(extremes), max(extremes)


@dataclass
class FileSurvey:
    path: Path
    compression: str = ""
    records: int = 0
    error: RecordError | OSError | None = None


@dataclass
class Survey:
    files: list[FileSurvey] = field(default_factory=list)
    records: int = 0
    limited: bool = False  # The limit left records or files unread.
    messages: MessageSurvey | None = None  # If the first record is a message of another kind.
    _features: dict[tuple[bool, str], FeatureSurvey] = field(default_factory=dict)

    @property
    def features(self) -> list[FeatureSurvey]:
        return [self._features[key] for key in sorted(self._features)]

    @property
    def record_type(self) -> str:
        if self.messages:
            return "message"
        return "SequenceExample" if any(is_list for is_list, _ in self._features) else "Example"

    def add(self, file: FileSurvey, block: Block) -> None:
        """Count a block's records up to the first of another kind, and raise RecordError for that."""
        if not self.records and block.starts and is_other_message(block):
            size = block.ends[0] - block.starts[0]
            self.messages = MessageSurvey(Extent(size, size))
        if self.messages:
            self._add_messages(self.messages, file, block)
        else:
            self._add_examples(file, block)

    def _add_messages(self, messages: MessageSurvey, file: FileSurvey, block: Block) -> None:
        for position, (start, end) in enumerate(zip(block.starts, block.ends, strict=True)):
            try:
                messages.add(block.data[start:end])
            except NotAnExample:
                raise block.error("not-example", "the data is not a protocol buffer", position) from None
            file.records += 1
            self.records += 1

    def _add_examples(self, file: FileSurvey, block: Block) -> None:
        error = None
        while True:
            try:
                columns = columns_of(block)
                break
            except NotAnExample as fault:
                error = block.error("not-example", str(fault), fault.record)
                block = block.first(fault.record)
        room = MAX_FEATURES - len(self._features)
        arrivals = [int(c.records[0]) for c in columns if (c.is_list, c.name) not in self._features]
        if len(arrivals) > room:
            excess = sorted(arrivals)[room]
            self._add_examples(file, block.first(excess))
            raise block.error("too-large", f"over the limit of {MAX_FEATURES:,} feature names", excess)
        for column in columns:
            key = column.is_list, column.name
            if key not in self._features:
                self._features[key] = FeatureSurvey(column.name, column.is_list)
            self._features[key].add(column, file.path, block.index)
        file.records += len(block.starts)
        self.records += len(block.starts)
        if error:
            raise error


def survey_files(
    paths: Iterable[Path], limit: int | None = None, on_read: Callable[[int], None] = lambda size: None
) -> Survey:
    """Read up to `limit` records in all. A bad file counts up to its damage, and stops no other."""
    survey = Survey()
    for path in paths:
        if survey.records == limit:
            survey.limited = True
            break
        file = FileSurvey(path)
        survey.files.append(file)
        try:
            with path.open("rb") as stream:
                reader = RecordReader(stream, on_read)
                file.compression = reader.compression
                for block in reader.blocks():
                    if limit is not None and survey.records + len(block.starts) > limit:
                        survey.limited = True
                        survey.add(file, block.first(limit - survey.records))
                        break
                    survey.add(file, block)
        except (RecordError, OSError) as error:
            if survey.records == limit:  # The damage lies beyond what was asked for.
                survey.limited = True
            else:
                file.error = error.with_traceback(None)  # A traceback would keep the block alive.
    return survey


def _tally(numbers: Ints) -> dict[int, int]:
    distinct, counts = np.unique(numbers, return_counts=True)
    return dict(zip(distinct.tolist(), counts.tolist(), strict=True))
