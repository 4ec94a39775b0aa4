"""The tables of `tf.contrib.lookup`, which number words from 0 and put unknown ones after them."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = [
    "index_table_from_file",
    "index_table_from_tensor",
    "index_to_string",
    "index_to_string_table_from_file",
    "index_to_string_table_from_tensor",
    "string_to_index",
]

_LINE, _NUMBER = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER


def index_table_from_file(
    vocabulary_file: Any,
    num_oov_buckets: int = 0,
    vocab_size: int | None = None,
    default_value: int = -1,
    *,
    key_dtype: tf.DType = tf.string,
    name: str | None = None,
    key_column_index: int = _LINE,
    value_column_index: int = _NUMBER,
    delimiter: str = "\t",
) -> Any:
    keys = tf.int64 if key_dtype.is_integer else key_dtype
    source = _File(
        vocabulary_file, keys, key_column_index, tf.int64, value_column_index, vocab_size, delimiter
    )
    return _table(source, default_value, name, num_oov_buckets)


def index_table_from_tensor(
    mapping: Any,
    num_oov_buckets: int = 0,
    default_value: int = -1,
    *,
    dtype: tf.DType = tf.string,
    name: str | None = None,
) -> Any:
    with tf.init_scope():
        keys = _known(mapping)
        keys = tf.cast(keys, tf.int64) if dtype.is_integer else tf.convert_to_tensor(keys, dtype)
        source = _Tensors(keys, _ids(keys))
    return _table(source, default_value, name, num_oov_buckets)


def index_to_string_table_from_file(
    vocabulary_file: Any,
    vocab_size: int | None = None,
    default_value: str = "UNK",
    name: str | None = None,
    key_column_index: int = _NUMBER,
    value_column_index: int = _LINE,
    delimiter: str = "\t",
) -> Any:
    source = _File(
        vocabulary_file, tf.int64, key_column_index, tf.string, value_column_index, vocab_size, delimiter
    )
    return _table(source, default_value, name)


def index_to_string_table_from_tensor(
    mapping: Any, default_value: str = "UNK", name: str | None = None
) -> Any:
    with tf.init_scope():
        words = tf.convert_to_tensor(_known(mapping), tf.string)
        source = _Tensors(_ids(words), words)
    return _table(source, default_value, name)


def string_to_index(tensor: Any, mapping: Any, default_value: int = -1, name: str | None = None) -> tf.Tensor:
    return index_table_from_tensor(mapping, 0, default_value, name=name).lookup(tensor)


def index_to_string(
    tensor: Any, mapping: Any, default_value: str = "UNK", name: str | None = None
) -> tf.Tensor:
    return index_to_string_table_from_tensor(mapping, default_value, name).lookup(tensor)


def _ids(words: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.size(words, tf.int64))


def _table(source: _File | _Tensors, default: Any, name: str | None, buckets: int = 0) -> Any:
    with tf.init_scope():
        if buckets:
            table = tf.lookup.StaticVocabularyTable(source, buckets, name=name)
        else:
            table = tf.lookup.StaticHashTable(source, default, name)
    table.initializer = table.init = source.op or tf.no_op()  # a program may run it by itself
    return table


def _known(words: Any) -> Any:
    """A table is filled outside the trace that makes it."""
    return tf.get_static_value(words) if tf.is_symbolic_tensor(words) and tf.executing_eagerly() else words


class _File(tf.lookup.TextFileInitializer):
    def __init__(self, *settings: Any) -> None:
        with tf.init_scope():
            super().__init__(_known(settings[0]), *settings[1:])

    def initialize(self, table: Any) -> Any:
        table.resource_handle.table = table  # an export finds only the handle
        self.op = super().initialize(table)
        return self.op


class _Tensors(tf.lookup.KeyValueTensorInitializer):
    def initialize(self, table: Any) -> Any:
        table.resource_handle.table = table
        self.op = super().initialize(table)
        return self.op
