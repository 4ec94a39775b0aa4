"""Layers that a program makes once and calls later: the classes of `tf.layers` and `tf.keras.layers`."""

from __future__ import annotations

import re

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, field, function, method
from tf1migrate.analysis.interpreter.values import (
    Const,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.tf_models.layers import (
    PARTS,
    add_variables,
    apply_layer,
    hand_to_maker,
    new_layer,
    regularizer_of,
)
from tf1migrate.analysis.tf_models.variables import collect, default_name, scoped_name

_IN_BOTH = (
    "Dense Conv1D Conv2D Conv3D Conv2DTranspose Conv3DTranspose SeparableConv1D SeparableConv2D "
    "Dropout Flatten MaxPooling1D MaxPooling2D MaxPooling3D "
    "AveragePooling1D AveragePooling2D AveragePooling3D"
)
_KERAS_ONLY = (
    "Embedding Activation Reshape ZeroPadding2D "
    "GlobalAveragePooling1D GlobalAveragePooling2D GlobalMaxPooling1D GlobalMaxPooling2D"
)


@function(*(f"layers.{name}" for name in _IN_BOTH.split()))
@function(*(f"keras.layers.{name}" for name in f"{_IN_BOTH} {_KERAS_ONLY}".split()))
def _layer_object(call: TracedCall) -> Value | None:
    if call.is_tf2:
        return None
    kind = re.sub(r"(?<=[a-zD])(?=[A-Z])", "_", call.name.rpartition(".")[2]).lower()
    return new_layer(call, Op.LAYER_OBJECT, kind)


@function("keras.Sequential")
def _sequential(call: TracedCall) -> Value | None:
    given = call["layers"] if call.has("layers") else Seq([])
    if not (isinstance(given, Seq) and given.exact and all(map(_can_be_stacked, given.items))):
        return None
    model = new_layer(call, Op.LAYER_OBJECT, "sequential")
    model.facts["layers"] = []
    for layer in nodes_in(given):
        _stack(call, model, layer)
    return model


@method(ValueKind.LAYER, "add", "layer")
def _add(call: TracedCall) -> Value | None:
    model = call.receiver
    is_open = "layers" in model.facts and not model.facts["calls"]
    if not (is_open and _can_be_stacked(call["layer"]) and call.interpreter.control == model.step.control):
        return None
    _stack(call, model, nodes_in(call["layer"])[0])
    return Const(None)


def _can_be_stacked(layer: Value) -> bool:
    if not (isinstance(layer, Node) and layer.op == Op.LAYER_OBJECT and "is_built" not in layer.facts):
        return False
    is_simple = layer.facts["layer_kind"] != "sequential"
    return is_simple and layer.facts["symbol"].startswith("keras.")


def _stack(call: TracedCall, model: Node, layer: Node) -> None:
    model.facts["layers"].append(layer)
    if {"input_shape", "input_dim"} & model.facts["layers"][0].arguments.keys():
        _build(call, model)  # as Keras does once it knows the shape


@method(ValueKind.LAYER, "__call__ apply", "inputs")
def _call(call: TracedCall) -> Value | None:
    layer = call.receiver
    if layer.op != Op.LAYER_OBJECT or call.arguments.keys() - {"self", "inputs", "training"}:
        return None
    _build(call, layer)
    return apply_layer(call, layer, layer.facts.get("layers", ()))


def _build(call: TracedCall, layer: Node) -> None:
    """TF1 made the variables at the first call, in the scope of that call."""
    for number, inner in enumerate(layer.facts.get("layers", ())):
        if "is_built" not in inner.facts:
            _build(call, inner)
            for variable in inner.facts["variables"]:
                variable.facts |= {"owner": layer, "part": f"layers[{number}].{variable.facts['part']}"}
        layer.facts["variables"] += [v for v in inner.facts["variables"] if v not in layer.facts["variables"]]
    if "is_built" in layer.facts:
        return
    layer.facts["is_built"] = True
    is_keras = layer.facts["symbol"].startswith("keras.")
    if not is_keras and layer.facts["layer_kind"] in PARTS:
        _take_scope(call, layer)
    add_variables(call, layer)
    if is_keras:
        layer.facts["initializing_scope"] = None
    for variable in [] if "layers" in layer.facts else layer.facts["variables"]:
        hand_to_maker(call.interpreter, variable, layer)
        regularizer = layer.arguments.get(regularizer_of(variable), Const(None))
        if not is_keras and literal(regularizer) is not None:
            collect(call.interpreter, "regularization_losses", Seq([variable, regularizer]))


def _take_scope(call: TracedCall, layer: Node) -> None:
    interpreter = call.interpreter
    stem = layer.constant("name") or layer.facts["layer_kind"]
    name = layer.facts["name"] = scoped_name(interpreter, default_name(interpreter, stem))
    shared = interpreter.graphs[-1].shared
    if interpreter.variable_scope.reuse and (name is None or name in shared):
        interpreter.escape("a scope has this layer object reuse the variables of another")
    shared[name or ""] = layer


@field(ValueKind.LAYER, " ".join(PARTS.values()))
def _part(call: TracedCall) -> Value | None:
    layer, name = call.receiver, literal(call["key"])
    found = (v for v in layer.facts["variables"] if v.facts["part"].rpartition(".")[2] == name)
    return next(found, None) if layer.facts["layer_kind"] in PARTS else None


@field(ValueKind.LAYER, "variables weights trainable_variables trainable_weights")
def _variables(call: TracedCall) -> Value | None:
    layer = call.receiver
    found = [v for v in layer.facts["variables"] if v.facts["trainable"] is True]
    is_all_trained = len(found) == len(layer.facts["variables"]) and "layers" not in layer.facts
    if not found or "trainable" not in str(literal(call["key"])) and not is_all_trained:
        return None
    call.marker(Op.COLLECTION, key="layer", members=found, exact=True)
    return call.interpreter.seq(list(found))


@field(ValueKind.LAYER, "units filters")
def _size(call: TracedCall) -> Value:
    return Unknown()
