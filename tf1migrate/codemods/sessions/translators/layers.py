"""Layers as Keras objects."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.tensorflow import symbol_of
from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    Function,
    Node,
    ValueKind,
    literal,
    nodes_in,
)
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes import dtype_of, rank_of
from tf1migrate.analysis.tf_models.layers import is_alike
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.facts import may_be_fraction
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import is_named
from tf1migrate.codemods.sessions.steps.deferred import DeferredWriter
from tf1migrate.codemods.sessions.steps.moving_averages import never_moves
from tf1migrate.codemods.sessions.templates import clause, operand, string
from tf1migrate.codemods.sessions.translators import batch_norm
from tf1migrate.codemods.sessions.translators.variables import only, scope_initializer
from tf1migrate.codemods.sessions.writer import NOTHING, TRANSLATORS, Writer, translates
from tf1migrate.core.imports import TF

_KERNEL = "activation use_bias kernel_initializer bias_initializer trainable"
_WINDOW = "strides padding data_format"
_SEPARABLE = "depth_multiplier " + _KERNEL.replace("kernel", "depthwise_initializer pointwise")
_NORMALIZATION = (
    "axis momentum epsilon center scale trainable "
    "beta_initializer gamma_initializer moving_mean_initializer moving_variance_initializer"
)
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
    "batch_normalization": ("BatchNormalization", "", _NORMALIZATION),
    "layer_normalization": ("LayerNormalization", "", "center scale trainable"),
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
    "inputs reuse training input_shape input_dim input_length dtype fused updates_collections "
    "begin_norm_axis kernel_regularizer bias_regularizer depthwise_regularizer pointwise_regularizer "
    "gamma_regularizer beta_regularizer embeddings_regularizer"
)
_NORMALIZING = ("batch_normalization", "layer_normalization")


def setting(writer: Writer, node: Node, parameter: str) -> str | None:
    """The code of an argument, also of one that a default, a scope or `**` gave."""
    if parameter not in node.arguments or parameter in node.sources:
        return writer.argument(node, parameter)
    value = node.arguments[parameter]
    others = (other.arguments.get(parameter, value) for other in writer.staging.made_at[node.expression])
    if not all(is_alike(value, other) for other in others):
        raise Obstacle.LINE_VARIES.at(
            node, f"the `{parameter}` of this layer is not the same each time that this line runs"
        )
    if isinstance(value, External) and (symbol := symbol_of(value.name)) and symbol.native:
        return f"{TF}.{symbol.native}"
    return (
        None if literal(value) is None else writer.reach(value, node.step.frame, node.time, node.expression)
    )


def settings(writer: Writer, node: Node, parameters: str) -> list[str]:
    codes = {name: setting(writer, node, name) for name in parameters.split()}
    return [f"{name}={code}" for name, code in codes.items() if code is not None]


def initializer(writer: Writer, layer: Node, parameter: str, falls_back: bool) -> str | None:
    """TF1 fell back on the initializer of the scope, and then on Glorot's, as Keras does for a kernel."""
    value, code = layer.arguments.get(parameter, Const(None)), setting(writer, layer, parameter)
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


def float_type(writer: Writer, layer: Node) -> str:
    """TF1 computed in the dtype of a layer's input. Keras takes float32 unless it is told otherwise."""
    given = {dtype_of(call.arguments["inputs"]) for call in layer.facts["calls"]} - {None}
    if floats := [dtype for dtype in given if dtype and "float" in dtype]:
        return min(floats)
    tensors = (
        n
        for n in writer.shared.trace.nodes
        if n.value_kind in (ValueKind.TENSOR, ValueKind.VARIABLE) and not n.traced
    )
    if any(dtype_of(node) in ("float64", "float16") for node in tensors):
        raise Obstacle.LAYERS.at(
            layer,
            "the dtype of this layer's input is not known, and the program has other floats than float32",
        )
    return "float32"


@translates("new layer", Op.LAYER_OBJECT)
def _new_layer(writer: Writer, layer: Node) -> str | None:
    kind = layer.facts["layer_kind"]
    if kind == "sequential":
        return None
    if kind == "rnn":
        return TRANSLATORS["new rnn"](writer, layer)
    return NOTHING if "deferred" in layer.facts else _constructor(writer, layer)


