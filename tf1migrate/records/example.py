"""One Example or SequenceExample to and from Python values."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tf1migrate.records import wire
from tf1migrate.records.wire import FIRST, SECOND, NotAnExample

_LIST_TAGS = {dtype: tag for tag, dtype in wire.DTYPES.items()}


@dataclass(frozen=True)
class Feature:
    dtype: str | None  # "int64", "float32" or "string"; None where the writer set no list
    values: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Example:
    """An Example, or a SequenceExample with its context in `features`: the two encode alike."""

    features: dict[str, Feature] = field(default_factory=dict)
    feature_lists: dict[str, list[Feature]] = field(default_factory=dict)


def decode_example(record: bytes) -> Example:
    """Raises NotAnExample for any other data."""
    example = Example()
    for section, entries in _known_fields(record, FIRST, SECOND):
        for _, entry in _fields(entries, FIRST):
            parts = list(_fields(entry, FIRST, SECOND))
            try:
                name = dict(parts).get(FIRST, b"").decode()
            except UnicodeDecodeError:
                raise NotAnExample from None
            value = b"".join(part for tag, part in parts if tag == SECOND)
            if section == FIRST:
                example.features[name] = _decode_feature(value)
            else:
                example.feature_lists[name] = [_decode_feature(step) for _, step in _fields(value, FIRST)]
    return example


def encode_example(example: Example) -> bytes:
    features = {name: _encode_feature(feature) for name, feature in example.features.items()}
    feature_lists = {
        name: b"".join(_field(FIRST, _encode_feature(step)) for step in steps)
        for name, steps in example.feature_lists.items()
    }
    return _encode_map(FIRST, features) + _encode_map(SECOND, feature_lists)


def _fields(message: bytes, *allowed: int) -> Iterator[tuple[int, bytes]]:
    return ((tag, message[start:end]) for tag, start, end in wire.fields(message, 0, len(message), allowed))


def _known_fields(message: bytes, *known: int) -> list[tuple[int, bytes]]:
    return [
        (tag, message[start:end]) for tag, start, end in wire.known_fields(message, 0, len(message), known)
    ]


def _decode_feature(message: bytes) -> Feature:
    lists = _known_fields(message, *wire.DTYPES)
    if not lists:
        return Feature(None)
    kind = lists[-1][0]
    merged = b"".join(content for tag, content in lists if tag == kind)
    values: list[Any] = []
    for _, content in _known_fields(merged, *wire.VALUE_TAGS[kind]):
        if kind == wire.BYTES_LIST:
            values.append(content)
        elif kind == wire.INT64_LIST:
            values.extend(_int64s(content))
        elif len(content) % 4:
            raise NotAnExample
        else:
            values.extend(struct.unpack(f"<{len(content) // 4}f", content))
    return Feature(wire.DTYPES[kind], tuple(values))


def _int64s(packed: bytes) -> Iterator[int]:
    position = 0
    while position < len(packed):
        number, position = wire.read_varint(packed, position, len(packed))
        yield (number + 2**63) % 2**64 - 2**63


def _field(tag: int, content: bytes) -> bytes:
    return bytes([tag]) + wire.varint(len(content)) + content


def _encode_map(tag: int, values: dict[str, bytes]) -> bytes:
    entries = (_field(FIRST, name.encode()) + _field(SECOND, value) for name, value in values.items())
    return _field(tag, b"".join(_field(FIRST, entry) for entry in entries)) if values else b""


def _encode_feature(feature: Feature) -> bytes:
    if feature.dtype is None:
        return b""
    if feature.dtype == "string" or not feature.values:
        contents = feature.values
    elif feature.dtype == "int64":
        contents = (b"".join(map(wire.varint, feature.values)),)
    else:
        contents = (struct.pack(f"<{len(feature.values)}f", *feature.values),)
    return _field(_LIST_TAGS[feature.dtype], b"".join(_field(FIRST, content) for content in contents))
