"""Operations whose TF2 form depends on a dtype, a rank or a length that shows only when they run."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = [
    "batch_gather",
    "cond",
    "constant",
    "constant_initializer",
    "div",
    "sparse_merge",
    "string_split",
    "truncatediv",
    "while_loop",
]


def constant(value: Any, dtype: Any = None, shape: Any = None, name: str = "Const") -> tf.Tensor:
    """If there are too few values for the shape, the last is repeated. With none, it holds zeros."""
    given = np.asarray(value)
    missing = 0 if shape is None else int(np.prod(shape)) - given.size
    if missing <= 0:
        return tf.constant(value, dtype, shape, name)
    dtype = tf.as_dtype(dtype or tf.constant(value).dtype)
    flat = given.ravel() if given.size else np.zeros(1, str if dtype == tf.string else dtype.as_numpy_dtype)
    return tf.constant(np.pad(flat, (0, int(np.prod(shape)) - flat.size), "edge"), dtype, shape, name)


class constant_initializer(tf.constant_initializer):
    """If there are too few values for a variable, the last is repeated."""

    def __call__(self, shape: Any, dtype: Any = None) -> tf.Tensor:
        return constant(self.value, dtype or tf.float32, list(shape))


def div(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Division as in Python 2: that of integers rounds down."""
    x = tf.convert_to_tensor(x)
    divide = tf.math.floordiv if x.dtype.is_integer else tf.realdiv
    return divide(x, tf.convert_to_tensor(y, x.dtype), name=name)


def truncatediv(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Division as in C: only that of integers is truncated."""
    x = tf.convert_to_tensor(x)
    return (tf.truncatediv if x.dtype.is_integer else tf.realdiv)(x, y, name=name)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> tf.Tensor:
    """All axes of `indices` but the last are batch axes."""
    indices = tf.convert_to_tensor(indices)
    return tf.gather(params, indices, batch_dims=indices.shape.rank - 1, name=name)


def sparse_merge(
    sp_ids: Any, sp_values: Any, vocab_size: Any, name: str | None = None, already_sorted: bool = False
) -> tf.SparseTensor:
    """The ids take the place of the last index of the values. A list of them gives an axis each."""
    is_list = isinstance(sp_ids, (list, tuple)) and not hasattr(sp_ids, "indices")
    all_ids, sizes = (sp_ids, vocab_size) if is_list else ([sp_ids], [vocab_size])
    with tf.name_scope(name or "SparseMerge"):
        columns = [tf.cast(ids.values, tf.int64)[:, tf.newaxis] for ids in all_ids]
        indices = tf.concat([all_ids[0].indices[:, :-1], *columns], 1)
        shape = tf.concat([all_ids[0].dense_shape[:-1], [tf.cast(size, tf.int64) for size in sizes]], 0)
        merged = tf.SparseTensor(indices, sp_values.values, shape)
        return merged if already_sorted else tf.sparse.reorder(merged)


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> tf.SparseTensor | tf.RaggedTensor:
    """Cut at each character of the separator, or between all bytes if it is empty."""
    separator = next(given for given in (delimiter, sep, " ") if given is not None)
    parts = tf.raw_ops.StringSplit(input=source, delimiter=separator, skip_empty=skip_empty, name=name)
    if result_type == "RaggedTensor":
        return tf.RaggedTensor.from_value_rowids(parts.values, parts.indices[:, 0], parts.shape[0])
    return tf.SparseTensor(*parts)


def cond(
    pred: Any,
    true_fn: Callable[[], Any],
    false_fn: Callable[[], Any],
    strict: bool = False,
    name: str | None = None,
) -> Any:
    """Unless `strict`, a list of one result gives way to that result."""
    if strict:
        return tf.cond(pred, true_fn, false_fn, name)
    return tf.cond(pred, lambda: _unwrapped(true_fn()), lambda: _unwrapped(false_fn()), name)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """A loop over one variable gives that variable, not a list, unless `return_same_structure` is set."""
    is_bare = maximum_iterations is not None and len(loop_vars) == 1  # so it is for `body` too

    def step(values: Any, spare: tf.Tensor) -> Any:
        new = body(*values)
        new = [new] if is_bare or not isinstance(new, (list, tuple)) else new
        return _like(values, new), spare

    # The spare variable keeps tf.while_loop from treating a single one apart.
    result, _ = tf.while_loop(
        lambda values, spare: cond(*values),
        step,
        (loop_vars, tf.constant(0)),
        shape_invariants and (_like(loop_vars, shape_invariants), tf.TensorShape([])),
        parallel_iterations,
        swap_memory=swap_memory,
        maximum_iterations=maximum_iterations,
        name=name,
    )
    if not back_prop:
        result = tf.nest.map_structure(
            lambda v: tf.stop_gradient(v) if isinstance(v, tf.Tensor) else v, result
        )
    is_single = not return_same_structure and len(tf.nest.flatten(loop_vars, expand_composites=True)) == 1
    return result[0] if is_bare or is_single else result


def _like(model: Any, other: Any) -> Any:
    """TF1 let a list stand for a tuple, and the reverse."""
    return tf.nest.pack_sequence_as(model, tf.nest.flatten(other))


def _unwrapped(result: Any) -> Any:
    return result[0] if isinstance(result, (list, tuple)) and len(result) == 1 else result
