"""For an Estimator's `input_fn` that reads its datasets itself, and goes on from their elements."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, Callable

import tensorflow as tf

__all__ = ["one_shot"]

_source: ContextVar[Callable[[_OneShot], Any]] = ContextVar("source")


class _OneShot:
    def __init__(self, dataset: tf.data.Dataset) -> None:
        self.element_spec = dataset.element_spec
        self.elements = iter(dataset) if tf.executing_eagerly() else iter(())

    def get_next(self, name: str | None = None) -> Any:
        return _source.get()(self)


def one_shot(dataset: tf.data.Dataset) -> _OneShot:
    return _OneShot(dataset)


class Batches:
    """One eager call shows what `input_fn` reads. Each step is then given those elements as its batch."""

    def __init__(self, input_fn: Callable[[], Any]) -> None:
        self._input_fn = input_fn
        self._reads: list[_OneShot] = []
        self._first: list[Any] = []
        result = self._called(self._read_first)
        self._dataset = result if isinstance(result, tf.data.Dataset) else None
        of_reads = tuple(read.element_spec for read in self._reads)
        self.element_spec = of_reads if self._dataset is None else self._dataset.element_spec

    def __iter__(self) -> Iterator[Any]:
        if self._dataset is not None:
            return iter(self._dataset)
        if len(self._first) < len(self._reads):
            return iter(())
        rest = zip(*(read.elements for read in self._reads)) if self._reads else itertools.repeat(())
        return itertools.chain([tuple(self._first)], rest)

    def features_and_labels(self, batch: Any) -> Any:
        """Call this in the step's trace."""
        if self._dataset is not None:
            return batch
        elements = iter(batch)
        return self._called(lambda _: next(elements))

    def _read_first(self, iterator: _OneShot) -> Any:
        self._reads.append(iterator)
        for element in iterator.elements:
            self._first.append(element)
            return element
        return empty(iterator.element_spec)

    def _called(self, source: Callable[[_OneShot], Any]) -> Any:
        token = _source.set(source)
        try:
            return self._input_fn()
        finally:
            _source.reset(token)


def empty(element_spec: Any) -> Any:
    return tf.nest.map_structure(
        lambda spec: tf.zeros([n or 0 for n in spec.shape], spec.dtype), element_spec
    )
