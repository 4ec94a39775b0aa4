"""Variables of a flow that code outside the dataset needs too: names, lengths, shapes or a single example."""

from __future__ import annotations

import ast

from tf1migrate.codemods.data.streams.branches import live_names, settled
from tf1migrate.codemods.data.streams.context import WalkContext
from tf1migrate.codemods.data.streams.flows import Flow, Sink
from tf1migrate.codemods.data.streams.sharing import share
from tf1migrate.codemods.data.streams.state import WalkState
from tf1migrate.codemods.data.streams.variables import SELF, ahead, following, shared
from tf1migrate.core.imports import support
from tf1migrate.source.syntax import is_elif


def observe(walk: WalkContext, flow: Flow, statement: ast.stmt, state: WalkState) -> None:
    """Give the flow's variables their values before a statement that stays where it is. The flow goes on."""
    edits, take_one = walk.edits, walk.job.take_one
    if flow.observed and flow.observed == flow.inputs and not flow.pending:
        return
    if is_elif(statement) or take_one and flow.observed:
        raise edits.blocked(statement, "needs a single example at a second stage of its preparation")
    if not (flow.is_settled and flow.inputs[0].is_packed):
        names = live_names(walk, flow, [statement, *following(statement)])
        edits.put_before(statement, settled(walk, flow, names, statement, state, packs=True), True)
    if take_one:
        if kept := next((name for name in flow.given if "." in name), None):
            raise edits.blocked(statement, f"needs `{kept}`, a single example, beside its batch")
        share(walk, flow, statement, state)
    given = flow.inputs[0]
    values = f"{support('packing')}.traced({given.dataset})"
    if take_one:
        values = f"{take_one(statement, given.dataset)}.unpack()"
    edits.put_before(statement, f"{given.targets} = {values}", above_comments=True)
    flow.observed = list(flow.inputs)
    walk.observed.update(given.names)


def observe_if_needed_later(
    walk: WalkContext, statement: ast.stmt, sinks: list[Sink], state: WalkState
) -> bool:
    """For a statement that ends flows. Returns whether later code needs them, other than to batch them."""
    rest = [later for later in ahead(statement) if later not in walk.job.ignored]
    if not state.observe or walk.job.kept or walk.job.share and not walk.holders.isdisjoint(rest):
        return False
    variables = walk.variables
    later = variables.needed(rest, variables.assigned(statement)) - SELF
    flows = state.holding(variables.reads(*(carrier for sink in sinks for carrier in sink.carriers)))
    wanted = [flow for flow in flows if shared(flow.held, later)]
    for flow in wanted:
        observe(walk, flow, statement, state)
    return bool(wanted)
