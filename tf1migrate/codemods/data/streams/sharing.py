"""Examples that several batches take. Each went to only one of them, so the batches share an iterator."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from tf1migrate.analysis.scopes import ancestors
from tf1migrate.codemods.data.streams.branches import live_names, settled
from tf1migrate.codemods.data.streams.context import WalkContext
from tf1migrate.codemods.data.streams.flows import Flow, Sink
from tf1migrate.codemods.data.streams.state import WalkState
from tf1migrate.codemods.data.streams.variables import SELF, falls_through, following, shared
from tf1migrate.source.syntax import is_elif


def share_if_needed_later(
    walk: WalkContext, statement: ast.stmt, state: WalkState, side_by_side: Sequence[Sink] = ()
) -> list[Flow]:
    """For a statement that may end flows. Returns those that must go on after it."""
    has_sinks = any(statement in (sink.node, *ancestors(sink.node)) for sink in walk.job.sinks)
    if not walk.job.share or not has_sinks or is_elif(statement):
        return []
    variables, assigned = walk.variables, set[str]()
    flows = state.holding(variables.needed([statement], assigned))
    later = variables.needed(following(statement), assigned) - SELF if falls_through([statement]) else set()
    takers = [variables.reads(*sink.carriers) for sink in side_by_side]
    wanted = [f for f in flows if shared(f.held, later) or sum(bool(shared(f.held, t)) for t in takers) > 1]
    for flow in wanted:
        share(walk, flow, statement, state)
    return wanted


def share_with_loop(walk: WalkContext, loop: ast.For, state: WalkState) -> list[Flow]:
    """The flows from which each pass of a loop takes examples."""
    flows = state.holding(walk.variables.needed([loop])) if walk.job.share else []
    state.check_untouched(loop, [loop.iter])
    for flow in flows:
        share(walk, flow, loop, state)
        if names := shared(flow.held, walk.variables.written(loop)):
            raise walk.edits.blocked(loop, f"changes `{min(names)}`, a single example, at each pass")
    return flows


def hoisted_sink(walk: WalkContext, loop: ast.For, state: WalkState) -> Sink | None:
    """Where each pass makes the same batch of the same examples, one iterator over batches serves all."""
    variables = walk.variables
    inside = [place for place in walk.places if loop in ancestors(place)]
    sink = next((sink for sink in walk.job.sinks if [sink.node] == inside), None)
    if not walk.job.share or sink is None or sink.hoist is None or not isinstance(sink.node, ast.Call):
        return None
    flows = state.holding(variables.reads(*sink.carriers))
    held = {name for flow in flows for name in flow.held}
    carried = {node for carrier in sink.carriers for node in ast.walk(carrier)}
    others = [node for node in ast.walk(loop) if isinstance(node, ast.Name) and node not in carried]
    arguments = [*sink.node.args, *(keyword for keyword in sink.node.keywords if keyword.arg != "name")]
    is_wanted_elsewhere = shared(held, variables.reads(*others) | variables.needed(following(loop)))
    if not flows or is_wanted_elsewhere or shared(variables.reads(*arguments), variables.written(loop)):
        return None
    sink.hoist(loop)
    return sink


def share(walk: WalkContext, flow: Flow, statement: ast.stmt, state: WalkState) -> None:
    assert walk.job.share
    edits = walk.edits
    if not flow.is_settled:
        names = live_names(walk, flow, [statement, *following(statement)])
        edits.put_before(statement, settled(walk, flow, names, statement, state), above_comments=True)
    given = flow.inputs[0]
    variable = given.dataset
    if not flow.is_shared:
        code, variable = (
            walk.job.share(statement, given.dataset),
            edits.new_name(statement, "shared_examples"),
        )
        edits.put_before(statement, f"{variable} = {code}", above_comments=True)
    was_observed, flow.inputs = flow.observed == flow.inputs, [replace(given, dataset=variable, is_own=False)]
    flow.observed = list(flow.inputs) if was_observed else flow.observed
    flow.is_shared = flow.has_ended = True
