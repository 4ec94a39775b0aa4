"""Layers as Keras objects."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    Node,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.shapes import dtype_of
from tf1migrate.analysis.tf_models.layers import shaped_settings
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.facts import may_be_fraction
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.steps.deferred import DeferredWriter
from tf1migrate.codemods.sessions.templates import operand, string
from tf1migrate.codemods.sessions.translators.variables import scope_initializer
from tf1migrate.codemods.sessions.writer import Writer, translates
from tf1migrate.core.imports import TF

_KERNEL = "activation use_bias kernel_initializer bias_initializer trainable"
_WINDOW = "strides padding data_format"
_SEPARABLE = "depth_multiplier " + _KERNEL.replace("kernel", "depthwise_initializer pointwise")
# The Keras class, its positional arguments, and its keyword arguments.
_LAYERS = {
    "dense": ("Dense", "units", _KERNEL),
    **{
        f"conv{n}d": (f"Conv{n}D", "filters kernel_size", f"dilation_rate {_WINDOW} {_KERNEL}") for n in "123"
    },
    **{
        f"conv{n}d_transpose": (f"Conv{n}DTranspose", "filters kernel_size", f"{_WINDOW} {_KERNEL}")
        for n in "23"
    },
    **{
        f"separable_conv{n}d": (
            f"SeparableConv{n}D",
            "filters kernel_size",
            f"dilation_rate {_WINDOW} {_SEPARABLE}",
        )
        for n in "12"
    },
    "embedding": ("Embedding", "input_dim output_dim", "embeddings_initializer trainable"),
    "dropout": ("Dropout", "rate", "noise_shape seed"),
    "flatten": ("Flatten", "", "data_format"),
    "activation": ("Activation", "activation", ""),
    "reshape": ("Reshape", "target_shape", ""),
    "zero_padding2d": ("ZeroPadding2D", "", "padding data_format"),
    **{
        f"{kind}{n}d": (f"{name}{n}D", "", f"pool_size {_WINDOW}")
        for kind, name in (
            ("max_pool", "MaxPooling"),
            ("max_pooling", "MaxPooling"),
            ("average_pooling", "AveragePooling"),
        )
        for n in "123"
    },
    **{
        f"global_{kind}{n}d": (f"Global{name}{n}D", "", "data_format")
        for kind, name in (("max_pool", "MaxPooling"), ("average_pooling", "AveragePooling"))
        for n in "12"
    },
}
# Arguments that Keras now asks for.
_DEFAULTS = {"dropout": ("rate", "0.5"), **{f"average_pooling{n}d": ("pool_size", "2") for n in "123"}}
# What a layer's call, the penalties or the shape of its input take care of.
_ELSEWHERE = (
    "inputs reuse training input_shape input_dim input_length dtype kernel_regularizer bias_regularizer "
    "depthwise_regularizer pointwise_regularizer embeddings_regularizer"
)


@checks(Op.WEIGHTS, Op.LAYER_OBJECT)
def _check_layer(program: TracedProgram, layer: Node) -> None:
    if layer.facts["layer_kind"] == "sequential":
        return
    _, positional, keywords = _LAYERS[layer.facts["layer_kind"]]
    only(layer, f"{positional} {keywords} {_ELSEWHERE}")
    for parameter, value in layer.arguments.items():
        is_tensor = any(node.value_kind in (ValueKind.TENSOR, ValueKind.VARIABLE) for node in nodes_in(value))
        if is_tensor and parameter not in ("inputs", "training"):
            raise Obstacle.LAYERS.at(layer, f"the `{parameter}` of this layer is a tensor")
        if parameter.endswith("_regularizer") and isinstance(literal(value), str):
            raise Obstacle.LAYERS.at(layer, "a regularizer of this layer is given by name")
    if layer.constant("activation") == "hard_sigmoid":
        raise Obstacle.LAYERS.at(layer, "Keras has changed the slope of `hard_sigmoid`")
    if program.staging.per_run.intersection(shaped_settings(layer)):
        raise Obstacle.LAYERS.at(layer, "a setting of this layer comes from the shape of a per-run tensor")


def _initializer(writer: Writer, layer: Node, parameter: str, falls_back: bool) -> str | None:
    """TF1 fell back on the initializer of the scope, and then on Glorot's, as Keras does for a kernel."""
    value, code = layer.arguments.get(parameter, Const(None)), writer.argument(layer, parameter)
    scope = layer.facts.get("initializing_scope")
    if literal(value) is None and (falls_back or parameter in layer.arguments):
        if scope:
            value, code = scope.arguments["initializer"], scope_initializer(writer, layer, scope)
        elif not falls_back:
            return string("glorot_uniform")
    is_object = isinstance(value, Node) and value.value_kind is ValueKind.OBJECT
    if not (is_object or isinstance(value, External | Const)):
        raise Obstacle.LAYERS.at(layer, "it is not known what kind of initializer this layer has")
    return code and code + "()" * isinstance(value, External)


