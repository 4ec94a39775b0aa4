"""Write data files that a pipeline can read, as awkward as it will bear."""

from __future__ import annotations

import gzip
import io
import os
import random
import re
import wave
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .watching import Field, Watcher

WORDS = ["the", "river", "runs", "north", "a", "b", "cold", "café", "0", "7"]
_NAMED_FILES = "tf1migrate-files"
_UNKNOWN_WORDS = ["brook", "x,y", "p;q", "Z", ""]
_LENGTH = re.compile(r"(^|[_/])len(gth)?s?$")
_CHANNELS = re.compile(r"depth|channel|^c$")
_TEXT_SOURCES = ("TextLineDataset", "TextLineReader")
_BINARY_SOURCES = ("FixedLengthRecordDataset", "FixedLengthRecordReader")
SOURCES = ("TFRecordDataset", "TFRecordReader", *_TEXT_SOURCES, *_BINARY_SOURCES)


@dataclass(frozen=True)
class Style:
    lengths: tuple[int, ...]
    aligned: bool = True  # within a record, all lists are equally long
    gaps: bool = False  # optional features are sometimes missing
    largest: int = 99
    image_sides: tuple[int, ...] = (24, 31, 40)


# Tried in this order, until the original reads one without an error.
STYLES = [
    Style((3, 1, 5, 0, 2, 7, 4), aligned=False, gaps=True),
    Style((3, 1, 4, 0, 2)),
    Style((3, 1, 4, 2), largest=9),
    Style((3, 1, 4, 2), largest=9, image_sides=(320,)),
    Style((4,), largest=9, image_sides=(32,)),
    Style((2, 1, 3), largest=1, image_sides=(320,)),
    Style((1,), largest=1, image_sides=(320,)),
]


