"""The TFRecord container. A record is: length (8 bytes), its checksum (4), data, its checksum (4)."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from google_crc32c import value as crc32c

from tf1migrate.records.compression import WINDOW_BITS, compression_of, inflate

HEADER_BYTES = 12
MAX_RECORD_BYTES = 256 << 20  # Reading one takes about three times its size.
_FOOTER_BYTES = 4
_READ_BYTES = 1 << 16
_BLOCK_BYTES = 1 << 21


class RecordError(Exception):
    """A file that cannot be read to its end. The offset counts uncompressed bytes."""

    def __init__(self, kind: str, reason: str, index: int, offset: int) -> None:
        super().__init__(kind, reason, index, offset)
        self.kind = kind  # "not-tfrecord", "truncated", "corrupt", "not-example" or "too-large"
        self.reason = reason
        self.index = index
        self.offset = offset

    def __str__(self) -> str:
        return f"record {self.index} at byte offset {self.offset}: {self.reason}"


@dataclass(frozen=True)
class Block:
    """Consecutive sound records: record `index + i` is `data[starts[i]:ends[i]]`."""

    data: bytes
    starts: list[int]
    ends: list[int]
    index: int
    offset: int

    def first(self, count: int) -> Block:
        return Block(self.data, self.starts[:count], self.ends[:count], self.index, self.offset)

    def error(self, kind: str, reason: str, position: int) -> RecordError:
        """An error at one of this block's records, or at the one that follows them."""
        start = self.ends[position - 1] + _FOOTER_BYTES if position else 0
        return RecordError(kind, reason, self.index + position, self.offset + start)


class RecordReader:
    """Reads a plain, GZIP or ZLIB stream once, checking every checksum, in bounded memory."""

    def __init__(self, stream: BinaryIO, on_read: Callable[[int], None] = lambda size: None) -> None:
        def read() -> bytes:
            chunk = stream.read(_READ_BYTES)
            on_read(len(chunk))
            return chunk

        start = read()
        # A plain record's length can look like a compression header, so its checksum decides.
        self.compression = "" if _length(start[:HEADER_BYTES]) >= 0 else compression_of(start)
        chunks = chain([start], iter(read, b""))
        self._chunks = inflate(chunks, self.compression) if self.compression else chunks

    def blocks(self) -> Iterator[Block]:
        """Yield every record before the first damage, then raise RecordError for it."""
        rest, index, offset = b"", 0, 0
        while True:
            wanted = max(_BLOCK_BYTES, HEADER_BYTES + _length(rest[:HEADER_BYTES]) + _FOOTER_BYTES)
            data, stream_fault = self._extend(rest, wanted)
            block = Block(data, [], [], index, offset)
            used, fault = _frame(block)
            if block.starts:
                yield block
            rest, index, offset = data[used:], index + len(block.starts), offset + used
            fault = fault or stream_fault
            if not fault and len(data) >= wanted:
                continue
            if not fault and not rest:
                return
            if index == 0 and _length(rest[:HEADER_BYTES]) < 0 and (rest or self.compression != "GZIP"):
                fault = "not-tfrecord", "not a TFRecord file: it does not begin with a valid record header"
            fault = fault or ("truncated", f"truncated: the file ends {len(rest)} bytes into the record")
            raise RecordError(*fault, index, offset)

    def _extend(self, start: bytes, wanted: int) -> tuple[bytes, tuple[str, str] | None]:
        pieces, size, fault = [start], len(start), None
        try:
            for piece in self._chunks:
                pieces.append(piece)
                size += len(piece)
                if size >= wanted:
                    break
        except EOFError:
            fault = "truncated", f"truncated: the {self.compression} stream ends early"
        except zlib.error as error:
            fault = "corrupt", f"corrupt {self.compression} stream ({error})"
        return b"".join(pieces), fault


def read_records(path: Path) -> Iterator[bytes]:
    """The data of each record of a file, whatever its compression. Raises RecordError."""
    with path.open("rb") as stream:
        for block in RecordReader(stream).blocks():
            for start, end in zip(block.starts, block.ends, strict=True):
                yield block.data[start:end]


def write_records(path: Path, records: Iterable[bytes], compression: str = "") -> None:
    """Write a TFRecord file; `compression` is "", "GZIP" or "ZLIB"."""
    with path.open("wb") as stream:
        if not compression:
            stream.writelines(map(_framed, records))
            return
        deflater = zlib.compressobj(wbits=WINDOW_BITS[compression])
        stream.writelines(deflater.compress(_framed(record)) for record in records)
        stream.write(deflater.flush())


def _frame(block: Block) -> tuple[int, tuple[str, str] | None]:
    """Note the whole, sound records of the block's data; return the bytes used and any fault."""
    data, position = block.data, 0
    checksum_at = partial(struct.Struct("<I").unpack_from, data)
    while (start := position + HEADER_BYTES) <= len(data):
        length = _length(data[position:start])
        if length < 0:
            return position, ("corrupt", "corrupt: the checksum of the record's length does not match")
        if length > MAX_RECORD_BYTES:
            return position, ("too-large", f"the record claims {length:,} bytes, over the limit of 256 MiB")
        end = start + length
        if end + _FOOTER_BYTES > len(data):
            break
        if _checksum(data[start:end]) != checksum_at(end)[0]:
            return position, ("corrupt", "corrupt: the checksum of the record's data does not match")
        block.starts.append(start)
        block.ends.append(end)
        position = end + _FOOTER_BYTES
    return position, None


@lru_cache(maxsize=8192)
def _length(header: bytes) -> int:
    """The length that a header declares, or -1 if it is incomplete or its checksum fails."""
    if header[8:] != struct.pack("<I", _checksum(header[:8])):
        return -1
    return int.from_bytes(header[:8], "little")


def _checksum(data: bytes) -> int:
    crc: int = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _framed(record: bytes) -> bytes:
    length = struct.pack("<Q", len(record))
    return length + struct.pack("<I", _checksum(length)) + record + struct.pack("<I", _checksum(record))
