"""The static tables of `tf.lookup`. Each is filled as it is made, outside the trace that makes it."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .lookup import _File, _known, _Tensors

__all__ = ["KeyValueTensorInitializer", "StaticHashTable", "StaticVocabularyTable", "TextFileInitializer"]


def KeyValueTensorInitializer(
    keys: Any, values: Any, key_dtype: tf.DType = None, value_dtype: tf.DType = None, name: str | None = None
) -> Any:
    key_dtype, value_dtype = key_dtype or _dtype(keys), value_dtype or _dtype(values)
    with tf.init_scope():
        return _Tensors(_known(keys), _known(values), key_dtype, value_dtype, name)


def TextFileInitializer(
    filename: Any,
    key_dtype: tf.DType,
    key_index: int,
    value_dtype: tf.DType,
    value_index: int,
    vocab_size: int | None = None,
    delimiter: str = "\t",
    name: str | None = None,
) -> Any:
    return _File(filename, key_dtype, key_index, value_dtype, value_index, vocab_size, delimiter, name)


def StaticHashTable(initializer: Any, default_value: Any, name: str | None = None) -> Any:
    with tf.init_scope():
        table = tf.lookup.StaticHashTable(initializer, _known(default_value), name)
    return _with_initializer(table, initializer)


def StaticVocabularyTable(
    initializer: Any, num_oov_buckets: int, lookup_key_dtype: tf.DType = None, name: str | None = None
) -> Any:
    with tf.init_scope():
        table = tf.lookup.StaticVocabularyTable(initializer, num_oov_buckets, lookup_key_dtype, name)
    return _with_initializer(table, initializer)


def _with_initializer(table: Any, source: Any) -> Any:
    table.initializer = table.init = getattr(source, "op", None) or tf.no_op()
    return table


def _dtype(value: Any) -> tf.DType | None:
    return value.dtype if tf.is_tensor(value) else None
