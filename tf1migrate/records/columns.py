"""Turn a block of records into one column per feature, without decoding a single value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from tf1migrate.records import wire
from tf1migrate.records.spans import Ints, Spans
from tf1migrate.records.tfrecord import Block
from tf1migrate.records.wire import FIRST, SECOND

Value = int | float | bytes


@dataclass(frozen=True)
class Values:
    """A feature's values of one dtype, still encoded."""

    dtype: str
    spans: Spans

    @cached_property
    def _packed(self) -> bytes:
        return b"".join(self.spans.contents())

    @property
    def sizes(self) -> Ints:
        return self.spans.end - self.spans.start

    def __contains__(self, value: Value) -> bool:
        if isinstance(value, bytes):
            buffer = np.frombuffer(self.spans.data, np.uint8)
            starts = self.spans.start[self.sizes == len(value)]
            for distance, byte in enumerate(value):
                starts = starts[buffer[starts + distance] == byte]
            return len(starts) > 0
        if isinstance(value, int):
            # Exact for 0 and for negative numbers, whose encodings are no part of another's.
            return wire.varint(value) in self._packed
        return bool((np.frombuffer(self._packed, "<f4") == value).any())


@dataclass(frozen=True)
class Column:
    name: str
    is_list: bool
    records: Ints  # The records of the block that have the feature.
    lengths: Ints  # For each of them, its number of values; for a feature list, of steps.
    step_lengths: Ints
    values: list[Values]


def columns_of(block: Block) -> list[Column]:
    """Raises NotAnExample for some record that is none, not always the first."""
    numbers = np.arange(len(block.starts))
    bounds = np.array(block.starts, np.int64), np.array(block.ends, np.int64)
    sections = Spans(block.data, numbers, numbers, numbers, *bounds).known_fields(FIRST, SECOND)
    return [
        *_columns(sections.tagged(FIRST).fields(FIRST).numbered(), is_list=False),
        *_columns(sections.tagged(SECOND).fields(FIRST).numbered(), is_list=True),
    ]


def _columns(entries: Spans, is_list: bool) -> Iterator[Column]:
    if not len(entries):
        return
    parts = entries.fields(FIRST, SECOND)
    names, entry_name = _names(entries, parts.tagged(FIRST))
    kept = _last_of_each_name(entries.record, entry_name)
    is_kept = np.zeros(len(entries), bool)
    is_kept[kept] = True
    features = parts[(parts.tag == SECOND) & is_kept[parts.owner]]

    # A cell is one Feature message: an entry of an Example, or a step of a feature list.
    if is_list:
        steps = features.fields(FIRST)
        features, cell_name = steps.numbered(), entry_name[steps.owner]
        step_lengths, cell_kind, items = _measure(features, len(steps))
        lengths = np.bincount(steps.owner, minlength=len(entries))
        step_groups = [step_lengths[group] for group in _groups(cell_name, len(names))]
    else:
        cell_name = entry_name
        lengths, cell_kind, items = _measure(features, len(entries))
        step_groups = [lengths[:0]] * len(names)

    values: list[list[Values]] = [[] for _ in names]
    for kind, spans in items.items():
        groups = _groups(cell_name[spans.owner], len(names))
        for name in np.flatnonzero(np.bincount(cell_name[cell_kind == kind])).tolist():
            values[name].append(Values(wire.DTYPES[kind], spans[groups[name]]))
    for name, group in enumerate(_groups(entry_name[kept], len(names))):
        chosen = kept[group]
        yield Column(
            names[name], is_list, entries.record[chosen], lengths[chosen], step_groups[name], values[name]
        )


def _names(entries: Spans, keys: Spans) -> tuple[list[str], Ints]:
    """The distinct feature names, and the number of each entry's name."""
    start, end = np.zeros((2, len(entries)), np.int64)  # An entry without a key is named "".
    start[keys.owner], end[keys.owner] = keys.start, keys.end
    encoded = Spans(entries.data, entries.record, entries.owner, entries.tag, start, end).contents()
    numbers = {name: number for number, name in enumerate(dict.fromkeys(encoded))}
    try:
        names = [name.decode() for name in numbers]
    except UnicodeDecodeError as error:
        raise wire.NotAnExample(int(entries.record[encoded.index(error.object)])) from None
    return names, np.fromiter(map(numbers.__getitem__, encoded), np.int64, len(encoded))


def _last_of_each_name(record: Ints, name: Ints) -> Ints:
    """The entries that count: where a record repeats a name, parsers take the last."""
    key = record * (name.max() + 1) + name
    order = np.argsort(key, kind="stable")
    return order.compress(np.diff(key[order], append=-1) != 0)


def _measure(features: Spans, cells: int) -> tuple[Ints, Ints, dict[int, Spans]]:
    """Each cell's number of values and kind of list, and the encoded values by kind."""
    lists = features.known_fields(*wire.DTYPES)
    lengths, kinds = np.zeros((2, cells), np.int64)
    kinds[lists.owner] = lists.tag
    items = {}
    for kind, tags in wire.VALUE_TAGS.items():
        chosen = lists[(lists.tag == kind) & (kinds[lists.owner] == kind)]
        if len(chosen):
            items[kind] = spans = chosen.known_fields(*tags)
            lengths += np.bincount(spans.owner, _value_counts(kind, spans), cells).astype(np.int64)
    return lengths, kinds, items


def _value_counts(kind: int, items: Spans) -> Ints:
    if kind == wire.BYTES_LIST:
        return np.ones(len(items), np.int64)
    sizes = items.end - items.start
    if kind == wire.FLOAT_LIST:
        items.refuse(sizes % 4 != 0)
        return sizes // 4
    # Every varint has one byte under 0x80, its last.
    is_last = np.frombuffer(b"".join(items.contents()), np.uint8) < 0x80
    filled = np.flatnonzero(sizes)
    ends = sizes.cumsum()[filled]
    items[filled].refuse(~is_last[ends - 1])
    counts = np.zeros(len(items), np.int64)
    counts[filled] = np.add.reduceat(is_last, ends - sizes[filled], dtype=np.int32)
    return counts


def _groups(labels: Ints, count: int) -> list[Ints]:
    """For each label below `count`, the positions that have it, in order."""
    order = np.argsort(labels.astype(np.min_scalar_type(count)), kind="stable")
    bounds = [0, *np.bincount(labels, minlength=count).cumsum().tolist()]
    return [order[start:end] for start, end in pairwise(bounds)]
