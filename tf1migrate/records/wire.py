"""The protocol buffer wire format, as far as Example and SequenceExample use it."""

from __future__ import annotations

from collections.abc import Iterator

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_FIXED_SIZES = {FIXED64: 8, FIXED32: 4}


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


def any_fields(data: bytes, position: int, end: int) -> Iterator[tuple[int, int, int]]:
    """The tag of each field of a message, and where its content starts and ends."""
    while position < end:
        found, start = read_varint(data, position, end)
        if found & 7 in (VARINT, DELIMITED):
            number, position = read_varint(data, start, end)
            if found & 7 == DELIMITED:
                start, position = position, position + number
        else:
            position = start + _FIXED_SIZES.get(found & 7, end + 1)
        if position > end or not 0 < found >> 3 < 1 << 29:
            raise NotAnExample
        yield found, start, position


def fields(data: bytes, position: int, end: int, allowed: tuple[int, ...]) -> Iterator[tuple[int, int, int]]:
    for field in any_fields(data, position, end):
        if field[0] not in allowed:
            raise NotAnExample
        yield field


def known_fields(data: bytes, position: int, end: int, known: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """Passes over unknown fields beside them, as TensorFlow does in an Example, a Feature and a list."""
    found = [field for field in any_fields(data, position, end) if field[0] in known]
    if position < end and not found:
        raise NotAnExample
    return found
