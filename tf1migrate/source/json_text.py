"""Replace strings in JSON text, and leave every other character as it is."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence

Address = tuple[str | int, ...]

_DECODER = json.JSONDecoder()
_FILLER = re.compile(r"[\s,:]*")


def with_values(text: str, values: Mapping[Address, str | list[str]]) -> str:
    """Each new value is laid out like the string, or the list of strings, that it replaces."""
    pieces = []
    position = 0
    for address, start, end in spans(text, list(values)):
        pieces += [text[position:start], _like(text[start:end], values[address], text.isascii())]
        position = end
    return "".join([*pieces, text[position:]])


def spans(text: str, wanted: Sequence[Address]) -> Iterator[tuple[Address, int, int]]:
    """The start and end of each wanted value, in the order of the text."""
    targets = set(wanted)
    on_the_way = {address[:depth] for address in targets for depth in range(len(address))}
    return _find(text, len(text) - len(text.lstrip()), (), targets, on_the_way)


def _find(
    text: str, at: int, here: Address, targets: set[Address], on_the_way: set[Address]
) -> Iterator[tuple[Address, int, int]]:
    for key, start, end in _members(text, at):
        address = (*here, key)
        if address in targets:
            yield address, start, end
        elif address in on_the_way:
            yield from _find(text, start, address, targets, on_the_way)


def _members(text: str, at: int) -> Iterator[tuple[str | int, int, int]]:
    """The key, start and end of each value in the object or array that opens at `at`."""
    position, index = _skip(text, at + 1), 0
    while text[position] not in "]}":
        key: str | int = index
        if text[at] == "{":
            key, position = _DECODER.raw_decode(text, position)
            position = _skip(text, position)
        end = _DECODER.raw_decode(text, position)[1]
        yield key, position, end
        position, index = _skip(text, end), index + 1


def _skip(text: str, position: int) -> int:
    filler = _FILLER.match(text, position)
    return filler.end() if filler else position


def _like(old: str, value: str | list[str], ensure_ascii: bool) -> str:
    if isinstance(value, str) or not value:
        return json.dumps(value, ensure_ascii=ensure_ascii)
    spans = [(start, end) for _, start, end in _members(old, 0)]
    spelling = {json.loads(old[start:end]): old[start:end] for start, end in spans}
    opening, closing = old[: spans[0][0]], old[spans[-1][1] :]
    separator = old[spans[0][1] : spans[1][0]] if len(spans) > 1 else "," + opening[1:]
    items = (spelling.get(item) or json.dumps(item, ensure_ascii=ensure_ascii) for item in value)
    return opening + separator.join(items) + closing
