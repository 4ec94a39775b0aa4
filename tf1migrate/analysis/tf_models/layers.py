"""The functions of `tf.layers` and `tf.losses`, and what all layers have in common.

A layer is a node of the kind LAYER, whose facts hold its `layer_kind`, its `variables` and its `calls`.
Each call is a node with the op `layer`.
"""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import InterpreterState
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, function, trace_callback
from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    Frame,
    Function,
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
    "batch_normalization": "gamma beta moving_mean moving_variance",
    "layer_normalization": "gamma beta",
    "embedding": "embeddings",
}
_SWITCHES = {"bias": "use_bias", "gamma": "scale", "beta": "center"}
# A second call that reuses the variables may differ in these, and one Keras layer cannot.
_ARITHMETIC = ("activation", "strides", "padding", "dilation_rate", "axis", "momentum", "epsilon")


@function(*(f"layers.{kind}" for kind in PARTS if kind not in ("layer_normalization", "embedding")))
def _layer(call: TracedCall) -> Value:
    kind = call.name.removeprefix("layers.")
    return apply_layer(call, shared_layer(call, kind, scope_of(call, kind)))


def with_names(call: TracedCall, names: dict[str, str]) -> TracedCall:
    """The call with some of its parameters renamed."""
    arguments = {names.get(name, name): value for name, value in call.arguments.items()}
    sources = {names.get(name, name): source for name, source in call.sources.items()}
    return replace(call, arguments=arguments, sources=sources)


def scope_of(call: TracedCall, stem: str) -> str | None:
    """The full name of the variable scope that a layer function opens."""
    interpreter = call.interpreter
    if call.has("name"):
        open_scope(interpreter, literal(call["name"]))
        full = given_scope(interpreter, call["name"])
    else:
        full = scoped_name(interpreter, stem if reuse_of(call["reuse"]) else default_name(interpreter, stem))
    unique_name(interpreter, full and full.rpartition("/")[2])  # it opens a name scope too
    return full


def given_scope(interpreter: InterpreterState, given: Value) -> str | None:
    if not (isinstance(given, Node) and "scope" in given.facts):
        return scoped_name(interpreter, literal(given))
    if given.facts["scope"] is not interpreter.variable_scope:
        interpreter.escape("this layer is given another scope than the one that it stands in")
    return interpreter.variable_scope.name


def shared_layer(call: TracedCall, kind: str, name: str | None, names: dict[str, str] | None = None) -> Node:
    """The layer that a scope reuses under this name, or else a new one."""
    interpreter = call.interpreter
    found = find_shared(call, name, reuse_of(call["reuse"]) or interpreter.variable_scope.reuse)
    if found and found.value_kind is ValueKind.LAYER:
        if found.facts["layer_kind"] != kind or not has_same_settings(found, call, _ARITHMETIC):
            interpreter.escape("this reuses the variables of a layer that has other settings")
        return found
    layer = interpreter.graphs[-1].shared[name or ""] = new_layer(call, Op.WEIGHTS, kind, name)
    add_variables(call, layer, names)
    for variable in layer.facts["variables"]:
        regularize(call, variable, regularizer_of(variable))
    return layer


def new_layer(call: TracedCall, op: Op, kind: str, name: str | None = None) -> Node:
    layer = call.node(ValueKind.LAYER, op, Kind.STATE, [], name=name, variables=[], calls=[])
    layer.facts["layer_kind"] = kind
    return layer


def add_variables(call: TracedCall, layer: Node, names: dict[str, str] | None = None) -> None:
    """`names` holds TF1's names for the parts, where they are not those of Keras."""
    name, trainable = layer.facts["name"], layer.constant("trainable", True)
    layer.facts["initializing_scope"] = call.interpreter.variable_scope.initializer
    for part in PARTS.get(layer.facts["layer_kind"], "").split():
        if layer.constant(_SWITCHES.get(part, ""), True):
            full_name = name and f"{name}/{(names or {}).get(part, part)}"
            variable = new_variable(call, full_name, "moving" not in part and trainable, part=part)
            variable.facts["owner"] = layer
            layer.facts["variables"].append(variable)


def hand_to_maker(interpreter: InterpreterState, variable: Node, layer: Node) -> None:
    """The statement that first calls an object only computes; its variables belong where it was made."""
    interpreter.step.nodes.remove(variable)
    variable.step, variable.expression = layer.step, layer.step.statement


def regularizer_of(variable: Node) -> str:
    return f"{variable.facts['part'].removesuffix('_kernel')}_regularizer"


def has_same_settings(first: Node, second: Node | TracedCall, parameters: Sequence[str]) -> bool:
    return all(
        is_alike(first.arguments.get(name, Const(None)), second.arguments.get(name, Const(None)))
        or _is_written_alike(first, second, name)
        for name in parameters
    )


def is_alike(one: Value, other: Value) -> bool:
    if isinstance(one, External) and isinstance(other, External):
        return one.name == other.name
    if isinstance(one, Function) and isinstance(other, Function):
        return one.node is other.node
    return one is other or literal(one) is not ... and literal(one) == literal(other)


def _is_written_alike(first: Node, second: Node | TracedCall, parameter: str) -> bool:
    """`FLAGS.rate` gives a new unknown value each time that it is read."""
    one, other = first.sources.get(parameter), second.sources.get(parameter)
    if one is None or other is None or ast.dump(one) != ast.dump(other):
        return False
    frames = (first.frame, second.frame if isinstance(second, Node) else second.interpreter.frame)
    names = (part.id for part in ast.walk(one) if isinstance(part, ast.Name))
    is_unknown = all(literal(given.arguments[parameter]) is ... for given in (first, second))
    return is_unknown and all(is_alike(*(_meaning(frame, name) for frame in frames)) for name in names)


def _meaning(frame: Frame, name: str) -> Value:
    return next((f.slots[name].value for f in frame.enclosing() if name in f.slots), External(name))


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
    if layer.facts["layer_kind"] == "batch_normalization" and literal(call["training"]) not in (False, None):
        _add_update(call, layer, output)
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


def _add_update(call: TracedCall, layer: Node, output: Node) -> None:
    """TF1 moved the averages in an operation of its own, which a run may leave out."""
    writes = [variable for variable in layer.facts["variables"] if "moving" in variable.facts["part"]]
    if "updates_collections" in call.arguments and not call.has("updates_collections"):
        output.facts["writes"] = writes  # contrib's layer can also update as it goes
    elif not layer.facts["symbol"].startswith("keras."):
        scope, name = call.interpreter.name_scope, layer.facts["name"]
        label = None if scope is None or name is None else scope + name.rpartition("/")[2]
        update = call.node(
            ValueKind.OPERATION, Op.MOVING_UPDATE, Kind.PURE, [output], writes=writes, name=label
        )
        collect(call.interpreter, "update_ops", update)


@function("layers.dropout")
def dropout(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR, Op.DROPOUT, Kind.RANDOM)


@function("layers.flatten", *(f"layers.{way}_pooling{n}d" for way in ("max", "average") for n in (1, 2, 3)))
def plain_layer(call: TracedCall) -> Value:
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
