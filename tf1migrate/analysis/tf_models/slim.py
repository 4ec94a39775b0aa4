"""The layers of `tf.contrib.layers` and slim, as calls of `tf.layers` with all their defaults spelled out."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from tf1migrate.analysis.interpreter.containers import is_closed
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import InterpreterState
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, context, function, symbol_of
from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    Map,
    Node,
    Value,
    ValueKind,
    leaves,
    literal,
)
from tf1migrate.analysis.tf_models.layers import (
    apply_layer,
    dropout,
    plain_layer,
    scope_of,
    shared_layer,
    with_names,
)
from tf1migrate.catalog.symbols import Kind

_PACKAGE = "contrib.layers."
_RELU = External("tensorflow.nn.relu")
_RENAMED = {
    "scope": "name",
    "activation_fn": "activation",
    "weights_initializer": "kernel_initializer",
    "weights_regularizer": "kernel_regularizer",
    "biases_initializer": "bias_initializer",
    "biases_regularizer": "bias_regularizer",
    "is_training": "training",
    "decay": "momentum",
}
_CONVOLUTION = {"num_outputs": "filters", "stride": "strides", "rate": "dilation_rate"}
# The kind of layer, the name of its scope, and the parameters that only it renames.
_WITH_KERNEL = {
    "fully_connected": ("dense", "fully_connected", {"num_outputs": "units"}),
    "conv2d": ("conv2d", "Conv", _CONVOLUTION),
    "conv2d_transpose": ("conv2d_transpose", "Conv2d_transpose", _CONVOLUTION),
}
_PARTIALS: dict[str, Value] = {"linear": Const(None), "relu": _RELU, "relu6": External("tensorflow.nn.relu6")}
_WITHOUT_VARIABLES = ("max_pool2d", "avg_pool2d", "flatten")
_MODELLED = (*_WITH_KERNEL, *_WITHOUT_VARIABLES, "batch_norm", "layer_norm", "dropout")


@function(*(_PACKAGE + name for name in _WITH_KERNEL))
def _with_kernel(call: TracedCall) -> Value | None:
    kind, stem, renamed = _WITH_KERNEL[call.name.removeprefix(_PACKAGE)]
    padding = {} if kind == "dense" else {"padding": Const("same")}
    call = _renamed(_in_scopes(call), renamed, activation=_RELU, **padding)
    name = scope_of(call, stem)
    if call.has("normalizer_fn"):
        return _normalized(call, kind, name)
    if "bias_initializer" in call.arguments and not call.has("bias_initializer"):
        call = _without(call, "bias_initializer", use_bias=Const(False))
    return _apply_kernel(_without(call, "normalizer_params"), kind, name)


@function(*(f"contrib.{package}.{name}" for package in ("layers", "slim") for name in _PARTIALS))
def _partial(call: TracedCall) -> Value | None:
    """`linear` and its like are `fully_connected` with another activation."""
    call = with_names(call, {"0": "inputs", "1": "num_outputs"})
    call.arguments.setdefault("activation_fn", _PARTIALS[call.name.rpartition(".")[2]])
    return _with_kernel(replace(call, name=f"{_PACKAGE}fully_connected"))


@function(f"{_PACKAGE}repeat")
def _repeat(call: TracedCall) -> Value:
    """The lift writes the layers out before it looks at them."""
    return call.node(ValueKind.TENSOR, Op.REPEAT_LAYER, Kind.PURE)


def _apply_kernel(call: TracedCall, kind: str, name: str | None) -> Node:
    return apply_layer(call, shared_layer(call, kind, name, {"kernel": "weights", "bias": "biases"}))


def _normalized(call: TracedCall, kind: str, name: str | None) -> Value | None:
    """Two layers in one call. The first has no bias, and is recorded at the function's name."""
    given = call["normalizer_params"] if call.has("normalizer_params") else Map({})
    is_known = isinstance(given, Map) and is_closed(given) and isinstance(call.site, ast.Call)
    if _name_of(call["normalizer_fn"]) != "batch_norm" or not is_known:
        return None
    assert isinstance(given, Map) and isinstance(call.site, ast.Call)
    spare = "normalizer_fn normalizer_params activation bias_initializer bias_regularizer"
    first = replace(_without(call, spare, use_bias=Const(False)), site=call.site.func)
    output = _apply_kernel(first, kind, name)
    arguments = {str(literal(entry.key)): entry.value for entry in given.entries.values()}
    second = replace(call, name=f"{_PACKAGE}batch_norm", arguments=arguments, sources=_written(call))
    second = _batch_norm_call(second)
    if second.has("activation") or second.has("name"):
        return None
    second.arguments |= {"inputs": output, "activation": call["activation"], "reuse": call["reuse"]}
    second.sources |= {
        p if p in ("inputs", "activation") else f"first {p}": s for p, s in call.sources.items()
    }
    result = apply_layer(second, shared_layer(second, "batch_normalization", name and f"{name}/BatchNorm"))
    result.facts["first"] = output
    return result


