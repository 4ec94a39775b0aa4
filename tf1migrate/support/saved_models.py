"""Writes a traced model with `tf.saved_model.save`, so that the readers of TF1's exports can read it too.

`tf.saved_model.load` gets a function for each signature. Servers and TF1's loader get the same tags, keys and
method names as before, and the model's tensors under their own names.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from . import graph_defs, signatures, store

__all__ = ["save", "write"]

_PROBE = "tf1_support_probe"


def save(
    folder: Any,
    graph: tf.Graph,
    variables: Mapping[str, tf.Variable],
    signature_defs: Mapping[str, Any],
    tags: Iterable[str] = (tf.saved_model.SERVING,),
) -> Any:
    """`graph` is that of the trace whose tensors the signatures name. Give the result to `write`."""
    folder, outside = os.fsdecode(folder), graph_defs.captures(graph)
    handles = {id(variable.handle) for variable in variables.values()}
    kept = {
        name: outer
        for name, outer in outside.items()
        if id(outer) in handles or hasattr(outer, "table") or outer.dtype not in (tf.resource, tf.variant)
    }
    functions = {key: _function(graph, signature) for key, signature in signature_defs.items()}
    functions[_PROBE] = _probe(list(kept.values()))
    tables = [outer.table for outer in kept.values() if hasattr(outer, "table")]
    root = tf.train.Checkpoint(variables=dict(variables), tables=tables)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, folder, functions, options)

    path = os.path.join(folder, tf.saved_model.SAVED_MODEL_FILENAME_PB)
    with tf.io.gfile.GFile(path, "rb") as file:
        saved = signatures.message("SavedModel").FromString(file.read())
    [meta_graph] = saved.meta_graphs
    meta_graph.meta_info_def.tags[:] = tags
    _suit_older_readers(meta_graph.graph_def)
    _add_named_tensors(meta_graph, graph, dict(zip(kept, _take_probe(meta_graph))), signature_defs)

    for stale in (path, *tf.io.gfile.glob(os.path.join(folder, "fingerprint.pb"))):
        tf.io.gfile.remove(stale)
    return saved


def write(folder: Any, saved: Any, as_text: bool) -> str:
    """The last file of an export."""
    path = os.path.join(os.fsdecode(folder), "saved_model.pbtxt" if as_text else "saved_model.pb")
    with tf.io.gfile.GFile(path, "wb") as file:
        file.write(str(saved) if as_text else saved.SerializeToString())
    return path


def _function(graph: tf.Graph, signature: Any) -> Any:
    """Only what the outputs need. An input that the signature leaves out is taken under its own name."""
    inputs, outputs = (
        {key: graph.get_tensor_by_name(name) for key, name in _tensor_names(infos)}
        for infos in (signature.inputs, signature.outputs)
    )
    given, outside = {tensor.name for tensor in inputs.values()}, graph_defs.captures(graph)
    fed = {tensor.op for tensor in inputs.values() if _is_all_given(tensor.op, given)}
    needed = store.ancestors(outputs, past=lambda operation: operation not in fed) - fed
    holes = {operation for operation in needed if operation.type == "Placeholder"}
    inputs |= {hole.name: hole.outputs[0] for hole in holes if hole.name not in outside}
    part = graph_defs.of(graph, needed - holes)
    gone = {f"^{operation.name}" for operation in fed | holes}
    for node in part.node:
        node.input[:] = [reference for reference in node.input if reference not in gone]

    def serve(**values: tf.Tensor) -> dict[str, tf.Tensor]:
        known = {f"{hole.name}:0": tf.identity(outside[hole.name]) for hole in holes if hole.name in outside}
        known |= {inputs[key].name: value for key, value in values.items()}
        used = {name if ":" in name else f"{name}:0" for node in part.node for name in node.input}
        wanted = sorted({tensor.name for tensor in outputs.values()} - known.keys())
        input_map = {name: known[name] for name in used & known.keys()}
        known.update(zip(wanted, tf.graph_util.import_graph_def(part, input_map, wanted)) if wanted else ())
        return {key: known[tensor.name] for key, tensor in outputs.items()}

    specs = {key: tf.TensorSpec(tensor.shape, tensor.dtype, key) for key, tensor in inputs.items()}
    return tf.function(serve, autograph=False).get_concrete_function(**specs)


def _is_all_given(operation: tf.Operation, given: set[str]) -> bool:
    return all(tensor.name in given or not tensor.consumers() for tensor in operation.outputs)


def _tensor_names(infos: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, info in infos.items():
        if info.name:
            yield key, info.name
        for field, name in info.coo_sparse.ListFields():
            yield f"{key}_{field.name.removesuffix('_tensor_name')}", name


def _suit_older_readers(graph_def: Any) -> None:
    """They refuse a name for debugging, and a hint that only saves memory while variables are written."""
    for node in graph_def.node:
        node.attr.pop("debug_name", None)
    for node in (node for function in graph_def.library.function for node in function.node_def):
        if node.op == "DisableCopyOnRead":
            node.op = "Identity"
            node.attr.pop("_output_shapes", None)
            node.attr["T"].type = tf.resource.as_datatype_enum


def _probe(tensors: list[tf.Tensor]) -> Any:
    """A signature that shows which node TensorFlow writes for each variable, table and constant."""

    def probe() -> tf.Tensor:
        for tensor in tensors:
            tf.raw_ops.Identity(input=tensor)
        return tf.constant(0)

    return tf.function(probe, autograph=False).get_concrete_function()


def _take_probe(meta_graph: Any) -> list[str]:
    [result] = meta_graph.signature_def[_PROBE].outputs.values()
    del meta_graph.signature_def[_PROBE]
    for saved in meta_graph.object_graph_def.nodes:
        for child in [child for child in saved.children if child.local_name == _PROBE]:
            saved.children.remove(child)
    [call] = (node for node in meta_graph.graph_def.node if node.name == graph_defs.source(result.name))
    return list(call.input)


def _add_named_tensors(
    meta_graph: Any, graph: tf.Graph, captured: dict[str, str], signature_defs: Mapping[str, Any]
) -> None:
    """A function hides its tensors, and needs all its inputs. TF1's readers may feed and fetch any."""
    outside, target = graph_defs.captures(graph), meta_graph.graph_def
    named = (name for one in signature_defs.values() for _, name in _tensor_names(one.outputs))
    outputs = list(map(graph.get_tensor_by_name, named))
    kept = graph_defs.without(graph, outside.keys() - captured.keys()) | store.ancestors(outputs)
    part = graph_defs.of(graph, {operation for operation in kept if operation.name not in captured})
    taken = {node.name for node in target.node}
    names = captured | {node.name: f"{node.name}/traced" for node in part.node if node.name in taken}
    graph_defs.reconnect(part, names)
    target.node.extend(part.node)
    known = {function.signature.name for function in target.library.function}
    target.library.function.extend(f for f in part.library.function if f.signature.name not in known)
    for key, signature in signature_defs.items():
        written = meta_graph.signature_def[key]
        written.CopyFrom(signature)
        for info in (*written.inputs.values(), *written.outputs.values()):
            if info.name:
                info.name = graph_defs.renamed(info.name, names)
            for field, name in info.coo_sparse.ListFields():
                setattr(info.coo_sparse, field.name, graph_defs.renamed(name, names))
