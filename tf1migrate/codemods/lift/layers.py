"""`tf.layers` and `tf.metrics` as Keras objects."""

from __future__ import annotations

import ast

from tf1migrate.analysis.graph.values import External, Node, Role, Seq, literal, nodes_in
from tf1migrate.analysis.specs import dtype_of, spec_of
from tf1migrate.codemods.lift.blocked import Blocked
from tf1migrate.codemods.lift.deferred import DeferredWriter
from tf1migrate.codemods.lift.layout import operand
from tf1migrate.codemods.lift.slices import SliceWriter
from tf1migrate.codemods.lift.variables import only
from tf1migrate.codemods.lift.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF

_KERNEL = "activation use_bias kernel_initializer bias_initializer trainable"
_CONVOLUTION = f"strides padding data_format {_KERNEL}"
_NORMALIZATION = (
    "axis momentum epsilon center scale trainable "
    "beta_initializer gamma_initializer moving_mean_initializer moving_variance_initializer"
)
# The Keras class, its positional arguments, and its keyword arguments.
_LAYERS = {
    "dense": ("Dense", "units", _KERNEL),
    **{f"conv{n}d": (f"Conv{n}D", "filters kernel_size", f"dilation_rate {_CONVOLUTION}") for n in (1, 2, 3)},
    "conv2d_transpose": ("Conv2DTranspose", "filters kernel_size", _CONVOLUTION),
    "batch_normalization": ("BatchNormalization", "", _NORMALIZATION),
}
_FUSED = '''\
class {name}({tf}.keras.layers.BatchNormalization):
>"""Tracks the unbiased variance of images, as TF1 did. Keras tracks the biased one."""

>def call(self, inputs, training=False):
>>outputs = super().call(inputs, training=training)
>>if training and self.trainable and len(inputs.shape) == 4:
>>>variance = {tf}.math.reduce_variance(inputs, [a for a in range(4) if a != self.axis % 4])
>>>count = {tf}.cast({tf}.size(inputs) // {tf}.size(variance), variance.dtype)
>>>self.moving_variance.assign_add((1 - self.momentum) * variance / {tf}.maximum(count - 1, 1))
>>return outputs'''
# The Keras class, and the arguments of an update.
_METRICS = {
    "mean": ("Mean", "values"),
    "accuracy": ("Accuracy", "labels predictions"),
    "root_mean_squared_error": ("RootMeanSquaredError", "labels predictions"),
    "mean_squared_error": ("Mean", "labels predictions"),
    "mean_absolute_error": ("Mean", "labels predictions"),
    **{
        name: (name.title().replace("_", ""), "labels predictions")
        for name in (
            "precision",
            "recall",
            "true_positives",
            "true_negatives",
            "false_positives",
            "false_negatives",
        )
    },
}


def _kind(node: Node) -> str:
    return str(node.facts["symbol"]).rpartition(".")[2]


def _dtype(writer: Writer, node: Node) -> list[str]:
    """A Keras layer computes in float32 unless it is told otherwise."""
    dtype = dtype_of(node.arguments["inputs"])
    if dtype is None and any(
        dtype_of(other) in ("float64", "float16")
        for other in writer.shared.trace.nodes
        if other.role in (Role.TENSOR, Role.VARIABLE) and not other.traced
    ):
        raise Blocked(
            node,
            "the dtype of this layer's input is not known, and the program has other floats than float32",
        )
    return [f"dtype={writer.shared.string(dtype, node.expression)}"] if dtype and dtype != "float32" else []


@translates("new layer")
def _new_layer(writer: Writer, node: Node) -> str:
    name, positional, keywords = _LAYERS[_kind(node)]
    only(node, f"{positional} {keywords} inputs reuse training kernel_regularizer bias_regularizer")
    arguments = [writer.argument(node, parameter) or "" for parameter in positional.split()]
    for parameter in keywords.split():
        if (code := writer.argument(node, parameter)) is not None:
            value = node.arguments[parameter]
            if (
                "initializer" in parameter
                and not isinstance(value, External | Node)
                and literal(value) is ...
            ):
                raise Blocked(node, "it is not known what kind of initializer this layer has")
            code += "()" * ("initializer" in parameter and isinstance(value, External))
            arguments.append(f"{parameter}={code}")
    function, shared = f"{TF}.keras.layers.{name}", writer.shared
    if name == "BatchNormalization" and literal(node.arguments.get("training") or Seq([])) not in (False, []):
        shape = getattr(spec_of(node.arguments["inputs"]), "shape", None)
        is_flat = (
            shape is not None
            and len(shape) != 4
            or any(
                n.op == "layer" and _kind(n) == "dense" and n.inputs and _is_flat(n)
                for n in nodes_in(node.arguments["inputs"])
            )
        )
        if not is_flat:
            module = shared.module_of(node.expression)
            function = shared.fresh((module, name), "FusedBatchNormalization", node.expression)
            shared.define(module, function, _FUSED.format(name=function, tf=TF))
    label = node.constant("name")
    arguments += (
        writer.keywords(node, "name")
        if isinstance(label, str) and "/" not in label and len(writer.nodes(node.expression)) < 6
        else []
    )
    return writer.call(function, [*arguments, *_dtype(writer, node)], node.expression)


