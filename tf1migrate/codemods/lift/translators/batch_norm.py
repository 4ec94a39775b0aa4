"""Batch norm. Keras moves the averages whenever it trains, and TF1 only in the runs that asked for it."""

from __future__ import annotations

from tf1migrate.analysis.graph.trace import Run
from tf1migrate.analysis.graph.values import Const, Node, Role, Unknown, literal
from tf1migrate.analysis.graph.variables import collection_key
from tf1migrate.analysis.specs import spec_of
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.lift.plan.shared import Shared
from tf1migrate.codemods.lift.plan.units import nodes_under
from tf1migrate.codemods.lift.steps.items import Item
from tf1migrate.codemods.lift.steps.slices import SliceWriter
from tf1migrate.codemods.lift.writer import Writer
from tf1migrate.core.imports import TF

_FUSED = '''\
class {name}({tf}.keras.layers.BatchNormalization):
>"""Tracks the unbiased variance of {what}, as TF1 did. Keras tracks the biased one."""

>def call(self, inputs, training=False):
>>outputs = super().call(inputs, training=training)
>>rank, [axis] = len(inputs.shape), {tf}.nest.flatten(self.axis)
>>if training and self.trainable and rank {test}:
>>>variance = {tf}.math.reduce_variance(inputs, [a for a in range(rank) if a != axis % rank])
>>>count = {tf}.cast({tf}.size(inputs) // {tf}.size(variance), variance.dtype)
>>>self.moving_variance.assign_add((1 - self.momentum) * variance / {tf}.maximum(count - 1, 1))
>>return outputs'''
_OF_IMAGES = {"what": "images", "test": "== 4"}
_OF_ROWS_TOO = {"what": "rows and images", "test": "in (2, 4)"}
_LEAST_EPSILON = 1e-5  # the fused operation took no smaller one


def _may_train(run: Run, call: Node) -> bool:
    given = call.arguments.get("training", Const(False))
    if isinstance(given, Node):
        entry = getattr(run.feeds, "entries", {}).get(given)
        if entry and not entry.certain:
            return True
        given = entry.value if entry else given.arguments.get("input", Unknown())
    return literal(given) not in (False, None)


def _is_called(shared: Shared, run: Run, call: Node) -> bool:
    """A step holds a statement whole, so it also calls the layers there that the run had no need of."""
    needed, anchor = shared.staging.needed[run], shared.units.anchor(call.step)
    steps = (step for step in shared.trace.steps[anchor.statement] if step.frame is anchor.frame)
    computed = (n for n in nodes_under(*steps) if n in shared.staging.per_run and n.role is not Role.VARIABLE)
    return call in needed or not needed.keys().isdisjoint(computed)


def _moves(shared: Shared, run: Run, layer: Node) -> bool | None:
    """Whether a run moves a layer's averages; None if it does not train the layer."""
    needed, users = shared.staging.needed[run], shared.staging.users
    found = {
        "writes" in call.facts
        and call in needed
        or any(user.op == "moving_update" and user in needed for user in users[call])
        for call in layer.facts["calls"]
        if _may_train(run, call) and _is_called(shared, run, call)
    }
    if len(found) > 1:
        raise Blocked(run.step, "this run trains a batch norm twice, and moves its averages only once")
    return found.pop() if found else None


def _outcomes(shared: Shared, layer: Node) -> set[bool | None]:
    """Of all the layers that one piece of code makes, since that code is written once."""
    if "outcomes" not in layer.facts:
        alike = [node for node in shared.staging.made_at[layer.expression] if node.op == layer.op]
        found = {_moves(shared, run, one) for one in alike for run in shared.trace.runs} - {None}
        for one in alike:
            one.facts["outcomes"] = found
    outcomes: set[bool | None] = layer.facts["outcomes"]
    return outcomes


def never_moves(shared: Shared, layer: Node) -> bool:
    return _outcomes(shared, layer) == {False}


def class_of(writer: Writer, layer: Node) -> str | None:
    """The subclass that a layer needs, if it needs one."""
    shared, near = writer.shared, layer.expression
    outcomes, ranks = _outcomes(shared, layer), _fused_ranks(layer)
    if outcomes and layer.constant("trainable", True) is not True:
        raise Blocked(layer, "a frozen batch norm still trained on each batch in TF1, and does not in Keras")
    if layer.facts["symbol"].startswith("contrib.") and "updates_collections" in layer.arguments:
        _check_collection(layer)
    may_be_fused = any(_rank(call) in (None, *ranks) for call in layer.facts["calls"]) and ranks
    epsilon = layer.constant("epsilon")
    if may_be_fused and isinstance(epsilon, float) and epsilon < _LEAST_EPSILON:
        raise Blocked(layer, "TF1 raised so small an epsilon for some shapes of input")
    if not (may_be_fused and True in outcomes):
        return None
    module = shared.module_of(near)
    name = shared.fresh((module, ranks), "FusedBatchNormalization", near)
    shared.define(module, name, _FUSED.format(name=name, tf=TF, **_OF_ROWS_TOO if 2 in ranks else _OF_IMAGES))
    return name


def _check_collection(layer: Node) -> None:
    given = layer.arguments["updates_collections"]
    if literal(given) is not None and collection_key(given) != "update_ops":
        raise Blocked(layer, "this batch norm puts its updates in a collection of its own")


def _fused_ranks(layer: Node) -> tuple[int, ...]:
    """The ranks of input for which TF1 took the fused operation, which corrects the variance."""
    fused = layer.constant("fused")
    if fused is ...:
        raise Blocked(layer, "it is not known whether this batch norm is fused")
    if fused is False or layer.constant("axis", -1) == 2:
        return ()
    return (2, 4) if layer.facts["symbol"].startswith("contrib.") else (4,)


def _rank(call: Node) -> int | None:
    return getattr(spec_of(call.arguments["inputs"]), "rank", None)


def momentum_items(writer: SliceWriter) -> list[Item]:
    """Where only some runs move a layer's averages, each step that trains it first sets its momentum."""
    shared, request = writer.shared, writer.request
    layers = [node for node in shared.trace.nodes if node.facts.get("kind") == "batch_normalization"]
    run = next((run for run in shared.trace.runs if run.time == request.time and request.step), None)
    lines = []
    for layer in layers:
        if run and len(_outcomes(shared, layer)) > 1 and (moves := _moves(shared, run, layer)) is not None:
            place = (writer.unit.frames[-1], run.time, run.call)
            momentum = layer.arguments.get("momentum", Const(0.99))
            value = writer.reach(momentum, *place) if moves else "1.0  # this step leaves the averages alone"
            lines.append(f"{writer.reach(layer, *place)}.momentum = {value}")
    return [Item(lines, 0)] if lines else []
