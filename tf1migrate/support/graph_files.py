"""The current model as a GraphDef, for the tools and runtimes that read one."""

from __future__ import annotations

import uuid
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from . import graph_defs, signatures, store

__all__ = ["forward_pass", "frozen"]

_Node = signatures.message("NodeDef")
_READS = {"ReadVariableOp": "Identity", "ResourceGather": "GatherV2", "ResourceGatherNd": "GatherNd"}


def forward_pass() -> Any:
    """With variables, and without what trains, initializes or saves them."""
    graph = store.default().latest.root  # type: ignore[attr-defined]
    part, outside = _part(graph, graph_defs.without(graph, ()))
    users = _users(part)
    for node, value in outside:
        if not isinstance(value, tf.Variable):
            node.CopyFrom(_constant(node.name, value))
        elif all(map(_only_reads, users[node.name])):  # the freeze_graph tool takes only this kind
            node.CopyFrom(_variable("VariableV2", node.name, value, node.name))
            part.node.extend(_as_plain_reads(users[node.name]))
        else:
            node.CopyFrom(_variable("VarHandleOp", node.name, value, node.name))
    return part


def frozen(output_node_names: Iterable[str]) -> Any:
    """What these operations need, with the present values in place of the variables."""
    graph = store.default().latest.root  # type: ignore[attr-defined]
    part, outside = _part(graph, store.ancestors(list(map(graph.get_operation_by_name, output_node_names))))
    users = _users(part)
    for node, value in outside:
        if not isinstance(value, tf.Variable):
            node.CopyFrom(_constant(node.name, value))
        elif all(map(_only_reads, users[node.name])):
            node.CopyFrom(_constant(node.name, value))
            part.node.extend(_as_plain_reads(users[node.name]))
        else:
            part.node.extend(_set_in_each_run(node, value))
    return part


def _part(graph: tf.Graph, operations: set[tf.Operation]) -> tuple[Any, list[tuple[Any, Any]]]:
    """And each of its nodes that stands for a variable, under that one's name, or for a tensor."""
    part, kept = graph_defs.of(graph, operations), store.default()
    by_handle = {id(variable.handle): variable for variable in {**kept.locals, **kept.variables}.values()}
    values = {name: by_handle.get(id(outer), outer) for name, outer in graph_defs.captures(graph).items()}
    values = {name: v for name, v in values.items() if v.dtype not in (tf.resource, tf.variant)}
    outside = [(node, values[node.name]) for node in part.node if node.name in values]
    names = {node.name: graph_defs.source(v.name) for node, v in outside if isinstance(v, tf.Variable)}
    taken = {node.name for node in part.node}
    graph_defs.reconnect(part, {old: new for old, new in names.items() if new not in taken})
    return part, outside


def _users(part: Any) -> dict[str, list[Any]]:
    found = defaultdict(list)
    for node in part.node:
        for name in node.input:
            found[name].append(node)
    return found


def _only_reads(node: Any) -> bool:
    return node.op in _READS and "batch_dims" not in node.attr


def _as_plain_reads(reads: list[Any]) -> list[Any]:
    """Makes them take a value in place of a handle. Returns the nodes that they need besides."""
    axes = []
    for read in reads:
        read.op = _READS[read.op]
        read.attr["T" if read.op == "Identity" else "Tparams"].type = read.attr["dtype"].type
        for name in ("dtype", "validate_indices"):
            read.attr.pop(name, None)
        if read.op == "GatherV2":
            axes.append(_constant(f"{read.name}/axis", tf.constant(0)))
            read.attr["Taxis"].type = tf.int32.as_datatype_enum
            read.input.insert(2, axes[-1].name)
    return axes


def _set_in_each_run(node: Any, variable: tf.Variable) -> list[Any]:
    """A loop or a branch takes a variable, not its value. So the graph has one of its own, and sets it."""
    handle, value, assign = (f"{node.name}/{part}" for part in ("handle", "value", "assign"))
    resource = {"T": {"type": tf.resource.as_datatype_enum}}
    node.CopyFrom(_Node(name=node.name, op="Identity", input=[handle, f"^{assign}"], attr=resource))
    return [
        _variable("VarHandleOp", handle, variable, uuid.uuid4().hex),
        _constant(value, variable),
        _Node(name=assign, op="AssignVariableOp", input=[handle, value], attr=_dtype(variable)),
    ]


def _variable(kind: str, name: str, variable: tf.Variable, shared_name: str) -> Any:
    more = {"shape": {"shape": variable.shape.as_proto()}, "shared_name": {"s": shared_name.encode()}}
    return _Node(name=name, op=kind, attr=_dtype(variable) | more)


def _constant(name: str, value: Any) -> Any:
    tensor = tf.make_tensor_proto(value.numpy(), value.dtype)
    return _Node(name=name, op="Const", attr=_dtype(value) | {"value": {"tensor": tensor}})


def _dtype(value: Any) -> dict[str, Any]:
    return {"dtype": {"type": value.dtype.as_datatype_enum}}
