"""Split thousands of protocol buffer messages into their fields at once.

Each round reads the next field of every message with a few NumPy calls, so the cost in Python
grows with the number of fields in a message, not with the number of messages.
"""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tf1migrate.records import wire

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_Splitter = Callable[[bytes, int, int, tuple[int, ...]], Iterable[tuple[int, int, int]]]

_FEW_MESSAGES = 48  # For fewer, a plain loop beats a round of NumPy calls.


@dataclass(frozen=True)
class Spans:
    """Stretches of one buffer. `owner` is any label; a field inherits that of its message."""

    data: bytes
    record: Ints
    owner: Ints
    tag: Ints
    start: Ints
    end: Ints

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: Ints | Mask | slice) -> Spans:
        columns = self.record, self.owner, self.tag, self.start, self.end
        return Spans(self.data, *(column[chosen] for column in columns))

    def numbered(self) -> Spans:
        """The same spans, each its own owner."""
        return Spans(self.data, self.record, np.arange(len(self)), self.tag, self.start, self.end)

    def tagged(self, tag: int) -> Spans:
        return self[self.tag == tag]

    def contents(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in zip(self.start.tolist(), self.end.tolist(), strict=True)]

    def refuse(self, faulty: Mask) -> None:
        if faulty.any():
            raise wire.NotAnExample(int(self.record[faulty].min()))

    def fields(self, *allowed: int) -> Spans:
        """The fields of all these messages, in the buffer's order."""
        is_allowed = np.zeros(256, bool)
        is_allowed[list(allowed)] = True
        buffer = np.frombuffer(self.data, np.uint8)
        message = np.flatnonzero(self.start < self.end)
        position = self.start[message]
        rounds = []
        while len(message) >= _FEW_MESSAGES:
            tag, start, end = _next_fields(buffer, position)
            limit = self.end[message]
            faulty = ~is_allowed[tag] | (end > limit)
            if faulty.any():
                self[message].refuse(faulty)
            rounds.append((message, tag, start, end))
            unfinished = end < limit
            message, position = message[unfinished], end[unfinished]
        rounds.append(self._remaining_fields(message, position, allowed))
        message, tag, start, end = map(np.concatenate, zip(*rounds, strict=True))
        found = Spans(self.data, self.record[message], self.owner[message], tag, start, end)
        return found if (start[:-1] < start[1:]).all() else found[np.argsort(start, kind="stable")]

    def known_fields(self, *known: int) -> Spans:
        """The same, less any unknown ones. Those are rare, and take the plain loop."""
        with suppress(wire.NotAnExample):
            return self.fields(*known)
        message, *found = self._remaining_fields(np.arange(len(self)), self.start, known, wire.known_fields)
        return Spans(self.data, self.record[message], self.owner[message], *found)

    def _remaining_fields(
        self, messages: Ints, positions: Ints, allowed: tuple[int, ...], split: _Splitter = wire.fields
    ) -> tuple[Ints, Ints, Ints, Ints]:
        rows = array("q")
        for message, position in zip(messages.tolist(), positions.tolist(), strict=True):
            try:
                for field in split(self.data, position, int(self.end[message]), allowed):
                    rows.extend((message, *field))
            except wire.NotAnExample:
                raise wire.NotAnExample(int(self.record[message])) from None
        table = np.array(rows, np.int64).reshape(-1, 4)
        return table[:, 0], table[:, 1], table[:, 2], table[:, 3]


def _next_fields(buffer: NDArray[np.uint8], position: Ints) -> tuple[Ints, Ints, Ints]:
    """Tag, start and end of the field at each position; a malformed field ends past the buffer."""
    tag = buffer[position].astype(np.int64)
    content = position + 1
    byte = buffer.take(content, mode="clip")
    number, after = (byte & 0x7F).astype(np.float64), content + 1  # Floats, so that no length overflows.
    longer = np.flatnonzero(byte >= 0x80)
    for shift in range(7, 70, 7):
        if not len(longer):
            break
        byte = buffer.take(after[longer], mode="clip")
        number[longer] += (byte & 0x7F).astype(np.float64) * 2.0**shift
        after[longer] += 1
        longer = longer[byte >= 0x80]
    after[longer] = len(buffer) + 1
    start, end = after, after + np.minimum(number, len(buffer)).astype(np.int64)
    wire_type = tag & 7
    if (wire_type != wire.DELIMITED).any():
        start = np.where(wire_type == wire.DELIMITED, after, content)
        end = np.select([wire_type == wire.FIXED32, wire_type == wire.VARINT], [content + 4, after], end)
    return tag, start, end
