"""Python's cycle collector, set for work that holds many syntax trees."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """Or the collector goes over every tree again and again, and time grows faster than the input."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000, 500, 500)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