class Samples:
    def __init__(self, watcher: Watcher, style: Style) -> None:
        self.style = style
        self.written_sizes: dict[int, Field] = {}  # lets a reshape error be traced to its feature
        self.named_files: list[str] = []  # those that records hold the path of
        self._fields = [watcher.fields[key] for key in sorted(watcher.fields)]
        self._source: Any = next(iter(watcher.operations(*SOURCES)), None)
        self._csv = next(iter(watcher.operations("DecodeCSV")), None)
        self._random = random.Random(0)
        self._count = 0

    @property
    def description(self) -> str:
        has_lists = any(f.shape is None or f.repeated or f.in_sequence for f in self._fields)
        traits = {
            "uneven lengths": has_lists and len(self.style.lengths) > 1,
            "even lengths only": has_lists and len(self.style.lengths) == 1,
            "empty lists": has_lists and 0 in self.style.lengths,
            "missing features": self.style.gaps and any(found.optional for found in self._fields),
            "no integer above 1": self.style.largest == 1,
        }
        return ", ".join(["generated", *(trait for trait, holds in traits.items() if holds)]).replace(
            ",", " with", 1
        )

    def write(self, paths: list[str], first: int, total: int) -> None:
        """Put `first` records in the first file, and spread the rest of the total over the others."""
        for position, path in enumerate(paths):
            share = len(range(first + position - 1, total, len(paths) - 1)) if position else first
            kind = "" if self._source is None else self._source.type
            if kind.startswith(_TEXT_SOURCES):
                self._write_bytes(path, b"".join(self._line() + b"\n" for _ in range(share)))
            elif kind.startswith(_BINARY_SOURCES):
                header, record, footer = (
                    self._setting(name, index) or 0
                    for index, name in enumerate(("header_bytes", "record_bytes", "footer_bytes"), 1)
                )
                self._write_bytes(path, self._numbers(header + share * record + footer, tf.uint8).tobytes())
            else:
                with tf.io.TFRecordWriter(path, self._compression()) as writer:
                    for _ in range(share):
                        writer.write(self._record())

    def _setting(self, attribute: str, input_index: int) -> Any:
        if "Reader" in self._source.type:
            return self._source.get_attr(attribute) if attribute in self._source.node_def.attr else None
        return tf.get_static_value(self._source.inputs[input_index])

    def _compression(self) -> str:
        if self._source is None or self._source.type.startswith(_BINARY_SOURCES):
            return ""
        return str(tf.compat.as_str(np.asarray(self._setting("compression_type", 1) or b"").item()))

    def _write_bytes(self, path: str, data: bytes) -> None:
        compress: Any = {"GZIP": gzip.compress, "ZLIB": zlib.compress}.get(self._compression(), bytes)
        with open(path, "wb") as file:
            file.write(compress(data))

    def _line(self) -> bytes:
        self._count += 1
        return self._text(self._length(0)) if self._csv is None else self._row(self._csv)

    def _record(self) -> bytes:
        self._count += 1
        example = tf.train.SequenceExample()  # Without feature lists, it has the encoding of an Example.
        for position, found in enumerate(self._fields):
            if self.style.gaps and found.optional and (self._count + position) % 6 == 5:
                continue
            length = self._length(position)
            if not found.in_sequence:
                self._fill(example.context.feature[found.name], found, length)
                continue
            steps = example.feature_lists.feature_list[found.name].feature
            for step in range(length):
                self._fill(steps.add(), found, self._length(position + step))
        return bytes(example.SerializeToString(deterministic=True))

    def _length(self, position: int) -> int:
        lengths = self.style.lengths
        return lengths[(self._count - 1 + (0 if self.style.aligned else 2 * position)) % len(lengths)]

    def _fill(self, feature: Any, found: Field, length: int) -> None:
        if found.shape is not None:
            size = int(np.prod(found.shape)) * (length if found.repeated else 1)
        elif found.dtype == tf.string:
            size = length
        else:
            size = 3 if found.is_dimension else self._size(found, length)
        if found.dtype == tf.string:
            feature.bytes_list.value.extend(
                [self._placed(found, self._string(found, length)) for _ in range(size)]
            )
        elif found.dtype != tf.int64:
            feature.float_list.value.extend(self._numbers(size, tf.float32).tolist())
        elif found.is_dimension:
            feature.int64_list.value.extend([6, 8, 3, 2, 2][:size] if size > 1 else [_dimension(found.name)])
        elif size == 1 and found.shape is not None and _LENGTH.search(found.name):
            feature.int64_list.value.append(self._length(0))
        else:
            feature.int64_list.value.extend(self._numbers(size, tf.int64).tolist())

    def _size(self, found: Field, length: int) -> int:
        target = [-1] if found.target is None else found.target
        size = found.size or abs(int(np.prod(target))) * (length if -1 in target else 1)
        self.written_sizes[size] = found
        return size

    def _numbers(self, size: int, dtype: Any) -> Any:
        state = np.random.RandomState(self._random.getrandbits(32))
        values: Any
        if dtype.is_floating:
            values = state.uniform(-2 if self.style.gaps else 0, 4 if self.style.largest > 1 else 1, size)
        elif dtype == tf.uint8:
            values = state.randint(0, 256, size)
        else:  # Half are small, so that `one_hot` and the like have something to show.
            values = state.randint(0, self.style.largest + 1, size)
            values = np.where(state.rand(size) < 0.5, values % 5, values)
        return values.astype(dtype.as_numpy_dtype)

    def _placed(self, found: Field, content: bytes) -> bytes:
        if not found.is_path:
            return content
        os.makedirs(_NAMED_FILES, exist_ok=True)
        self.named_files.append(f"{_NAMED_FILES}/{len(self.named_files)}.{found.content}")
        with open(self.named_files[-1], "wb") as file:
            file.write(content)
        return self.named_files[-1].encode()

    def _string(self, found: Field, length: int) -> bytes:
        if found.content in ("jpeg", "png"):
            return self._image(found)
        if found.content in ("raw", "tensor"):
            dtype = found.decoder.outputs[0].dtype
            values = self._numbers(self._size(found, length), dtype)
            if found.content == "raw":
                return bytes(values.tobytes())
            return bytes(tf.make_tensor_proto(values.reshape(found.target or -1)).SerializeToString())
        if found.content == "number":
            return str(self._numbers(1, found.decoder.outputs[0].dtype)[0]).encode()
        if found.content == "csv":
            return self._row(found.decoder)
        if found.content == "wav":
            return self._sound(length)
        return self._text(length if found.shape == [] and not found.in_sequence else 1)

    def _text(self, length: int) -> bytes:
        words = WORDS + _UNKNOWN_WORDS if self.style.gaps else WORDS
        return " ".join(self._random.choice(words) for _ in range(length)).encode()

    def _row(self, decoder: Any) -> bytes:
        cells = []
        for column, default in zip(decoder.outputs, list(decoder.inputs)[1:]):
            if self.style.gaps and default.shape.num_elements() and self._random.random() < 0.15:
                cells.append("")
            elif column.dtype == tf.string:
                cells.append(self._random.choice(WORDS))
            else:
                cells.append(str(self._numbers(1, column.dtype)[0]))
        return bytes(decoder.get_attr("field_delim").join(cell.encode() for cell in cells))

    def _image(self, found: Field) -> bytes:
        sides = self.style.image_sides  # The images of one record, such as a photo and its mask, are alike.
        shape = [sides[self._count % len(sides)], sides[self._count // 2 % len(sides)], 3]
        named = {_dimension(other.name) for other in self._fields if other.is_dimension}
        if {6, 8} <= named:
            shape[:2] = [6, 8]
        for axis, size in enumerate((found.target or [])[:3] if len(found.target or []) > 1 else []):
            shape[axis] = size if size > 0 else shape[axis]
        if found.size:
            shape = [1, found.size // 3, 3] if found.size % 3 == 0 else [1, found.size, 1]
        self.written_sizes[int(np.prod(shape))] = found
        # Coarse blocks keep a large image small on disk, and still show a shift or a flip.
        block = max(1, max(shape[:2]) // 40)
        coarse = [-(-shape[0] // block), -(-shape[1] // block), shape[2]]
        pixels = self._numbers(int(np.prod(coarse)), tf.uint8).reshape(coarse)
        pixels = pixels.repeat(block, 0).repeat(block, 1)[: shape[0], : shape[1]]
        encode = tf.image.encode_jpeg if found.content == "jpeg" else tf.image.encode_png
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            return bytes(session.run(encode(pixels)))

    def _sound(self, length: int) -> bytes:
        buffer = io.BytesIO()
        with wave.open(buffer, "wb") as sound:
            sound.setparams((1, 2, 16000, 0, "NONE", ""))
            sound.writeframes(self._numbers(800 * (length + 1), tf.uint8).tobytes())
        return buffer.getvalue()


def _dimension(name: str) -> int:
    word = name.lower().rpartition("/")[2]
    return 3 if _CHANNELS.search(word) else 8 if re.search(r"width|col|^w$", word) else 6
