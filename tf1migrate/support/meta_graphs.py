"""For importing a `.meta` file that TF1 wrote."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from google.protobuf.message import DecodeError

__all__ = ["read"]


def read(source: Any) -> Any:
    """The graph without the shapes that TF1 noted for batch normalization's gradient, which TF2 refuses."""
    meta_graph = tf.compat.v1.MetaGraphDef()
    if isinstance(source, tf.compat.v1.MetaGraphDef):
        meta_graph.CopyFrom(source)
    else:
        try:
            with tf.io.gfile.GFile(source, "rb") as file:
                meta_graph.ParseFromString(file.read())
        except (DecodeError, tf.errors.OpError):
            return source  # TensorFlow reads it as text, or raises its usual error
    for node in meta_graph.graph_def.node:
        if node.op.startswith("FusedBatchNormGrad") and "_output_shapes" in node.attr:
            del node.attr["_output_shapes"]
    return meta_graph