def _constructor(writer: Writer, layer: Node) -> str:
    kind = layer.facts["layer_kind"]
    name, positional, keywords = _LAYERS[kind]
    _check_settings(layer, f"{positional} {keywords} {_ELSEWHERE} {'activation' * (kind in _NORMALIZING)}")
    codes = {p: _constructor_argument(writer, layer, p) for p in f"{positional} {keywords}".split()}
    function = f"{TF}.keras.layers.{name}"
    if kind in _DEFAULTS:
        parameter, default = _DEFAULTS[kind]
        codes[parameter] = codes[parameter] or default
    elif kind == "batch_normalization":
        function = batch_norm.class_of(writer, layer) or function
        codes["momentum"] = "1.0" if never_moves(writer.shared, layer) else codes["momentum"]
    elif kind == "layer_normalization":
        function, codes = _layer_norm(layer, function, codes)
    arguments = [codes.pop(parameter) or "" for parameter in positional.split()]
    arguments += [f"{parameter}={code}" for parameter, code in codes.items() if code is not None]
    return templates.call(function, [*arguments, *_name_and_dtype(writer, layer)])


def _check_settings(layer: Node, allowed: str) -> None:
    only(layer, allowed)
    for parameter, value in layer.arguments.items():
        is_tensor = any(node.value_kind in (ValueKind.TENSOR, ValueKind.VARIABLE) for node in nodes_in(value))
        if is_tensor and parameter not in ("inputs", "training"):
            raise Obstacle.LAYERS.at(layer, f"the `{parameter}` of this layer is a tensor")
        if parameter.endswith("_regularizer") and isinstance(literal(value), str):
            raise Obstacle.LAYERS.at(layer, "a regularizer of this layer is given by name")
    if layer.constant("activation") == "hard_sigmoid":
        raise Obstacle.LAYERS.at(layer, "Keras has changed the slope of `hard_sigmoid`")


def _constructor_argument(writer: Writer, layer: Node, parameter: str) -> str | None:
    source = layer.sources.get(parameter)
    if parameter in ("units", "filters") and source and may_be_fraction(writer.shared.trace, source, False):
        return f"int({setting(writer, layer, parameter)})"
    if "initializer" not in parameter:
        return setting(writer, layer, parameter)
    is_kernel = parameter.startswith(("kernel", "depthwise", "pointwise"))
    # contrib names Glorot's initializer as its default, so a scope's does not reach it.
    is_default = layer.facts["symbol"].startswith("contrib.") and parameter not in layer.arguments
    return None if is_default else initializer(writer, layer, parameter, falls_back=is_kernel)


def _layer_norm(
    layer: Node, function: str, codes: dict[str, str | None]
) -> tuple[str, dict[str, str | None]]:
    """contrib normalizes over all but the batch, and scales each channel: one group, to Keras."""
    first, rank = layer.constant("begin_norm_axis", 1), rank_of(layer.arguments["inputs"])
    codes = {"epsilon": "1e-12", **codes}
    if first == -1 or rank and first == rank - 1:
        return function, codes
    if first != 1:
        raise Obstacle.LAYERS.at(layer, "no Keras layer normalizes over these axes")
    return f"{TF}.keras.layers.GroupNormalization", {"groups": "1", **codes}


def _name_and_dtype(writer: Writer, layer: Node) -> list[str]:
    label, near = layer.constant("name"), layer.expression
    is_shown = isinstance(label, str) and "/" not in label and len(writer.nodes(near)) < 6
    found = writer.keywords(layer, "name") if is_shown and "name" in layer.sources else []
    if given := setting(writer, layer, "dtype"):
        return [*found, f"dtype={given}"]
    dtype = "float32" if layer.facts["layer_kind"] == "embedding" else float_type(writer, layer)
    return found if dtype == "float32" else [*found, f"dtype={string(dtype)}"]


def made_object(writer: Writer, node: Node, thing: Node) -> str:
    """The name of the layer or metric that a call uses."""
    hoist = writer.shared.hoists.get(thing.expression)
    if hoist and isinstance(writer, DeferredWriter) and thing.step is node.step:
        return writer.kept(hoist)
    return writer.reach(thing, node.step.frame, node.time, node.expression)


def unpacked_into(call: ast.AST) -> list[ast.expr] | None:
    """The targets of `a, b = call()`."""
    match parent(call):
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)]):
            return None if any(isinstance(target, ast.Starred) for target in targets) else targets
    return None


