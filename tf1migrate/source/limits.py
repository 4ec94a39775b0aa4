"""The largest input that is read. Each limit is several times what real projects hold."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

MAX_SOURCE_BYTES = 1_000_000  # of a file, or of a notebook's code
MAX_NOTEBOOK_BYTES = 100_000_000
MAX_DEPTH = 500  # each `elif`, and each link in a chain of operators or calls, is a level
_FRAMES_PER_LEVEL = 12


@contextmanager
def room_to_recurse() -> Iterator[None]:
    """For rules that go down to the nesting limit."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, MAX_DEPTH * _FRAMES_PER_LEVEL))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def deepest_line(nodes: Sequence[Any]) -> int | None:
    """A line that is nested past the limit, if there is one. `nodes` are a linked tree, parents first."""
    depths = {None: -1}
    for node in nodes:
        depths[node] = depths[node.parent] + 1
        if depths[node] > MAX_DEPTH and hasattr(node, "lineno"):
            return int(node.lineno)
    return None
