"""The threads of a `batch_join` that each do their own work on the examples of one reader."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import tensorflow as tf

__all__ = ["Turns", "joined"]


class Turns:
    """The share of a dataset that goes to one thread. Only `joined` can read it."""

    def __init__(self, source: tf.data.Dataset) -> None:
        self.source = source
        self.element_spec = source.element_spec
        self.steps: list[Callable[..., Any]] = []
        self.parallel_calls: int | None = None
        self._numbers = count()

    def map(self, function: Callable[..., Any], num_parallel_calls: int | None = None) -> Turns:
        """As in a dataset, the function is traced now, while its variables have this thread's values."""
        number = next(self._numbers)

        def prepare(*element: Any) -> Any:
            graph = tf.constant(0).graph
            if graph.seed is not None:  # or threads that run the same code would draw the same numbers
                graph.seed += number
            return _stacked(function(*element))

        step = tf.function(prepare).get_concrete_function(*_spread(self.element_spec))
        mapped = Turns(self.source)
        mapped._numbers = self._numbers
        mapped.element_spec = tf.nest.map_structure(tf.type_spec_from_value, step.structured_outputs)
        mapped.steps, mapped.parallel_calls = [*self.steps, step], num_parallel_calls
        return mapped

    def prepare(self, element: Any) -> Any:
        for step in self.steps:
            element = step(*_spread(element))
        return element


def joined(threads: Sequence[Any]) -> tf.data.Dataset:
    """The examples of all threads, which are datasets or turns, until the last runs dry."""
    groups: dict[int, list[Any]] = {}
    for number, thread in enumerate(threads):
        groups.setdefault(id(thread.source) if isinstance(thread, Turns) else number, []).append(thread)
    datasets = [_in_turn(group) if isinstance(group[0], Turns) else group[0] for group in groups.values()]
    if len(datasets) == 1:
        return datasets[0]
    return tf.data.Dataset.sample_from_datasets(datasets, [len(g) / len(threads) for g in groups.values()])


def _in_turn(threads: list[Turns]) -> tf.data.Dataset:
    def prepare(turn: tf.Tensor, element: Any) -> Any:
        return tf.switch_case(turn, [partial(thread.prepare, element) for thread in threads])

    turns = tf.data.Dataset.range(len(threads), output_type=tf.int32).repeat()
    return tf.data.Dataset.zip((turns, threads[0].source)).map(prepare, threads[0].parallel_calls)


def _spread(element: Any) -> tuple[Any, ...]:
    return element if type(element) is tuple else (element,)


def _stacked(element: Any) -> Any:
    """To a dataset, a list within an element is one tensor."""
    if type(element) is tuple:
        return tuple(map(_stacked, element))
    if isinstance(element, dict):
        return {name: _stacked(value) for name, value in element.items()}
    return tf.convert_to_tensor(element) if isinstance(element, list) else element
