"""A Saver that also writes the model's trace as a `.meta` file, for scripts that import or look for one."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from . import graph_defs, savers, signatures

__all__ = ["Saver"]

_OF_VARIABLES = (
    *("variables", "trainable_variables", "local_variables", "model_variables", "metric_variables"),
    *("moving_average_variables", "global_step"),
)
_LISTS = {bytes: "bytes_list", int: "int64_list", float: "float_list"}


class Saver(savers.Saver):
    _made: tuple[Any, Any] = None, None  # a trace, and its MetaGraphDef

    def save(
        self,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        write_state: bool = True,
        *,
        write_meta_graph: bool = True,
    ) -> str:
        path = super().save(save_path, global_step, latest_filename, write_state)
        if write_meta_graph:
            self.export_meta_graph(f"{path}.meta")
        return path

    def export_meta_graph(self, filename: Any, *, as_text: bool = False) -> None:
        """Its variables have zeros for first values. It has no iterator or table."""
        trace = next(iter(self.variables.values())).stored_in.latest
        if self._made[0] is not trace:
            self._made = trace, _meta_graph(trace, self.variables, self._max_to_keep)
        folder, name = os.path.split(os.fsdecode(filename))
        tf.io.write_graph(self._made[1], folder or os.curdir, name, as_text)


def _meta_graph(trace: Any, saved: Mapping[str, tf.Variable], max_to_keep: int | None) -> Any:
    outside = graph_defs.captures(trace.root)
    kept = {**trace.store.locals, **trace.store.variables}
    values = {name: outer for name, outer in outside.items() if outer.dtype not in (tf.resource, tf.variant)}
    handles = {id(outer): name for name, outer in outside.items()}
    captured = {handles[id(v.handle)]: v for v in kept.values() if id(v.handle) in handles}
    operations = {o for o in trace.root.get_operations() if o.name not in captured and o.name not in values}
    shapes = {name: variable.read_value().shape for name, variable in kept.items()}
    with tf.Graph().as_default() as graph:
        for operation in operations:
            graph.unique_name(operation.name)
        twins = {variable: _twin(name, variable, shapes[name]) for name, variable in kept.items()}
        names = {name: twins[variable].handle.op.name for name, variable in captured.items()}
        names |= {name: tf.constant(value.numpy(), value.dtype).op.name for name, value in values.items()}
        saver_def = _saver_def({key: twins[variable] for key, variable in saved.items()})
        keys = (key for key in trace.collection_keys() if isinstance(key, str))
        collections = {key: one for key in keys if (one := _collection(key, trace.collection(key), twins))}
    graph_def = graph_defs.of(trace.root, operations)
    graph_defs.reconnect(graph_def, names)
    graph_def.node.extend(graph_defs.of(graph, set(graph.get_operations())).node)
    return signatures.message("MetaGraphDef")(
        graph_def=graph_def, saver_def={**saver_def, "max_to_keep": max_to_keep}, collection_def=collections
    )


def _twin(name: str, variable: tf.Variable, present_shape: tf.TensorShape) -> tf.Variable:
    zeros = functools.partial(tf.zeros, present_shape, variable.dtype)
    return tf.Variable(zeros, variable.trainable, name=name, shape=variable.shape)


def _saver_def(named: Mapping[str, tf.Variable]) -> dict[str, Any]:
    with tf.name_scope("save"):
        path = tf.raw_ops.PlaceholderWithDefault(input="model", shape=[], name="Const")
        place = {"prefix": path, "tensor_names": list(named), "shape_and_slices": [""] * len(named)}
        values = tf.raw_ops.RestoreV2(dtypes=[variable.dtype for variable in named.values()], **place)
        assigns = [
            variable.assign(value, read_value=False) for variable, value in zip(named.values(), values)
        ]
        restore = tf.group(assigns, name="restore_all")
        with tf.control_dependencies(
            [tf.raw_ops.SaveV2(tensors=[v.value() for v in named.values()], **place)]
        ):
            written = tf.identity(path, name="control_dependency")
    return {
        "filename_tensor_name": path.name,
        "save_tensor_name": written.name,
        "restore_op_name": restore.name,
        "keep_checkpoint_every_n_hours": 10000.0,
        "version": "V2",
    }


def _collection(key: str, items: Iterable[Any], twins: Mapping[tf.Variable, Any]) -> dict[str, Any] | None:
    """None for one that holds other objects."""
    found = [twins[item] if isinstance(item, tf.Variable) else item for item in items]
    if key in _OF_VARIABLES:
        found = [item.to_proto().SerializeToString() for item in found]
    found = [item.encode() if isinstance(item, str) else item for item in found]
    if found and all(isinstance(item, (tf.Tensor, tf.Operation, tf.Variable)) for item in found):
        names = [item.to_proto().snapshot_name if hasattr(item, "to_proto") else item.name for item in found]
        return {"node_list": {"value": names}}
    kinds = set(map(type, found))
    return {_LISTS[kinds.pop()]: {"value": found}} if len(kinds) == 1 and kinds <= _LISTS.keys() else None
