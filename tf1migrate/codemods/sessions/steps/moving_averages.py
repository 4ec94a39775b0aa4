"""Keras moves a batch norm's averages whenever it trains, and TF1 only in the runs that asked for it."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Const, Node, Unknown, ValueKind, literal
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.function_kinds import nodes_under
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.steps.items import Item
from tf1migrate.codemods.sessions.steps.slices import SliceWriter


def never_moves(shared: Shared, layer: Node) -> bool:
    return outcomes_of(shared, layer) == {False}


def momentum_items(writer: SliceWriter) -> list[Item]:
    """Where only some runs move a layer's averages, each step that trains it first sets its momentum."""
    shared, request = writer.shared, writer.request
    layers = [node for node in shared.trace.nodes if node.facts.get("layer_kind") == "batch_normalization"]
    run = next((run for run in shared.trace.runs if run.time == request.time and request.step), None)
    lines = []
    for layer in layers:
        if run and len(outcomes_of(shared, layer)) > 1 and (moves := _moves(shared, run, layer)) is not None:
            place = (writer.unit.frames[-1], run.time, run.call)
            momentum = layer.arguments.get("momentum", Const(0.99))
            value = writer.reach(momentum, *place) if moves else "1.0  # this step leaves the averages alone"
            lines.append(f"{writer.reach(layer, *place)}.momentum = {value}")
    return [Item(shared.copies, lines, 0)] if lines else []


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
    computed = (
        n
        for n in nodes_under(*steps)
        if n in shared.staging.per_run and n.value_kind is not ValueKind.VARIABLE
    )
    return call in needed or not needed.keys().isdisjoint(computed)


def _moves(shared: Shared, run: Run, layer: Node) -> bool | None:
    """Whether a run moves a layer's averages; None if it does not train the layer."""
    needed, users = shared.staging.needed[run], shared.staging.users
    found = {
        "writes" in call.facts
        and call in needed
        or any(user.op == Op.MOVING_UPDATE and user in needed for user in users[call])
        for call in layer.facts["calls"]
        if _may_train(run, call) and _is_called(shared, run, call)
    }
    if len(found) > 1:
        raise Obstacle.LAYERS.at(
            run.step, "this run trains a batch norm twice, and moves its averages only once"
        )
    return found.pop() if found else None


def outcomes_of(shared: Shared, layer: Node) -> set[bool | None]:
    """Of all the layers that one piece of code makes, since that code is written once."""
    if "outcomes" not in layer.facts:
        alike = [node for node in shared.staging.made_at[layer.expression] if node.op == layer.op]
        found = {_moves(shared, run, one) for one in alike for run in shared.trace.runs} - {None}
        for one in alike:
            one.facts["outcomes"] = found
    outcomes: set[bool | None] = layer.facts["outcomes"]
    return outcomes
