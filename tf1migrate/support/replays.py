"""Lets model code run again as it ran the first time: with the same draws, and without speaking twice."""

from __future__ import annotations

import contextlib
import gc
import io
import logging
import pickle
import random
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

__all__ = ["Draws", "silence"]


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Other threads still speak."""
    thread = threading.get_ident()

    def is_heard(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno > logging.WARNING

    loggers = (logging.root, *logging.root.manager.loggerDict.values())
    handlers = {handler for logger in loggers for handler in getattr(logger, "handlers", ())}
    with contextlib.ExitStack() as stack:
        for handler in filter(None, {*handlers, logging.lastResort}):
            handler.addFilter(is_heard)
            stack.callback(handler.removeFilter, is_heard)
        stack.enter_context(contextlib.redirect_stdout(_Muted(sys.stdout, thread)))
        stack.enter_context(contextlib.redirect_stderr(_Muted(sys.stderr, thread)))
        yield


class _Muted(io.StringIO):
    def __init__(self, stream: Any, thread: int) -> None:
        super().__init__()
        self._stream, self._thread = stream, thread

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)


class Draws:
    """Where Python's and NumPy's generators stood before a block drew from them."""

    def __enter__(self) -> Draws:
        kinds = (random.Random, np.random.RandomState, np.random.Generator)
        found = (item for item in gc.get_objects() if type(item) in kinds)
        self._before = [(generator, _state(generator)) for generator in found]
        return self

    def __exit__(self, *_: object) -> None:
        self._before = [(g, old) for g, old in self._before if pickle.dumps(old) != pickle.dumps(_state(g))]
        self._after = [(generator, _state(generator)) for generator, _ in self._before]

    def skip(self) -> None:
        """Leave the generators as the block did."""
        _set_states(self._after)

    @contextlib.contextmanager
    def again(self) -> Iterator[None]:
        now = [(generator, _state(generator)) for generator, _ in self._before]
        _set_states(self._before)
        try:
            yield
        finally:
            _set_states(now)


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _set_states(states: list[tuple[Any, Any]]) -> None:
    for generator, state in states:
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = state
        elif isinstance(generator, random.Random):
            generator.setstate(state)
        else:
            generator.set_state(state)