@translates(Op.WEIGHTS)
def _function_call(writer: Writer, node: Node) -> str | None:
    """The first node of a layer function's call stands for all of them."""
    made = writer.staging.made_at[node.expression]
    call = next(other for other in made if other.op == Op.LAYER and other.time > node.time)
    if call.facts["layer"].facts["layer_kind"] == "rnn":
        return TRANSLATORS["rnn"](writer, call)
    return _applied(writer, call)


def _applied(writer: Writer, call: Node) -> str:
    layer, first = call.facts["layer"], call.facts.get("first")
    inputs = _applied(writer, first) if first else writer.argument(call, "inputs") or ""
    arguments = [inputs, *settings(writer, call, "training")]
    name = made_object(writer, call, layer)
    if "deferred" in layer.facts:
        _make_at_first_step(writer, call, name)
    code = templates.call(name, arguments)
    activation = call.arguments.get("activation", Const(None))
    if layer.facts["layer_kind"] not in _NORMALIZING or literal(activation) is None:
        return code
    if not isinstance(activation, External | Function):
        raise Obstacle.LAYERS.at(call, "it is not known whether this layer has an activation")
    return templates.call(operand(setting(writer, call, "activation") or ""), [code])


def _make_at_first_step(writer: Writer, call: Node, name: str) -> None:
    """A setting comes from the shape of the layer's input, which is only known at a step."""
    layer, near = call.facts["layer"], call.expression
    alike = [node for node in writer.staging.made_at[near] if node.op == Op.WEIGHTS]
    is_plain = isinstance(writer, DeferredWriter) and layer.step is call.step
    if not is_plain or len({node.step.frame for node in alike}) < len(alike):
        raise Obstacle.LAYERS.at(
            call, "a layer whose settings depend on a run is made in a loop, or reused elsewhere"
        )
    if name.isidentifier():
        writer.before.append(f"{'nonlocal' if is_named(layer.step.frame) else 'global'} {name}")
    writer.before += clause(f"if {name} is None", [f"{name} = {_constructor(writer, layer)}"])


@translates(Op.LAYER)
def _object_call(writer: Writer, call: Node) -> str | None:
    site = call.expression
    if not isinstance(site, ast.Call):
        return None
    if call.facts["layer"].op == Op.CELL:
        return TRANSLATORS["cell step"](writer, call)
    if call.facts["symbol"] == ".__call__" and call.sources.get("inputs") in site.args:
        return None
    layer = call.receiver_source if call.facts["symbol"] == ".apply" else site.func
    arguments = [writer.argument(call, "inputs") or "", *writer.keywords(call, "training")]
    return templates.call(operand(writer.text(layer)), arguments)


@translates(Op.PLAIN_LAYER)
def _plain_layer(writer: Writer, node: Node) -> str | None:
    """The calls stage rewrites pooling and flattening, so only what an `arg_scope` gave is added here."""
    site = node.expression
    if not isinstance(site, ast.Call):
        return None
    written = {*site.args, *(keyword.value for keyword in site.keywords)}
    if all(node.sources.get(name) in written for name in node.arguments):
        return None
    others = " ".join(name for name in node.arguments if name != "inputs")
    arguments = [writer.argument(node, "inputs") or "", *settings(writer, node, others)]
    return templates.call(writer.text(site.func), arguments)


@translates(Op.REPEAT_LAYER)
def _repeat(writer: Writer, node: Node) -> str:
    raise Obstacle.LAYERS.at(node, "the layers that this repeats cannot be written out")


@translates(Op.DROPOUT)
def _dropout(writer: Writer, node: Node) -> str:
    only(node, "inputs rate keep_prob noise_shape seed training")
    inputs, training = writer.argument(node, "inputs") or "", setting(writer, node, "training") or "False"
    if training == "False":
        return operand(inputs)
    keep = setting(writer, node, "keep_prob")
    rate = f"1 - {operand(keep)}" if keep else operand(setting(writer, node, "rate") or "0.5")
    if training != "True":
        rate = f"{rate} if {operand(training)} else 0.0"
    arguments = [inputs, f"rate={rate}", *settings(writer, node, "noise_shape seed")]
    return templates.call(f"{TF}.nn.dropout", arguments)