def _float_type(writer: Writer, layer: Node) -> str:
    """TF1 computed in the dtype of a layer's input. Keras takes float32 unless it is told otherwise."""
    given = {dtype_of(call.arguments["inputs"]) for call in layer.facts["calls"]} - {None}
    if floats := [dtype for dtype in given if dtype and "float" in dtype]:
        return min(floats)
    tensors = (
        n
        for n in writer.program.trace.nodes
        if n.value_kind in (ValueKind.TENSOR, ValueKind.VARIABLE) and not n.traced
    )
    if any(dtype_of(node) in ("float64", "float16") for node in tensors):
        raise Obstacle.LAYERS.at(
            layer,
            "the dtype of this layer's input is not known, and the program has other floats than float32",
        )
    return "float32"


@translates(Op.LAYER_OBJECT)
def _layer_object(writer: Writer, layer: Node) -> str | None:
    return None if layer.facts["layer_kind"] == "sequential" else new_layer(writer, layer)


def new_layer(writer: Writer, layer: Node) -> str:
    kind = layer.facts["layer_kind"]
    name, positional, keywords = _LAYERS[kind]
    codes = {p: _constructor_argument(writer, layer, p) for p in f"{positional} {keywords}".split()}
    if kind in _DEFAULTS:
        parameter, default = _DEFAULTS[kind]
        codes[parameter] = codes[parameter] or default
    arguments = [codes.pop(parameter) or "" for parameter in positional.split()]
    arguments += [f"{parameter}={code}" for parameter, code in codes.items() if code is not None]
    return templates.call(f"{TF}.keras.layers.{name}", [*arguments, *_name_and_dtype(writer, layer)])


def _constructor_argument(writer: Writer, layer: Node, parameter: str) -> str | None:
    source = layer.sources.get(parameter)
    if parameter in ("units", "filters") and source and may_be_fraction(writer.program.trace, source, False):
        return f"int({writer.argument(layer, parameter)})"
    if "initializer" not in parameter:
        return writer.argument(layer, parameter)
    is_kernel = parameter.startswith(("kernel", "depthwise", "pointwise"))
    return _initializer(writer, layer, parameter, falls_back=is_kernel)


def _name_and_dtype(writer: Writer, layer: Node) -> list[str]:
    label, near = layer.constant("name"), layer.expression
    is_shown = isinstance(label, str) and "/" not in label and len(writer.nodes(near)) < 6
    found = writer.keywords(layer, "name") if is_shown and "name" in layer.sources else []
    if given := writer.argument(layer, "dtype"):
        return [*found, f"dtype={given}"]
    dtype = "float32" if layer.facts["layer_kind"] == "embedding" else _float_type(writer, layer)
    return found if dtype == "float32" else [*found, f"dtype={string(dtype)}"]


def made_object(writer: Writer, node: Node) -> str:
    """The name of the layer or the metric that a call makes."""
    hoist = writer.program.kept.hoists.get(node.expression)
    if hoist is None or not isinstance(writer, DeferredWriter):
        raise Obstacle.VARIABLE_CREATION.at(node, "this makes variables in the middle of other code")
    return writer.kept(hoist)


@translates(Op.WEIGHTS)
def _function_call(writer: Writer, layer: Node) -> str:
    """The first node of a layer function's call stands for all of them."""
    return templates.call(made_object(writer, layer), [writer.argument(layer, "inputs") or ""])


@translates(Op.LAYER)
def _object_call(writer: Writer, call: Node) -> str | None:
    site = call.expression
    if not isinstance(site, ast.Call):
        return None
    if call.facts["symbol"] == ".__call__" and call.sources.get("inputs") in site.args:
        return None
    layer = call.receiver_source if call.facts["symbol"] == ".apply" else site.func
    arguments = [writer.argument(call, "inputs") or "", *writer.keywords(call, "training")]
    return templates.call(operand(writer.text(layer)), arguments)


@checks(Op.DROPOUT)
def _check_dropout(_: TracedProgram, node: Node) -> None:
    only(node, "inputs rate noise_shape seed training")


@translates(Op.DROPOUT)
def _dropout(writer: Writer, node: Node) -> str:
    inputs, training = writer.argument(node, "inputs") or "", writer.argument(node, "training") or "False"
    if training == "False":
        return operand(inputs)
    rate = operand(writer.argument(node, "rate") or "0.5")
    if training != "True":
        rate = f"{rate} if {operand(training)} else 0.0"
    arguments = [inputs, f"rate={rate}", *writer.keywords(node, "noise_shape seed")]
    return templates.call(f"{TF}.nn.dropout", arguments)
