"""Forms that need `tf1_support`. A conversion starts again with one when its plain form proves too narrow."""

from __future__ import annotations

from enum import Flag, auto


class Fallback(Flag):
    NONE = 0
    READER_OBJECTS = auto()  # readers stay objects, which make datasets
    SHARING = auto()  # datasets take from an iterator or a queue that is outside them


class Needs(Exception):
    def __init__(self, fallback: Fallback) -> None:
        super().__init__(fallback)
        self.fallback = fallback
