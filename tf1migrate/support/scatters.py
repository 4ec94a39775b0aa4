"""Updates of some rows of a variable. Each runs only in the steps that depend on it."""

from __future__ import annotations

from functools import partial
from typing import Any

import tensorflow as tf

from . import store

__all__ = [
    "scatter_add",
    "scatter_mul",
    "scatter_nd_add",
    "scatter_nd_sub",
    "scatter_nd_update",
    "scatter_sub",
    "scatter_update",
]


def scatter_update(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_update, _rows(ref, indices, updates), name=name), ref.read_value)


def scatter_add(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_add, _rows(ref, indices, updates), name=name), ref.read_value)


def scatter_sub(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_sub, _rows(ref, indices, updates), name=name), ref.read_value)


def scatter_mul(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_mul, _rows(ref, indices, updates), name=name), ref.read_value)


def scatter_nd_update(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_nd_update, indices, updates, name=name), ref.read_value)


def scatter_nd_add(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_nd_add, indices, updates, name=name), ref.read_value)


def scatter_nd_sub(
    ref: tf.Variable, indices: Any, updates: Any, use_locking: bool = False, name: str | None = None
) -> Any:
    return store.effect(partial(ref.scatter_nd_sub, indices, updates, name=name), ref.read_value)


def _rows(ref: tf.Variable, indices: Any, updates: Any) -> tf.IndexedSlices:
    return tf.IndexedSlices(tf.convert_to_tensor(updates, ref.dtype), tf.convert_to_tensor(indices))
