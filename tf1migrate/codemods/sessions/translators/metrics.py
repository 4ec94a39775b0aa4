"""`tf.metrics` as Keras metrics."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, nodes_in
from tf1migrate.analysis.shapes import spec_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.codemods.sessions.translators.layers import made_object, unpacked_into
from tf1migrate.codemods.sessions.translators.variables import only
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF

_COUNTS = ("precision", "recall", "true_positives", "true_negatives", "false_positives", "false_negatives")
_ERRORS = {"mean_squared_error": "square", "mean_absolute_error": "abs"}
_BY_CLASS = ("mean_iou", "mean_per_class_accuracy")
_CLASSES = {
    "mean": "Mean",
    "accuracy": "Accuracy",
    "root_mean_squared_error": "RootMeanSquaredError",
    "mean_iou": "MeanIoU",
    **dict.fromkeys(_ERRORS, "Mean"),
    **{name: name.title().replace("_", "") for name in _COUNTS},
}
_AUC = '''\
class {name}({tf}.keras.metrics.AUC):
    """Smooths the rates as TF1 did, so that data with no positives scores 1. Keras scores it 0."""

    def result(self):
        recall = (self.true_positives + 1e-6) / (self.true_positives + self.false_negatives + 1e-6)
        fallout = self.false_positives / (self.false_positives + self.true_negatives + 1e-6)
        return {tf}.reduce_sum((fallout[:-1] - fallout[1:]) * (recall[:-1] + recall[1:]) / 2)'''
_PER_CLASS = '''\
class {name}({tf}.keras.metrics.MeanIoU):
    """The mean of each class's accuracy, where a class that was never seen counts as 0."""

    def per_class(self):
        counts = {tf}.cast(self.total_cm, {tf}.float32)
        return {tf}.math.divide_no_nan({tf}.linalg.diag_part(counts), {tf}.reduce_sum(counts, 1))

    def result(self):
        return {tf}.reduce_mean(self.per_class())'''
_SUBCLASSES = {"auc": ("AUC", _AUC), "mean_per_class_accuracy": ("MeanPerClassAccuracy", _PER_CLASS)}


def _kind(node: Node) -> str:
    return str(node.facts["symbol"]).rpartition(".")[2]


def _operands(node: Node) -> list[str]:
    return ["values"] if _kind(node) == "mean" else ["labels", "predictions"]


@translates("new metric")
def _new_metric(writer: Writer, node: Node) -> str:
    kind, shared, near = _kind(node), writer.shared, node.expression
    only(node, f"{' '.join(_operands(node))} weights num_classes num_thresholds curve")
    if node.constant("curve", "ROC") != "ROC":
        raise Obstacle.LAYERS.at(node, "Keras sums the area under this curve in another way")
    if nodes_in(
        *(node.arguments[name] for name in ("num_classes", "num_thresholds") if name in node.arguments)
    ):
        raise Obstacle.LAYERS.at(node, "the size of this metric is a tensor")
    if kind in _SUBCLASSES:
        module, (stem, text) = shared.module_of(near), _SUBCLASSES[kind]
        function = shared.fresh((module, kind), stem, near)
        shared.define(module, function, text.format(name=function, tf=TF))
    else:
        function = f"{TF}.keras.metrics.{_CLASSES[kind]}"
    return templates.call(function, writer.keywords(node, "num_classes num_thresholds"))


@translates(Op.METRIC)
def _metric(writer: Writer, node: Node) -> str:
    """The pair of the value and the update; a run gets only the part that it asks for."""
    if not isinstance(writer, SliceWriter):
        raise Obstacle.LAYERS.at(node, "a metric is made in the middle of other code")
    value, update = (
        next(n for n in writer.nodes(node.expression) if n.op == op)
        for op in (Op.METRIC_VALUE, Op.METRIC_UPDATE)
    )
    metric = made_object(writer, node, node)
    parts = [
        f"{metric}.result()" if writer.is_needed(value) else NOTHING,
        _update(writer, node, metric) if writer.is_needed(update) else NOTHING,
    ]
    if targets := unpacked_into(node.expression):
        pairs = [(writer.text(t), code) for t, code in zip(targets, parts, strict=False) if code != NOTHING]
        writer.restated[node.step.statement] = "\n".join(f"{name} = {code}" for name, code in reversed(pairs))
    return f"({', '.join(parts)})"


def _update(writer: Writer, node: Node, metric: str) -> str:
    kind = _kind(node)
    arguments = [writer.argument(node, parameter) or "" for parameter in _operands(node)]
    weights = _weights(writer, node, arguments[0])
    if _needs_flattening(node, weights):
        arguments = [f"{TF}.reshape({code}, [-1])" for code in arguments]
    if kind in _ERRORS:
        arguments = [f"{TF}.{_ERRORS[kind]}({' - '.join(map(operand, arguments))})"]
    elif kind in _COUNTS:
        arguments = [f"{TF}.cast({code}, {TF}.bool)" for code in arguments]
    arguments += [f"sample_weight={weights}"] if weights else []
    if kind not in _BY_CLASS:
        return templates.call(metric, arguments)
    # The update of these gave the counts, not the metric.
    writer.before.append(templates.call(f"{metric}.update_state", arguments))
    return f"{TF}.cast({metric}.total_cm, {TF}.float64)" if kind == "mean_iou" else f"{metric}.per_class()"


def _rank(node: Node, parameter: str) -> int | None:
    return getattr(spec_of(node.arguments[parameter]), "rank", None)


def _needs_flattening(node: Node, weights: str | None) -> bool:
    """Keras averages the rows' means, and TF1 all the values."""
    kind = _kind(node)
    if all(_rank(node, parameter) in (0, 1) for parameter in _operands(node)) and (weights or kind == "mean"):
        return False
    return bool(weights) or kind not in (*_COUNTS, *_BY_CLASS, "auc")


def _weights(writer: Writer, node: Node, first_code: str) -> str | None:
    """One weight for each value that the update is given."""
    weights, first = writer.argument(node, "weights"), _operands(node)[0]
    if weights and _kind(node) in _BY_CLASS:
        raise Obstacle.LAYERS.at(node, "Keras rounds the weighted counts of this metric")
    if not weights or not _needs_flattening(node, weights):
        return weights
    if not isinstance(node.sources[first], ast.Name | ast.Attribute | ast.Subscript):
        raise Obstacle.OUT_OF_SCOPE.at(
            node, "the weights of this metric need the shape of a value that has no name"
        )
    if (_rank(node, "weights"), _rank(node, first)) == (1, 2):
        weights = f"{TF}.expand_dims({weights}, -1)"
    return f"{TF}.reshape({TF}.broadcast_to({weights}, {TF}.shape({first_code})), [-1])"
