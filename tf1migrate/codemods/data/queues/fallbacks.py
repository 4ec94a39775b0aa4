"""More general forms. A conversion starts again with one when its plain form proves too narrow."""

from __future__ import annotations

from enum import Flag, auto


class Fallback(Flag):
    NONE = 0
    READER_OBJECTS = auto()  # readers stay objects, which make datasets
    INITIALIZERS = auto()  # a dataset captures something, such as a shared iterator or a queue
    PACKING = auto()  # helpers return their examples packed, with whatever else they return
    SINGLES = auto()  # single examples are evaluated beside their batches, so all share an iterator


class NeedsFallback(Exception):
    def __init__(self, fallback: Fallback) -> None:
        super().__init__(fallback)
        self.fallback = fallback
