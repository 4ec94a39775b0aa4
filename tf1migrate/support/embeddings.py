"""`embed_sequence` of `tf.contrib.layers`, with its table in the store."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from . import variables
from .variables import GraphKeys

__all__ = ["embed_sequence"]


def embed_sequence(
    ids: tf.Tensor,
    vocab_size: int | None = None,
    embed_dim: int | None = None,
    *,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    scope: Any = None,
    reuse: Any = None,
) -> tf.Tensor:
    shape = [vocab_size, embed_dim] if vocab_size and embed_dim else None
    keys = [GraphKeys.GLOBAL_VARIABLES, GraphKeys.MODEL_VARIABLES]
    with variables.variable_scope(scope, "EmbedSequence", reuse=reuse):
        table = variables.get_variable(
            "embeddings", shape, tf.float32, initializer, regularizer, trainable, keys
        )
        return tf.nn.embedding_lookup(table, ids)
