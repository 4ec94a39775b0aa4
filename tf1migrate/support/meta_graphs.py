"""For importing a `.meta` file or a SavedModel that TF1 wrote."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf import control_flow_pb2
from tensorflow.python.saved_model import loader_impl

__all__ = ["load", "read"]

_CONTEXTS = {
    "cond_context": control_flow_pb2.CondContextDef,
    "while_context": control_flow_pb2.WhileContextDef,
}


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
    _drop_shapes(meta_graph)
    _drop_lost_contexts(meta_graph)
    return meta_graph


def load(sess: Any, tags: Any, export_dir: Any, import_scope: str | None = None, **saver_kwargs: Any) -> Any:
    """`tf.saved_model.loader.load`, without those shapes."""
    loader = loader_impl.SavedModelLoader(export_dir)
    for meta_graph in loader.saved_model.meta_graphs:
        _drop_shapes(meta_graph)
    return loader.load(sess, tags, import_scope, **saver_kwargs)


def _drop_shapes(meta_graph: Any) -> None:
    for node in meta_graph.graph_def.node:
        if node.op.startswith("FusedBatchNormGrad") and "_output_shapes" in node.attr:
            del node.attr["_output_shapes"]


def _drop_lost_contexts(meta_graph: Any) -> None:
    """An import renames the operations that clash with the graph's, but not in its control flow contexts.

    On TF1 those then found the graph's own twins. Where TF2 builds a twin otherwise, they find nothing.
    """
    present = {operation.name for operation in tf.compat.v1.get_default_graph().get_operations()}
    lost = {str(scope) for name in present for scope in PurePosixPath(name).parents} - present
    for key in _CONTEXTS.keys() & set(meta_graph.collection_def):
        saved = meta_graph.collection_def[key].bytes_list.value
        saved[:] = [each for each in saved if lost.isdisjoint(_operations(_CONTEXTS[key].FromString(each)))]


def _operations(context: Any) -> Iterator[str]:
    yield from (value.partition(":")[0] for value in context.values_def.values)
    for nested in context.nested_contexts:
        yield from _operations(getattr(nested, nested.WhichOneof("ctxt")))
