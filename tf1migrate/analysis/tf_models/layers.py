"""The functions of `tf.layers` and `tf.losses`, and what all layers have in common.

A layer is a node of the kind LAYER, whose facts hold its `layer_kind`, its `variables` and its `calls`.
Each call is a node with the op `layer`.
"""

from __future__ import annotations

from collections.abc import Sequence

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import InterpreterState
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, function, trace_callback
from tf1migrate.analysis.interpreter.values import (
    Const,
    Node,
    Value,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.tf_models.sessions import unique_name
from tf1migrate.analysis.tf_models.variables import (
    collect,
    default_name,
    find_shared,
    new_variable,
    open_scope,
    regularize,
    reuse_of,
    scoped_name,
)
from tf1migrate.catalog.symbols import Kind

CONVOLUTIONS = ("conv1d", "conv2d", "conv3d", "conv2d_transpose", "conv3d_transpose")
# The variables of each kind, under their names in Keras.
PARTS = {
    **dict.fromkeys(("dense", *CONVOLUTIONS), "kernel bias"),
    **dict.fromkeys(("separable_conv1d", "separable_conv2d"), "depthwise_kernel pointwise_kernel bias"),
    "embedding": "embeddings",
}


@function(*(f"layers.{kind}" for kind in PARTS if kind != "embedding"))
def _layer(call: TracedCall) -> Value:
    interpreter, kind = call.interpreter, call.name.removeprefix("layers.")
    name = _scope_of(call, kind)
    found = find_shared(call, name, reuse_of(call["reuse"]) or interpreter.variable_scope.reuse)
    if found and found.value_kind is ValueKind.LAYER:
        return apply_layer(call, found)
    layer = interpreter.graphs[-1].shared[name or ""] = new_layer(call, Op.WEIGHTS, kind, name)
    add_variables(call, layer)
    for variable in layer.facts["variables"]:
        regularize(call, variable, regularizer_of(variable))
    return apply_layer(call, layer)


def _scope_of(call: TracedCall, stem: str) -> str | None:
    """The full name of the variable scope that a layer function opens."""
    interpreter = call.interpreter
    if call.has("name"):
        open_scope(interpreter, literal(call["name"]))
        full = scoped_name(interpreter, literal(call["name"]))
    else:
        full = scoped_name(interpreter, stem if reuse_of(call["reuse"]) else default_name(interpreter, stem))
    unique_name(interpreter, full and full.rpartition("/")[2])  # it opens a name scope too
    return full


def new_layer(call: TracedCall, op: Op, kind: str, name: str | None = None) -> Node:
    layer = call.node(ValueKind.LAYER, op, Kind.STATE, [], name=name, variables=[], calls=[])
    layer.facts["layer_kind"] = kind
    return layer


def add_variables(call: TracedCall, layer: Node) -> None:
    name, trainable = layer.facts["name"], layer.constant("trainable", True)
    layer.facts["initializing_scope"] = call.interpreter.variable_scope.initializer
    for part in PARTS.get(layer.facts["layer_kind"], "").split():
        if part != "bias" or layer.constant("use_bias", True):
            variable = new_variable(call, name and f"{name}/{part}", trainable, part=part)
            variable.facts["owner"] = layer
            layer.facts["variables"].append(variable)


def hand_to_maker(interpreter: InterpreterState, variable: Node, layer: Node) -> None:
    """The statement that first calls an object only computes; its variables belong where it was made."""
    interpreter.step.nodes.remove(variable)
    variable.step, variable.expression = layer.step, layer.step.statement


def regularizer_of(variable: Node) -> str:
    return f"{variable.facts['part'].removesuffix('_kernel')}_regularizer"


def apply_layer(call: TracedCall, layer: Node, inner: Sequence[Node] = ()) -> Node:
    """Call a layer. `inner` holds the layers that it calls in turn."""
    interpreter, start = call.interpreter, len(call.interpreter.trace.nodes)
    activations = [
        trace_callback(call, one.arguments.get("activation", Const(None))) for one in (layer, *inner)
    ]
    if any(node.kind is Kind.STATE for node in interpreter.trace.nodes[start:]):
        interpreter.escape("the activation of this layer makes variables")
    inputs = [*nodes_in(call["inputs"], call["training"], *activations), *layer.facts["variables"]]
    inputs += shaped_settings(layer) if layer.step is interpreter.step else []
    output = call.node(ValueKind.TENSOR, Op.LAYER, Kind.PURE, inputs, layer=layer)
    for one in (layer, *inner):
        one.facts["calls"].append(output)
    return output


def shaped_settings(layer: Node) -> list[Node]:
    """The settings that may have been worked out from the shape of a tensor."""
    given = nodes_in(
        *(value for name, value in layer.arguments.items() if name not in ("inputs", "training"))
    )
    return [
        node
        for node in given
        if node.value_kind is ValueKind.SHAPE or node.value_kind is ValueKind.OBJECT and node.inputs
    ]


@function("layers.dropout")
def _dropout(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR, Op.DROPOUT, Kind.RANDOM)


@function("layers.flatten", *(f"layers.{way}_pooling{n}d" for way in ("max", "average") for n in (1, 2, 3)))
@function("contrib.layers.flatten", "contrib.layers.max_pool2d", "contrib.layers.avg_pool2d")
def _plain_layer(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR, Op.PLAIN_LAYER, Kind.PURE)


@function("losses.add_loss")
def _add_loss(call: TracedCall) -> Value | None:
    if "loss_collection" in call.arguments:
        return None
    call.marker(Op.COLLECT)
    collect(call.interpreter, "losses", call["loss"])
    return Const(None)


@function("losses.*")
def _loss(call: TracedCall) -> Value | None:
    if call.kind is not Kind.PURE:
        return None
    loss = call.node(ValueKind.TENSOR)
    if "loss_collection" not in call.arguments or not isinstance(call["loss_collection"], Const):
        collect(call.interpreter, "losses", loss)
    return loss


@function("contrib.seq2seq.sequence_loss", "contrib.legacy_seq2seq.sequence_loss_by_example")
def _sequence_loss(call: TracedCall) -> Value | None:
    return None if call.has("softmax_loss_function") else call.node(ValueKind.TENSOR, kind=Kind.PURE)
