"""Any Python values as one element of a dataset.

A map function is traced once. Its tensors go through the dataset, and the lists, objects, names and numbers
around them stay in the element's type, from which the next function gets them back.
"""

from __future__ import annotations

import copy
from collections import namedtuple
from collections.abc import Callable
from typing import Any

import tensorflow as tf

__all__ = ["as_queued", "pack", "traced"]


def pack(*values: Any) -> Any:
    """For a map function to return. The result's `unpack()` gives the value, or the tuple of several."""
    whole, graph = values[0] if len(values) == 1 else values, tf.constant(0).graph
    own: dict[int, Any] = {}
    _replaced(whole, lambda tensor: own.setdefault(id(tensor), tensor) if _is_in(graph, tensor) else tensor)

    class Packed(namedtuple("Packed", "tensors")):
        as_traced = whole

        def unpack(self) -> Any:
            new = dict(zip(own, self.tensors))
            return _replaced(whole, lambda tensor: new.get(id(tensor), tensor))

    return Packed(tuple(own.values()))


def traced(dataset: Any) -> Any:
    """What was packed for a dataset. Its tensors have shapes and types, and no values."""
    return dataset.element_spec.as_traced


def as_queued(tensors: Any) -> Any:
    """Packed in the form in which a queue gave them back: a dict, a list, or the only item of a list."""
    if isinstance(tensors, dict):
        return pack({name: _tensor(value) for name, value in tensors.items()})
    listed = [_tensor(value) for value in (tensors if isinstance(tensors, (list, tuple)) else [tensors])]
    return pack(listed[0] if len(listed) == 1 else listed)


def _tensor(value: Any) -> Any:
    if isinstance(value, tf.SparseTensor):
        return value
    return tf.identity(tf.convert_to_tensor(value))  # so that one from outside the function is batched too


def _is_in(graph: tf.Graph, tensor: Any) -> bool:
    return getattr(tf.nest.flatten(tensor, expand_composites=True)[0], "graph", None) is graph


def _replaced(value: Any, replace: Callable[[Any], Any], in_object: bool = False) -> Any:
    """A copy of the parts in which a tensor changes. Objects within objects are not looked into."""
    if isinstance(value, (tf.Tensor, tf.SparseTensor, tf.RaggedTensor)):
        return replace(value)
    if isinstance(value, (list, tuple)):
        items = [_replaced(item, replace, in_object) for item in value]
        if all(new is old for new, old in zip(items, value)):
            return value
        return getattr(value, "_make", type(value))(items)
    is_dict = isinstance(value, dict)
    if not is_dict and (in_object or callable(value) or not hasattr(value, "__dict__")):
        return value
    entries = value if is_dict else vars(value)
    changed = {key: _replaced(old, replace, in_object or not is_dict) for key, old in entries.items()}
    if all(changed[key] is old for key, old in entries.items()):
        return value
    value = copy.copy(value)
    (value if is_dict else vars(value)).update(changed)
    return value
