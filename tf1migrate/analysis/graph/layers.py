"""Layers and streaming metrics: calls that make variables out of sight."""

from __future__ import annotations

from tf1migrate.analysis.graph.tensorflow import Call, function, trace_callback
from tf1migrate.analysis.graph.values import Const, Node, Role, Value, literal, nodes_in
from tf1migrate.analysis.graph.variables import (
    collect,
    default_name,
    find_shared,
    new_variable,
    regularize,
    reuse_of,
    scoped_name,
)
from tf1migrate.api.catalogue import Kind

WITH_WEIGHTS = ("dense", "conv1d", "conv2d", "conv3d", "conv2d_transpose", "batch_normalization")
WITHOUT_WEIGHTS = (
    "flatten",
    "dropout",
    *(f"{way}_pooling{n}d" for way in ("max", "average") for n in (1, 2, 3)),
)
METRICS = (
    *("accuracy", "mean", "precision", "recall", "mean_squared_error", "mean_absolute_error"),
    *("root_mean_squared_error", "true_positives", "true_negatives", "false_positives", "false_negatives"),
)


@function(*(f"layers.{name}" for name in WITH_WEIGHTS))
def _layer(call: Call) -> Value:
    machine, kind = call.machine, call.name.removeprefix("layers.")
    reuse = reuse_of(call["reuse"]) or machine.variable_scope.reuse
    name = literal(call["name"]) or (kind if reuse_of(call["reuse"]) else default_name(machine, kind))
    full_name = scoped_name(machine, name)
    found = find_shared(call, full_name, reuse)
    layer = found if found and found.role is Role.LAYER else _new_layer(call, kind, full_name)
    activation = trace_callback(call, call["activation"])
    inputs = [*nodes_in(call["inputs"], call["training"], activation), *layer.facts["variables"]]
    output = call.node(Role.TENSOR, "layer", Kind.PURE, inputs, layer=layer)
    if kind == "batch_normalization" and literal(call["training"]) not in (False, None):
        writes = [variable for variable in layer.facts["variables"] if not variable.facts["trainable"]]
        collect(
            machine,
            "update_ops",
            call.node(Role.OPERATION, "moving_update", Kind.PURE, [output], writes=writes),
        )
    return output


def _new_layer(call: Call, kind: str, name: str | None) -> Node:
    layer = call.machine.graphs[-1].shared[name or ""] = call.node(
        Role.LAYER, "weights", Kind.STATE, [], name=name
    )
    optional = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
    parts = (
        ["gamma", "beta", "moving_mean", "moving_variance"]
        if kind == "batch_normalization"
        else ["kernel", "bias"]
    )
    trainable = layer.constant("trainable", True)
    layer.facts["variables"] = [
        new_variable(
            call, name and f"{name}/{part}", "moving" not in part and trainable, owner=layer, part=part
        )
        for part in parts
        if layer.constant(optional.get(part, ""), True)
    ]
    for variable in layer.facts["variables"]:
        regularize(call, variable, f"{variable.facts['part']}_regularizer")
    return layer


@function(*(f"layers.{name}" for name in WITHOUT_WEIGHTS))
def _plain_layer(call: Call) -> Value:
    return call.node(Role.TENSOR, "plain_layer", Kind.RANDOM if "dropout" in call.name else Kind.PURE)


@function(*(f"metrics.{name}" for name in METRICS))
def _metric(call: Call) -> Value:
    machine = call.machine
    name = scoped_name(
        machine, literal(call["name"]) or default_name(machine, call.name.removeprefix("metrics."))
    )
    metric = call.node(Role.METRIC, "metric", Kind.STATE, [])
    state = new_variable(call, name and f"{name}/total", False, local=True, metric=metric, owner=metric)
    value = call.node(Role.TENSOR, "metric_value", Kind.PURE, [state], metric=metric)
    inputs = [*nodes_in(*call.arguments.values()), state]
    update = call.node(Role.TENSOR, "metric_update", Kind.EFFECT, inputs, metric=metric, writes=[state])
    return machine.seq([value, update], "tuple")


@function("losses.*")
def _loss(call: Call) -> Value | None:
    if call.kind is not Kind.PURE:
        return None
    loss = call.node(Role.TENSOR)
    if "loss_collection" not in call.arguments or not isinstance(call["loss_collection"], Const):
        collect(call.machine, "losses", loss)
    return loss