def _is_flat(dense: Node) -> bool:
    shape = getattr(spec_of(dense.arguments["inputs"]), "shape", None)
    return shape is not None and len(shape) != 4


def _object(writer: Writer, node: Node, thing: Node) -> str:
    hoist = writer.shared.hoists.get(node.expression)
    if hoist and isinstance(writer, DeferredWriter) and any(held is thing for _, held in hoist.holds):
        return writer.kept(hoist)
    return writer.reach(thing, node.step.frame, node.time, node.expression)


@translates("weights")
def _layer(writer: Writer, node: Node) -> str:
    arguments = [writer.argument(node, "inputs") or "", *writer.keywords(node, "training")]
    return writer.call(_object(writer, node, node.facts.get("of", node)), arguments, node.expression)


@translates("plain_layer")
def _plain_layer(writer: Writer, node: Node) -> str:
    kind, inputs, near = _kind(node), writer.argument(node, "inputs") or "", node.expression
    if kind == "flatten":
        only(node, "inputs")
        return f"{TF}.keras.layers.Flatten({''.join(_dtype(writer, node))})({inputs})"
    if kind == "dropout":
        only(node, "inputs rate noise_shape seed training")
        rate, training = writer.argument(node, "rate") or "0.5", writer.argument(node, "training") or "False"
        if training == "False":
            return operand(inputs)
        rate = rate if training == "True" else f"{operand(rate)} if {operand(training)} else 0.0"
        return writer.call(
            f"{TF}.nn.dropout", [inputs, f"rate={rate}", *writer.keywords(node, "noise_shape seed")], near
        )
    only(node, "inputs pool_size strides padding")
    padding = node.constant("padding", "valid")
    is_written = isinstance(padding, str) and isinstance(
        node.sources.get("padding", ast.Constant("")), ast.Constant
    )
    padding = (
        writer.shared.string(padding.upper(), near)
        if is_written
        else f"{operand(writer.argument(node, 'padding') or '')}.upper()"
    )
    sizes = [writer.argument(node, parameter) or "" for parameter in ("pool_size", "strides")]
    return writer.call(
        f"{TF}.nn.{'max' if 'max' in kind else 'avg'}_pool{kind[-2:]}", [inputs, *sizes, padding], near
    )


@translates("new metric")
def _new_metric(writer: Writer, node: Node) -> str:
    only(node, f"{_METRICS[_kind(node)][1]} weights")
    return f"{TF}.keras.metrics.{_METRICS[_kind(node)][0]}()"


@translates("metric")
def _metric(writer: Writer, node: Node) -> str:
    """The pair of the value and the update; a run gets only the part that it asks for."""
    if not isinstance(writer, SliceWriter):
        raise Blocked(node, "a metric is made inside a helper function")
    value, update = (
        next(n for n in writer.nodes(node.expression) if n.op == op)
        for op in ("metric_value", "metric_update")
    )
    metric, kind, near = _object(writer, node, node), _kind(node), node.expression
    parts = [f"{metric}.result()" if writer.is_needed(value) else NOTHING, NOTHING]
    if writer.is_needed(update):
        arguments = [writer.argument(node, parameter) or "" for parameter in _METRICS[kind][1].split()]
        if kind in ("mean_squared_error", "mean_absolute_error"):
            arguments = [
                f"{TF}.{'square' if 'squared' in kind else 'abs'}({' - '.join(map(operand, arguments))})"
            ]
        elif kind not in ("mean", "accuracy", "root_mean_squared_error"):
            arguments = [f"{TF}.cast({code}, {TF}.bool)" for code in arguments]
        parts[1] = writer.call(metric, _flattened(writer, node, arguments), near)
    writer.halves[near] = parts
    return f"({', '.join(parts)})"


def _flattened(writer: Writer, node: Node, arguments: list[str]) -> list[str]:
    """An update's arguments and weights. Keras averages the rows' means, and TF1 all the values."""
    kind, weights = _kind(node), writer.argument(node, "weights")
    first = _METRICS[kind][1].split()[0]
    if weights and kind not in ("mean", "accuracy"):
        raise Blocked(node, "Keras weighs this metric in another way")
    shape = getattr(spec_of(node.arguments[first]), "shape", None)
    is_flat = shape is not None and len(shape) < 2 and (kind == "mean" or weights)
    if (kind == "accuracy" or "mean" in kind) and not is_flat:
        if weights and not isinstance(node.sources[first], ast.Name | ast.Attribute | ast.Subscript):
            raise Blocked(node, "the weights of this metric need the shape of a value that has no name")
        if weights:
            weights = f"{TF}.reshape({TF}.broadcast_to({weights}, {TF}.shape({arguments[0]})), [-1])"
        arguments = [f"{TF}.reshape({code}, [-1])" for code in arguments]
    return [*arguments, f"sample_weight={weights}"] if weights else arguments
