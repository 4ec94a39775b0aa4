"""Run the cycle collector only where it finds something.

Left to itself it goes over every syntax tree again and again, for a fifth of a run's time. Trees are
freed without it, by cutting their links to parents. Only traces are left in cycles.
"""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY_OBJECTS = 150_000  # about 20 MB


@contextmanager
def collected_by_hand() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        spare_all()
        if was_enabled:
            gc.enable()


def spare_all() -> None:
    """Leave all that exists now out of later sweeps. This takes no time."""
    gc.freeze()
    gc.unfreeze()  # into the oldest generation


def sweep_recent() -> None:
    """Free the dead among the objects made since the last sweep, if there are many."""
    if gc.get_count()[0] > _MANY_OBJECTS:
        gc.collect(0)


def sweep() -> None:
    """The same, for all that has not been spared."""
    young, sweeps_since, _ = gc.get_count()
    if young > _MANY_OBJECTS or sweeps_since:
        gc.collect(1)
