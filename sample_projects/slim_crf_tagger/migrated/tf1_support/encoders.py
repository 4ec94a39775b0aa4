# Written by tf1migrate. Once edited, this file is never overwritten. Digest: aea176961402
"""Embeddings of id sequences, as in `tf.contrib.layers`."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

__all__ = ["bow_encoder", "embed_sequence", "embedding_lookup_unique"]


def embed_sequence(
    ids: tf.Tensor,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    unique: bool = False,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    if shape is None and not reuse:
        raise ValueError("new embeddings need vocab_size and embed_dim")
    with tf.compat.v1.variable_scope(scope, "EmbedSequence", [ids], reuse=reuse):
        look_up = embedding_lookup_unique if unique else tf.compat.v1.nn.embedding_lookup
        return look_up(_embeddings(shape, initializer, regularizer, trainable), ids)


def bow_encoder(
    ids: tf.Tensor,
    vocab_size: int,
    embed_dim: int,
    sparse_lookup: bool = True,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    """The mean embedding of each row. A sparse look-up takes id 0 for padding."""
    with tf.compat.v1.variable_scope(scope, "bow_encoder", [ids], reuse=reuse):
        table = _embeddings([vocab_size, embed_dim], initializer, regularizer, trainable)
        if not sparse_lookup:
            return tf.reduce_mean(tf.compat.v1.nn.embedding_lookup(table, ids), 1)
        words = ids if isinstance(ids, tf.SparseTensor) else tf.sparse.from_dense(ids)
        return tf.nn.safe_embedding_lookup_sparse(table, words, default_id=0)


def embedding_lookup_unique(
    params: Any, ids: tf.Tensor, partition_strategy: str = "mod", name: str | None = None
) -> tf.Tensor:
    """Reads each distinct row once."""
    with tf.name_scope(name or "EmbeddingLookupUnique"):
        ids = tf.convert_to_tensor(ids)
        distinct, places = tf.unique(tf.reshape(ids, [-1]))
        rows = tf.compat.v1.nn.embedding_lookup(params, distinct, partition_strategy)
        return tf.gather(rows, tf.ensure_shape(tf.reshape(places, tf.shape(ids)), ids.shape))


def _embeddings(shape: Any, initializer: Any, regularizer: Any, trainable: bool) -> Any:
    keys = tf.compat.v1.GraphKeys
    collections = [keys.GLOBAL_VARIABLES, keys.MODEL_VARIABLES]
    return tf.compat.v1.get_variable(
        "embeddings", shape, tf.float32, initializer, regularizer, trainable, collections
    )
