"""Run the cycle collector only where it finds something.

Left to itself it goes over every syntax tree again and again, for a fifth of a run's time. Trees are
freed without it, by cutting their links to parents. Only traces are left in cycles.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_MANY_STEPS = 40_000  # their records take about 15 MB
_MANY_BLOCKS = 1_600_000  # about 150 MB. Below that, to free a trace costs far more than fresh memory does


class _Litter:
    steps = 0  # traced since the last full sweep
    recent_steps = 0  # since any sweep
    settled_blocks = sys.getallocatedblocks()  # after the last full collection


@contextmanager
def collected_by_hand() -> Iterator[None]:
    if sys.getallocatedblocks() > _Litter.settled_blocks + _MANY_BLOCKS // 2:
        gc.collect()  # what earlier runs in this process have left
        _Litter.settled_blocks = sys.getallocatedblocks()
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


@contextmanager
def littering(steps: Callable[[], int]) -> Iterator[None]:
    """Around a trace, which is garbage once its rule is done with it. `steps` tells how far it has come."""
    if not _Litter.steps:
        spare_all()  # none of it is garbage
    start = steps()
    try:
        yield
    finally:
        _Litter.steps += steps() - start
        _Litter.recent_steps += steps() - start


def sweep_recent() -> None:
    """Between two pieces of work: free the latest traces, if they are many."""
    if _Litter.recent_steps > _MANY_STEPS and sys.getallocatedblocks() > _MANY_BLOCKS:
        _Litter.recent_steps = 0
        gc.collect(0)


def sweep() -> None:
    """Between two stages: free all traces, unless they are too few to be worth it."""
    if _Litter.steps > _MANY_STEPS // 4 and sys.getallocatedblocks() > _MANY_BLOCKS:
        gc.collect(1)
    _Litter.steps = _Litter.recent_steps = 0
