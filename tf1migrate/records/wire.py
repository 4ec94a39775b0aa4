"""The protocol buffer wire format, as far as Example and SequenceExample use it."""

from __future__ import annotations

from collections.abc import Iterator

VARINT, DELIMITED, FIXED32 = 0, 2, 5


def tag(number: int, wire_type: int = DELIMITED) -> int:
    return number << 3 | wire_type


FIRST, SECOND = tag(1), tag(2)
BYTES_LIST, FLOAT_LIST, INT64_LIST = tag(1), tag(2), tag(3)
DTYPES = {BYTES_LIST: "string", FLOAT_LIST: "float32", INT64_LIST: "int64"}
# Numbers are packed as a rule, but may also stand one to a field.
VALUE_TAGS = {BYTES_LIST: (FIRST,), FLOAT_LIST: (FIRST, tag(1, FIXED32)), INT64_LIST: (FIRST, tag(1, VARINT))}


class NotAnExample(ValueError):
    """Bytes that are no Example or SequenceExample; `record` says which, of several."""

    def __init__(self, record: int = 0) -> None:
        super().__init__("the data is not an Example or SequenceExample")
        self.record = record


def read_varint(data: bytes, position: int, end: int) -> tuple[int, int]:
    """The unsigned number at the position, and the position after it."""
    value = shift = 0
    while position < end and shift < 70:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
    raise NotAnExample


def varint(number: int) -> bytes:
    """The encoding of an int64."""
    number %= 1 << 64
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])


def fields(data: bytes, position: int, end: int, allowed: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    """The tag of each field of a message, and where its content starts and ends."""
    while position < end:
        found, start = data[position], position + 1
        if found not in allowed:
            raise NotAnExample
        if found & 7 == FIXED32:
            position = start + 4
        else:
            number, position = read_varint(data, start, end)
            if found & 7 == DELIMITED:
                start, position = position, position + number
        if position > end:
            raise NotAnExample
        yield found, start, position
