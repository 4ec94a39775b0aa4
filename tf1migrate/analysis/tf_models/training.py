"""Optimizers, gradients, checkpoints and summaries."""

from __future__ import annotations

import re

from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.tensorflow import TracedCall, field, function, method
from tf1migrate.analysis.interpreter.values import (
    Const,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    literal,
    members,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.tf_models.sessions import unique_name
from tf1migrate.analysis.tf_models.slots import SLOT_NAMES, add_slots
from tf1migrate.analysis.tf_models.variables import (
    added_to,
    collect,
    collection_key,
    trainable_variables,
)
from tf1migrate.catalog.symbols import Kind

SCHEDULES = (
    "exponential_decay",
    "piecewise_constant",
    "polynomial_decay",
    "inverse_time_decay",
    "cosine_decay",
    "cosine_decay_restarts",
    "natural_exp_decay",
)


@function(*(f"train.{name}Optimizer" for name in SLOT_NAMES))
def _optimizer(call: TracedCall) -> Value:
    return call.node(ValueKind.OPTIMIZER, Op.OPTIMIZER, Kind.STATE, [], slots={})


@function(*(f"train.{name}" for name in SCHEDULES))
def _schedule(call: TracedCall) -> Value:
    return call.node(ValueKind.TENSOR, Op.SCHEDULE, Kind.PURE)


def _variables(call: TracedCall) -> Value:
    return call["var_list"] if call.has("var_list") else trainable_variables(call.interpreter)


def _update(call: TracedCall, op: Op, inputs: list[Node], variables: list[Node]) -> Node:
    optimizer, step = call.receiver, nodes_in(call["global_step"])
    gradients = [node for node in upstream(inputs) if node.op in (Op.GRADIENTS, Op.COMPUTE_GRADIENTS)]
    losses = [
        y
        for node in gradients
        for y in nodes_in(node.arguments.get("ys") or node.arguments.get("loss", Const(None)))
    ]
    losses = inputs if op == Op.MINIMIZE else losses
    inputs = [*inputs, *nodes_in(*optimizer.arguments.values()), *step]
    update = call.node(
        ValueKind.OPERATION,
        op,
        Kind.EFFECT,
        inputs,
        optimizer=optimizer,
        variables=variables,
        writes=variables + step,
    )
    add_slots(call.interpreter, update, losses)
    return update


@method(ValueKind.OPTIMIZER, "minimize", "loss global_step var_list gate_gradients aggregation_method")
def _minimize(call: TracedCall) -> Value:
    loss = nodes_in(call["loss"])
    reached = upstream(loss)
    return _update(call, Op.MINIMIZE, loss, [v for v in nodes_in(_variables(call)) if v in reached])


def _gradient(call: TracedCall, whole: Node, of: Value) -> Node:
    node = call.interpreter.node(
        Op.GRADIENT, ValueKind.TENSOR, call.site, {"self": whole, "of": of}, inputs=[whole]
    )
    node.facts["may_be_none"] = True
    return node


@method(ValueKind.OPTIMIZER, "compute_gradients", "loss var_list gate_gradients aggregation_method")
def _compute_gradients(call: TracedCall) -> Value:
    interpreter, variables = call.interpreter, nodes_in(_variables(call))
    whole = call.node(
        ValueKind.TENSOR, Op.COMPUTE_GRADIENTS, Kind.PURE, nodes_in(call["loss"]), variables=variables
    )
    pairs = [interpreter.seq([_gradient(call, whole, variable), variable], "tuple") for variable in variables]
    return interpreter.seq(list(pairs), exact=getattr(_variables(call), "exact", False))


@function("gradients")
def _gradients(call: TracedCall) -> Value:
    given = call["xs"]
    whole = call.node(ValueKind.TENSOR, Op.GRADIENTS, Kind.PURE, variables=nodes_in(given))
    sources = given.items if isinstance(given, Seq) else [given]
    return call.interpreter.seq(
        [_gradient(call, whole, source) for source in sources], exact=getattr(given, "exact", True)
    )


@method(ValueKind.OPTIMIZER, "apply_gradients", "grads_and_vars global_step name")
def _apply_gradients(call: TracedCall) -> Value:
    given = nodes_in(call["grads_and_vars"])
    pairs = members(call["grads_and_vars"])
    is_paired = all(isinstance(pair, Seq) and pair.exact and len(pair.items) == 2 for pair in pairs)
    targets = nodes_in(*(members(pair)[1] for pair in pairs)) if pairs and is_paired else given
    return _update(
        call, Op.APPLY_GRADIENTS, given, [node for node in targets if node.value_kind is ValueKind.VARIABLE]
    )


@function("train.Saver")
def _saver(call: TracedCall) -> Value:
    everything = [variable for variable in call.interpreter.variables() if not variable.facts.get("local")]
    variables = nodes_in(call["var_list"]) if call.has("var_list") else everything
    return call.node(ValueKind.SAVER, Op.SAVER, Kind.GRAPH, [], variables=variables)


@method(
    ValueKind.SAVER,
    "save",
    "sess save_path global_step latest_filename meta_graph_suffix write_meta_graph write_state",
)
@method(ValueKind.SAVER, "restore", "sess save_path")
def _save_or_restore(call: TracedCall) -> Value:
    call.marker(Op(call.name[1:]), writes=call.receiver.facts["variables"] if call.name == ".restore" else [])
    return Unknown()


@field(ValueKind.SAVER, "last_checkpoints")
def _last_checkpoints(call: TracedCall) -> Value:
    return Unknown()


@function("summary.scalar", "summary.histogram", "summary.image")
def _summary(call: TracedCall) -> Value:
    name = literal(call["name"])
    name = re.sub(r"[^-/\w.]", "_", name).lstrip("/") if isinstance(name, str) else name  # as TF1 cleans it
    summary = call.node(ValueKind.SUMMARY, Op.SUMMARY, Kind.PURE, tag=unique_name(call.interpreter, name))
    collect(call.interpreter, "summaries", summary)
    return summary


@function("summary.merge_all")
def _merge_all(call: TracedCall) -> Value | None:
    summaries = [value for value, _ in added_to(call.interpreter, "summaries")]
    is_plain = set(call.arguments) <= {"key"} and collection_key(call["key"]) in (None, "summaries")
    return call.node(ValueKind.SUMMARY, Op.MERGED, Kind.PURE, nodes_in(*summaries)) if is_plain else None


@function("summary.merge")
def _merge(call: TracedCall) -> Value:
    return call.node(ValueKind.SUMMARY, Op.MERGED, Kind.PURE)


@function("Summary", "Summary.Value")
@function("core.framework.summary_pb2.Summary", "core.framework.summary_pb2.Summary.Value")
def _own_summary(call: TracedCall) -> Value:
    """One that the program puts together from numbers."""
    call.interpreter.lose_sight(
        [value for value in call.arguments.values() if not isinstance(value, Seq)], "a summary"
    )
    return call.node(
        ValueKind.CONTEXT, Op.OWN_SUMMARY if "value" in call.arguments else Op.OWN_VALUE, Kind.HOST, []
    )


@function("summary.FileWriter")
def _writer(call: TracedCall) -> Value:
    return call.node(ValueKind.WRITER, Op.WRITER, Kind.GRAPH, [])


@method(ValueKind.WRITER, "add_summary", "summary global_step")
@method(ValueKind.WRITER, "add_graph flush close", "graph")
def _write(call: TracedCall) -> Value:
    call.marker(ApiName(f"writer{call.name}"))
    return Const(None)
