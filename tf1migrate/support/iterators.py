"""Iterators that model code reads, and that outlast its traces."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import passes

__all__ = ["Iterator", "from_string_handle", "from_structure", "initializable", "one_shot"]


class Iterator:
    holds_results = True  # so that its initializer becomes a step
    initializer: tf.Operation

    def __init__(self, element_spec: Any) -> None:
        def empty() -> Any:
            # Not a generator: TensorFlow would make glibc map each large tensor of the process anew.
            nothing = tf.data.Dataset.range(0)
            return iter(nothing.map(lambda _: tf.experimental.Optional.empty(element_spec).get_value()))

        self.element_spec = element_spec
        self._iterator = passes.current().held(empty)

    def get_next(self, name: str | None = None) -> Any:
        # Through a new handle, since TensorFlow raises once one has been read 32 times in all traces.
        iterator = tf.nest.map_structure(lambda part: part, self._iterator, expand_composites=True)
        return _without_gradient(iterator.get_next())

    def string_handle(self, name: str | None = None) -> tf.Tensor:
        """What `from_string_handle` knows it by."""
        return tf.raw_ops.IteratorToStringHandle(resource_handle=self._resource)

    @property
    def _resource(self) -> tf.Tensor:
        [handle] = tf.nest.flatten(self._iterator, expand_composites=True)
        return handle

    def get_next_as_optional(self) -> tf.experimental.Optional:
        return self._iterator.get_next_as_optional()

    def make_initializer(self, dataset: tf.data.Dataset, name: str | None = None) -> tf.Operation:
        return passes.current().action(self._start(dataset))

    def _start(self, dataset: tf.data.Dataset) -> tf.Operation:
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False  # a generator would run ahead of the steps
        dataset = dataset.with_options(options)
        return tf.raw_ops.MakeIterator(
            dataset=tf.data.experimental.to_variant(dataset), iterator=self._resource
        )


class _Inner(Iterator):
    """One in a branch or in a loop's body. Its dataset may exist only there, so the first read starts it."""

    def __init__(self, dataset: tf.data.Dataset) -> None:
        super().__init__(dataset.element_spec)
        with passes.current().outside_control_flow(), tf.control_dependencies(None):
            ticket = one_shot(tf.data.Dataset.range(1))
        is_first = ticket.get_next_as_optional().has_value()
        self._started = tf.cond(is_first, lambda: self._start(dataset), tf.no_op)

    def get_next(self, name: str | None = None) -> Any:
        with tf.control_dependencies([self._started]):
            return super().get_next()

    def get_next_as_optional(self) -> tf.experimental.Optional:
        with tf.control_dependencies([self._started]):
            return super().get_next_as_optional()


def one_shot(dataset: tf.data.Dataset) -> Iterator:
    current = passes.current()
    if tf.no_op().graph is not current.root:
        return _Inner(dataset)
    iterator = Iterator(dataset.element_spec)
    current.at_start.append(iterator._start(dataset))
    return iterator


def initializable(dataset: tf.data.Dataset) -> Iterator:
    iterator = Iterator(dataset.element_spec)
    iterator.initializer = iterator.make_initializer(dataset)
    return iterator


def from_structure(output_types: Any, output_shapes: Any = None) -> Iterator:
    """Of dense tensors. It reads whichever dataset was last given to it."""
    return Iterator(_spec(output_types, output_shapes))


def from_string_handle(string_handle: Any, output_types: Any, output_shapes: Any = None) -> _Chosen:
    """Of dense tensors. In each step it reads the iterator that the handle names."""
    return _Chosen(string_handle, _spec(output_types, output_shapes))


class _Chosen:
    def __init__(self, string_handle: Any, element_spec: Any) -> None:
        self.element_spec, specs = element_spec, tf.nest.flatten(element_spec)
        self._layout = {"output_types": [s.dtype for s in specs], "output_shapes": [s.shape for s in specs]}
        self._resource = tf.raw_ops.IteratorFromStringHandleV2(string_handle=string_handle, **self._layout)

    def get_next(self, name: str | None = None) -> Any:
        leaves = tf.raw_ops.IteratorGetNext(iterator=self._resource, **self._layout)
        return _without_gradient(tf.nest.pack_sequence_as(self.element_spec, leaves))


def _without_gradient(element: Any) -> Any:
    """The gradient of a branch or of a loop would go on to the iterator, which has none."""
    if tf.no_op().graph is passes.current().root:
        return element
    return tf.nest.map_structure(tf.stop_gradient, element, expand_composites=True)


def _spec(dtype: Any, shape: Any) -> Any:
    if isinstance(dtype, dict):
        return {key: _spec(dtype[key], shape and shape[key]) for key in dtype}
    if isinstance(dtype, tuple):
        return tuple.__new__(type(dtype), map(_spec, dtype, shape or [None] * len(dtype)))
    return tf.TensorSpec(shape, dtype)
