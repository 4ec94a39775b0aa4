"""Those feature columns of `tf.contrib.layers` that have the names and values of a core column."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

__all__ = [
    "bucketized_column",
    "create_feature_spec_for_parsing",
    "real_valued_column",
    "sparse_column_with_hash_bucket",
    "sparse_column_with_keys",
    "weighted_sparse_column",
]

_core = tf.compat.v1.feature_column


def real_valued_column(
    column_name: str,
    dimension: int = 1,
    default_value: Any = None,
    dtype: tf.DType = tf.float32,
    normalizer: Callable[[tf.Tensor], tf.Tensor] | None = None,
) -> Any:
    if default_value is not None:
        default_value = np.broadcast_to(default_value, dimension).astype(dtype.as_numpy_dtype).tolist()
    return _core.numeric_column(column_name, (dimension,), default_value, dtype, normalizer)


def bucketized_column(source_column: Any, boundaries: Sequence[float]) -> Any:
    return _core.bucketized_column(source_column, list(dict.fromkeys(boundaries)))


def sparse_column_with_hash_bucket(
    column_name: str, hash_bucket_size: int, *, dtype: tf.DType = tf.string
) -> Any:
    return _core.categorical_column_with_hash_bucket(column_name, int(hash_bucket_size), dtype)


def sparse_column_with_keys(
    column_name: str, keys: Sequence[Any], default_value: int = -1, *, dtype: tf.DType = tf.string
) -> Any:
    return _core.categorical_column_with_vocabulary_list(column_name, keys, dtype, default_value)


def weighted_sparse_column(
    sparse_id_column: Any, weight_column_name: str, dtype: tf.DType = tf.float32
) -> Any:
    return _core.weighted_categorical_column(sparse_id_column, weight_column_name, dtype)


def create_feature_spec_for_parsing(feature_columns: Any) -> Any:
    is_named = isinstance(feature_columns, dict)
    return _core.make_parse_example_spec(feature_columns.values() if is_named else feature_columns)
