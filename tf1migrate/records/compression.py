"""Inflate GZIP and ZLIB streams piece by piece, keeping all that precedes any damage."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

WINDOW_BITS = {"GZIP": 16 + zlib.MAX_WBITS, "ZLIB": zlib.MAX_WBITS}
_PIECE_BYTES = 1 << 18


def compression_of(start: bytes) -> str:
    """The compression that a stream's first bytes announce: "GZIP", "ZLIB" or ""."""
    if start.startswith(b"\x1f\x8b"):
        return "GZIP"
    if len(start) >= 2 and start[0] & 0x8F == 8 and int.from_bytes(start[:2], "big") % 31 == 0:
        return "ZLIB"
    return ""


def inflate(chunks: Iterable[bytes], compression: str) -> Iterator[bytes]:
    """Yield pieces of bounded size; raise EOFError or zlib.error after the last sound byte."""
    inflater = zlib.decompressobj(WINDOW_BITS[compression])
    for chunk in chunks:
        while chunk:
            if inflater.eof:  # Files joined with `cat` hold several streams.
                inflater = zlib.decompressobj(WINDOW_BITS[compression])
            before = inflater.copy()
            try:
                yield inflater.decompress(chunk, _PIECE_BYTES)
            except zlib.error:
                # zlib drops the output of a failed call, and with it the place of the damage.
                with suppress(zlib.error):
                    for position in range(len(chunk)):
                        yield before.decompress(chunk[position : position + 1])
                raise
            chunk = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
    if not inflater.eof:
        yield inflater.flush()
    if not inflater.eof:
        raise EOFError
