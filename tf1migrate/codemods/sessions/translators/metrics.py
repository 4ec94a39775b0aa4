"""`tf.metrics` as Keras metrics."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, nodes_in
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes import spec_of
from tf1migrate.codemods.sessions import templates
from tf1migrate.codemods.sessions.checks.nodes import checks, only
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.program import TracedProgram
from tf1migrate.codemods.sessions.steps.slices import SliceWriter
from tf1migrate.codemods.sessions.templates import operand
from tf1migrate.codemods.sessions.translators.layers import made_object
from tf1migrate.codemods.sessions.writer import NOTHING, Writer, translates
from tf1migrate.core.imports import TF

_COUNTS = ("precision", "recall", "true_positives", "true_negatives", "false_positives", "false_negatives")
_ERRORS = {"mean_squared_error": "square", "mean_absolute_error": "abs"}
_CLASSES = {
    "mean": "Mean",
    "accuracy": "Accuracy",
    "root_mean_squared_error": "RootMeanSquaredError",
    "mean_iou": "MeanIoU",
    **dict.fromkeys(_ERRORS, "Mean"),
    **{name: name.title().replace("_", "") for name in _COUNTS},
}


def _kind(node: Node) -> str:
    return str(node.facts["symbol"]).rpartition(".")[2]


def _operands(node: Node) -> list[str]:
    return ["values"] if _kind(node) == "mean" else ["labels", "predictions"]


@checks(Op.METRIC)
def _check_metric(_: TracedProgram, node: Node) -> None:
    only(node, f"{' '.join(_operands(node))} weights num_classes")
    if "num_classes" in node.arguments and nodes_in(node.arguments["num_classes"]):
        raise Obstacle.LAYERS.at(node, "the size of this metric is a tensor")
    if _kind(node) == "mean_iou" and node.constant("weights") is not None:
        raise Obstacle.LAYERS.at(node, "Keras rounds the weighted counts of this metric")


def new_metric(writer: Writer, node: Node) -> str:
    return templates.call(f"{TF}.keras.metrics.{_CLASSES[_kind(node)]}", writer.keywords(node, "num_classes"))


@translates(Op.METRIC)
def _metric(writer: Writer, node: Node) -> str:
    """The pair of the value and the update; a run gets only the part that it asks for."""
    if not isinstance(writer, SliceWriter):
        raise Obstacle.LAYERS.at(node, "a metric is made in the middle of other code")
    value, update = (
        next(n for n in writer.nodes(node.expression) if n.op == op)
        for op in (Op.METRIC_VALUE, Op.METRIC_UPDATE)
    )
    metric = made_object(writer, node)
    parts = [
        f"{metric}.result()" if writer.is_needed(value) else NOTHING,
        _update(writer, node, metric) if writer.is_needed(update) else NOTHING,
    ]
    if targets := _unpacked_into(node.expression):
        pairs = [(writer.text(t), code) for t, code in zip(targets, parts, strict=False) if code != NOTHING]
        writer.restated[node.step.statement] = "\n".join(f"{name} = {code}" for name, code in reversed(pairs))
    return f"({', '.join(parts)})"


def _unpacked_into(call: ast.AST) -> list[ast.expr] | None:
    """The targets of `a, b = call()`."""
    match parent(call):
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)]):
            return None if any(isinstance(target, ast.Starred) for target in targets) else targets
    return None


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
    if kind != "mean_iou":
        return templates.call(metric, arguments)
    # The update of this one gave the counts, not the metric.
    writer.before.append(templates.call(f"{metric}.update_state", arguments))
    return f"{TF}.cast({metric}.total_cm, {TF}.float64)"


def _rank(node: Node, parameter: str) -> int | None:
    return getattr(spec_of(node.arguments[parameter]), "rank", None)


def _needs_flattening(node: Node, weights: str | None) -> bool:
    """Keras averages the rows' means, and TF1 all the values."""
    kind = _kind(node)
    if all(_rank(node, parameter) in (0, 1) for parameter in _operands(node)) and (weights or kind == "mean"):
        return False
    return bool(weights) or kind not in (*_COUNTS, "mean_iou")


def _weights(writer: Writer, node: Node, first_code: str) -> str | None:
    """One weight for each value that the update is given."""
    weights, first = writer.argument(node, "weights"), _operands(node)[0]
    if not weights or not _needs_flattening(node, weights):
        return weights
    if not isinstance(node.sources[first], ast.Name | ast.Attribute | ast.Subscript):
        raise Obstacle.OUT_OF_SCOPE.at(
            node, "the weights of this metric need the shape of a value that has no name"
        )
    if (_rank(node, "weights"), _rank(node, first)) == (1, 2):
        weights = f"{TF}.expand_dims({weights}, -1)"
    return f"{TF}.reshape({TF}.broadcast_to({weights}, {TF}.shape({first_code})), [-1])"
