"""Room for rules that recurse down to the nesting limit."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TypeVar

from tf1migrate.source.limits import MAX_DEPTH

T = TypeVar("T")

_FRAMES_PER_LEVEL = 12
_LARGE_FRAME = 1 << 17  # words; Python rounds the block for it up to twice that


def with_deep_stack(work: Callable[[], T]) -> T:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, MAX_DEPTH * _FRAMES_PER_LEVEL))
    try:
        return work()
    finally:
        sys.setrecursionlimit(limit)


# From 3.11, Python maps and unmaps a block of memory each time that calls cross the end of the last one,
# which takes a twentieth of a run. The spare half of one large block holds all frames instead.
with_deep_stack.__code__ = with_deep_stack.__code__.replace(co_stacksize=_LARGE_FRAME)
