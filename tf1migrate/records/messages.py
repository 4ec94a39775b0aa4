"""Records that are protocol buffers of some other kind: what can be told of them without their schema."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

from tf1migrate.records import wire
from tf1migrate.records.columns import columns_of
from tf1migrate.records.tfrecord import Block
from tf1migrate.records.wire import FIRST, SECOND, NotAnExample

MAX_FIELDS = 1_000
WIRE_TYPES = {wire.VARINT: "varint", wire.FIXED64: "64-bit", wire.DELIMITED: "bytes", wire.FIXED32: "32-bit"}


@dataclass
class Extent:
    low: int
    high: int

    def add(self, number: int) -> None:
        self.low, self.high = min(self.low, number), max(self.high, number)


@dataclass
class FieldSurvey:
    number: int
    wire_type: str
    repeats: Extent  # in a record that has it
    sizes: Extent  # of one occurrence, in bytes
    present: int = 0


@dataclass
class MessageSurvey:
    sizes: Extent
    total_bytes: int = 0
    fields: dict[int, FieldSurvey] = field(default_factory=dict)  # by tag

    def add(self, record: bytes) -> None:
        """Raises NotAnExample, and counts nothing, if the record is no protocol buffer."""
        repeats: Counter[int] = Counter()
        sizes: dict[int, Extent] = {}
        for tag, start, end in wire.any_fields(record, 0, len(record)):
            repeats[tag] += 1
            sizes.setdefault(tag, Extent(end - start, end - start)).add(end - start)
        if len(self.fields.keys() | repeats.keys()) > MAX_FIELDS:
            raise NotAnExample
        self.sizes.add(len(record))
        self.total_bytes += len(record)
        for tag, times in repeats.items():
            first = FieldSurvey(tag >> 3, WIRE_TYPES[tag & 7], Extent(times, times), sizes[tag])
            found = self.fields.setdefault(tag, first)
            found.present += 1
            found.repeats.add(times)
            found.sizes.add(sizes[tag].low)
            found.sizes.add(sizes[tag].high)


def is_other_message(block: Block) -> bool:
    """Judged by the block's first record."""
    try:
        tags = {tag for tag, _, _ in wire.any_fields(block.data, block.starts[0], block.ends[0])}
    except NotAnExample:
        return False
    try:
        columns = columns_of(block.first(1))
    except NotAnExample:
        return True
    if any(column.values for column in columns):
        return False
    # Examples nested in a message read as features with no values, whose names are their encodings.
    return bool(tags - {FIRST, SECOND}) or any(column.name.startswith("\n") for column in columns)