def _written(call: TracedCall) -> dict[str, ast.expr]:
    """The code of each entry of `normalizer_params`, if the call spells that dict out."""
    given = call.sources.get("normalizer_params")
    pairs = zip(given.keys, given.values, strict=True) if isinstance(given, ast.Dict) else ()
    return {str(key.value): value for key, value in pairs if isinstance(key, ast.Constant)}


def _batch_norm_call(call: TracedCall) -> TracedCall:
    return _renamed(_in_scopes(call), {}, momentum=Const(0.999), scale=Const(False), training=Const(True))


@function(f"{_PACKAGE}batch_norm")
def _batch_norm(call: TracedCall) -> Value:
    call = _batch_norm_call(call)
    return apply_layer(call, shared_layer(call, "batch_normalization", scope_of(call, "BatchNorm")))


@function(f"{_PACKAGE}layer_norm")
def _layer_norm(call: TracedCall) -> Value:
    call = _renamed(_in_scopes(call), {})
    return apply_layer(call, shared_layer(call, "layer_normalization", scope_of(call, "LayerNorm")))


@function(f"{_PACKAGE}dropout")
def _dropout(call: TracedCall) -> Value | None:
    return dropout(_renamed(_in_scopes(call), {}, training=Const(True)))


@function(*(_PACKAGE + name for name in _WITHOUT_VARIABLES))
def _plain(call: TracedCall) -> Value | None:
    return plain_layer(_in_scopes(call))


def _renamed(call: TracedCall, own: dict[str, str], **defaults: Value) -> TracedCall:
    renamed = with_names(call, _RENAMED | own)
    renamed.arguments = defaults | renamed.arguments
    return _without(renamed, "data_format") if literal(renamed["data_format"]) == "NHWC" else renamed


def _without(call: TracedCall, parameters: str, **added: Value) -> TracedCall:
    arguments = {name: value for name, value in call.arguments.items() if name not in parameters.split()}
    sources = {name: source for name, source in call.sources.items() if name in arguments}
    return replace(call, arguments=arguments | added, sources=sources)


def _name_of(value: Value) -> str:
    symbol = symbol_of(value.name) if isinstance(value, External) else None
    return symbol.name.removeprefix(_PACKAGE) if symbol else ""


@function("contrib.framework.arg_scope")
def _arg_scope(call: TracedCall) -> Value:
    targets = [_name_of(value) for value in leaves(call["list_ops_or_scope"])]
    is_entered = isinstance(getattr(call.interpreter.step, "statement", None), ast.With)
    if not (is_entered and targets and set(targets) <= set(_MODELLED)):
        call.interpreter.escape("the defaults of this `arg_scope` cannot be followed to their layers")
    return call.marker(Op.ARG_SCOPE, targets=targets)


@context(Op.ARG_SCOPE)
def _in_arg_scope(interpreter: InterpreterState, scope: Node) -> Iterator[Value]:
    interpreter.argument_scopes.append(scope)
    yield scope
    interpreter.argument_scopes.pop()


def _in_scopes(call: TracedCall) -> TracedCall:
    """The call with the arguments that the open `arg_scope`s add."""
    arguments, sources = dict(call.arguments), dict(call.sources)
    for scope in reversed(call.interpreter.argument_scopes):
        if call.name.removeprefix(_PACKAGE) in scope.facts["targets"]:
            for name in [n for n in scope.arguments if n not in arguments and n != "list_ops_or_scope"]:
                arguments[name] = scope.arguments[name]
                if name in scope.sources and _can_be_repeated(call.interpreter, scope, name):
                    sources[name] = scope.sources[name]
    return replace(call, arguments=arguments, sources=sources)


def _can_be_repeated(interpreter: InterpreterState, scope: Node, parameter: str) -> bool:
    """Whether the code of a scope's argument would mean the same where the layer stands."""
    source, value = scope.sources[parameter], scope.arguments[parameter]
    calls = [part for part in ast.walk(source) if isinstance(part, ast.Call)]
    if calls and (
        calls != [source] or not (isinstance(value, Node) and value.value_kind is ValueKind.OBJECT)
    ):
        return False
    names = [part for part in ast.walk(source) if isinstance(part, ast.Name)]
    if scope.frame is interpreter.frame:
        slots = interpreter.frame.slots
        return all(name.id not in slots or slots[name.id].time < scope.time for name in names)
    is_plain = all(isinstance(v, External) for name in names for v in interpreter.trace.values(name))
    return is_plain and scope.frame.module is interpreter.frame.module
