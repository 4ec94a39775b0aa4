"""Queues that the program's own threads fill with arrays, and that the model reads as datasets."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = ["FIFOQueue", "PaddingFIFOQueue", "RandomShuffleQueue"]

_POLL_SECONDS = 0.2


class FIFOQueue:
    def __init__(
        self,
        capacity: int,
        dtypes: Any,
        shapes: Any = None,
        names: Sequence[str] | None = None,
        name: str | None = None,
    ) -> None:
        types = dtypes if isinstance(dtypes, (list, tuple)) else [dtypes]
        if shapes is None:
            shapes = [None] * len(types)
        elif isinstance(shapes, tf.TensorShape) or all(size is None or np.isscalar(size) for size in shapes):
            shapes = [shapes]
        self._specs = [tf.TensorSpec(shape, dtype) for shape, dtype in zip(shapes, types)]
        self._names = [names] if isinstance(names, str) else names
        self._capacity = capacity if capacity >= 0 else float("inf")
        self._items: deque[list[np.ndarray]] = deque()
        self._changed = threading.Condition()
        self._writing = threading.Lock()  # the rows of one `enqueue_many` stay together
        self._writers = 0
        self._is_closed = self._is_cancelled = False

    def enqueue(self, values: Sequence[Any]) -> None:
        """One value for each of the queue's types. Waits while the queue is full."""
        self._put([self._arrays(values)])

    def enqueue_many(self, values: Sequence[Any]) -> None:
        arrays = self._arrays(values)
        if len({len(array) for array in arrays}) > 1:
            raise tf.errors.InvalidArgumentError(None, None, "the values differ in their number of rows")
        self._put([[array[row, ...] for array in arrays] for row in range(len(arrays[0]))])

    def close(self, cancel_pending_enqueues: bool = False) -> None:
        """Its datasets end once it is empty."""
        with self._changed:
            self._is_closed = True
            self._is_cancelled |= cancel_pending_enqueues
            self._changed.notify_all()

    def dataset(self) -> tf.data.Dataset:
        """Each element goes to only one reader. Do not prefetch it: a waiting read cannot be cancelled."""
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        types = [tf.bool, *(spec.dtype for spec in self._specs)]
        # Not a generator: TensorFlow would make glibc map each large tensor of the process anew.
        endless = tf.data.Dataset.from_tensors(0).repeat()
        reads = endless.map(lambda _: tf.numpy_function(self._read, [], types))
        reads = reads.take_while(lambda is_found, *_: tf.reshape(is_found, []))
        return reads.map(lambda _, *parts: self._element(parts)).with_options(options)

    def batches(self, size: int, drop_remainder: bool = False) -> tf.data.Dataset:
        return self.dataset().batch(size, drop_remainder=drop_remainder)

    def _element(self, parts: Sequence[tf.Tensor]) -> Any:
        parts = [tf.ensure_shape(part, spec.shape) for part, spec in zip(parts, self._specs)]
        if self._names:
            return dict(zip(self._names, parts))
        return parts[0] if len(parts) == 1 else tuple(parts)

    def _arrays(self, values: Sequence[Any]) -> list[np.ndarray]:
        return [np.array(value, spec.dtype.as_numpy_dtype) for value, spec in zip(values, self._specs)]

    def _put(self, items: list[list[np.ndarray]]) -> None:
        for item in items:
            if not all(spec.shape.is_compatible_with(part.shape) for spec, part in zip(self._specs, item)):
                message = f"the queue takes {self._specs}, not the shapes {[part.shape for part in item]}"
                raise tf.errors.InvalidArgumentError(None, None, message)
        with self._changed:
            if self._is_closed:
                raise tf.errors.CancelledError(None, None, "the queue is closed")
            self._writers += 1
        try:
            with self._writing, self._changed:
                for item in items:
                    self._wait(lambda: self._is_cancelled or len(self._items) < self._capacity)
                    if self._is_cancelled:
                        raise tf.errors.CancelledError(None, None, "the queue is closed")
                    self._items.append(item)
                    self._changed.notify_all()
        finally:
            with self._changed:
                self._writers -= 1
                self._changed.notify_all()

    def _read(self) -> list[Any]:
        """Whether there was an element, and its parts."""
        with self._changed:
            self._wait(lambda: self._can_take() or self._is_closed and not self._writers)
            if not self._items:
                return [False, *self._arrays([[]] * len(self._specs))]
            item = self._take()
            self._changed.notify_all()
        return [True, *item]

    def _can_take(self) -> bool:
        return bool(self._items)

    def _take(self) -> list[np.ndarray]:
        return self._items.popleft()

    def _wait(self, is_ready: Callable[[], bool]) -> None:
        """A thread that still waits when the program ends is let go, as the end of its Session did."""
        while not self._changed.wait_for(is_ready, _POLL_SECONDS):
            if not threading.main_thread().is_alive() and not threading.current_thread().daemon:
                raise tf.errors.CancelledError(None, None, "the program has ended")


class PaddingFIFOQueue(FIFOQueue):
    def batches(self, size: int, drop_remainder: bool = False) -> tf.data.Dataset:
        return self.dataset().padded_batch(size, drop_remainder=drop_remainder)


class RandomShuffleQueue(FIFOQueue):
    def __init__(
        self,
        capacity: int,
        min_after_dequeue: int,
        dtypes: Any,
        shapes: Any = None,
        names: Sequence[str] | None = None,
        seed: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(capacity, dtypes, shapes, names)
        self._reserve = min_after_dequeue
        self._seed = seed
        self._random: np.random.Generator | None = None

    def dataset(self) -> tf.data.Dataset:
        """The order follows TensorFlow's seeds, as the queue's did."""
        seeds = tf.data.Dataset.random(self._seed).take(1)
        seeded = seeds.map(lambda seed: tf.numpy_function(self._start, [seed], tf.bool))
        elements = super().dataset()
        return seeded.flat_map(lambda _: elements).with_options(elements.options())

    def _start(self, seed: np.int64) -> bool:
        self._random = self._random or np.random.default_rng(seed)
        return True

    def _can_take(self) -> bool:
        return len(self._items) > (0 if self._is_closed else self._reserve)

    def _take(self) -> list[np.ndarray]:
        assert self._random
        place = self._random.integers(len(self._items))
        self._items[place], self._items[-1] = self._items[-1], self._items[place]
        return self._items.pop()
