"""Parts of a trace as a GraphDef, under the names that the model gave its operations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

__all__ = ["captures", "of", "reconnect", "renamed", "source", "without"]

# These change no result, and older readers refuse them.
_HINTS = ("debug_name", "grad_a", "grad_b", "grad_x", "grad_y", "validate_shape")


def of(graph: tf.Graph, operations: set[tf.Operation]) -> Any:
    """With the functions that they call. Defaults are left out, since older readers may not know them."""
    whole = graph.as_graph_def()
    part = type(whole)(versions=whole.versions)
    functions = {function.signature.name: function for function in whole.library.function}
    part.node.extend(node for node in whole.node if graph.get_operation_by_name(node.name) in operations)
    pending = list(part.node)
    while pending:
        node = pending.pop()
        for name in filter(functions.__contains__, _called(node)):
            part.library.function.append(functions.pop(name))
            pending += part.library.function[-1].node_def
        _drop_defaults(graph, node)
    return part


def captures(graph: Any) -> dict[str, tf.Tensor]:
    """What a trace takes from outside, by the name of the operation that stands for it."""
    return {inner.op.name: outer for outer, inner in graph.captures if inner.op.type == "Placeholder"}


def without(graph: tf.Graph, lacking: Iterable[str]) -> set[tf.Operation]:
    """The operations that can run without those of these names. Training is left out too."""
    gone = set(map(graph.get_operation_by_name, lacking))
    for operation in graph.get_operations():
        needs = (*(tensor.op for tensor in operation.inputs), *operation.control_inputs)
        is_gradient = any(scope.startswith("gradients") for scope in operation.name.split("/")[:-1])
        if is_gradient or not gone.isdisjoint(needs):
            gone.add(operation)
    return set(graph.get_operations()) - gone


def source(reference: str) -> str:
    """The node behind `node`, `node:1` or `^node`."""
    return reference.lstrip("^").partition(":")[0]


def renamed(reference: str, names: Mapping[str, str]) -> str:
    return reference.replace(source(reference), names.get(source(reference), source(reference)), 1)


def reconnect(graph_def: Any, names: Mapping[str, str]) -> None:
    """Give nodes other names, wherever they are used."""
    for node in graph_def.node:
        node.name = names.get(node.name, node.name)
        node.input[:] = [renamed(reference, names) for reference in node.input]


def _called(node: Any) -> Iterator[str]:
    yield node.op
    for value in node.attr.values():
        yield from (function.name for function in (value.func, *value.list.func))


def _drop_defaults(graph: Any, node: Any) -> None:
    for attribute in graph.op_def_for_type(node.op).attr:
        if attribute.HasField("default_value") and node.attr.get(attribute.name) == attribute.default_value:
            del node.attr[attribute.name]
    for name in ("_class", "_acd_function_control_output", *_HINTS):  # these may name what is left out
        node.attr.pop(name, None)
    node.ClearField("experimental_type")
