"""Streaming metrics: each is a value, an update, and state out of sight."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, function
from tf1migrate.analysis.interpreter.values import Value, ValueKind, literal, nodes_in
from tf1migrate.analysis.tf_models.sessions import unique_name
from tf1migrate.analysis.tf_models.variables import new_variable
from tf1migrate.catalog.symbols import Kind

_METRICS = (
    "accuracy mean precision recall mean_iou "
    "mean_squared_error mean_absolute_error root_mean_squared_error "
    "true_positives true_negatives false_positives false_negatives"
)


@function(*(f"metrics.{name}" for name in _METRICS.split()))
def _metric(call: TracedCall) -> Value:
    stem = call.name.removeprefix("metrics.")
    name = unique_name(call.interpreter, literal(call["name"]) or stem)
    metric = call.node(ValueKind.METRIC, Op.METRIC, Kind.STATE, [])
    state = new_variable(call, name and f"{name}/total", False, local=True, metric=metric, owner=metric)
    value = call.node(ValueKind.TENSOR, Op.METRIC_VALUE, Kind.PURE, [state], metric=metric)
    inputs = [*nodes_in(*call.arguments.values()), state]
    update = call.node(ValueKind.TENSOR, Op.METRIC_UPDATE, Kind.EFFECT, inputs, metric=metric, writes=[state])
    return call.interpreter.seq([value, update], "tuple")
