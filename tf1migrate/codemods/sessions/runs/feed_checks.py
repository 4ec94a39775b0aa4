"""What a run must feed, and may feed, for it to become a call."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Entry,
    Map,
    Node,
    ValueKind,
    nodes_in,
)
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import fed_dtype
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.runs import fetches
from tf1migrate.codemods.sessions.steps.requests import Request
from tf1migrate.codemods.sessions.steps.step_functions import default_of


def check_feeds(shared: Shared, run: Run, request: Request) -> None:
    for node in request.needed:
        if node.op == Op.PLACEHOLDER and node not in request.fed and "input" not in node.arguments:
            raise Obstacle.FEEDS.at(run.step, "this run needs a placeholder that it does not feed")
    for entry in run.feeds.entries.values() if isinstance(run.feeds, Map) else ():
        if isinstance(fed := entry.key, Node) and fed in request.needed:
            has_fallback = "input" in fed.arguments or fed.op != Op.PLACEHOLDER
            if not entry.certain and has_fallback and default_of(fed) is ...:
                raise Obstacle.FEEDS.at(run.step, "this run feeds a value only some of the time")
            if not (_can_be_fed(shared, fed) or _is_cell_state(run, entry, request)):
                raise Obstacle.FEEDS.at(
                    run.step, "this run feeds something that is no placeholder, and whose dtype is not known"
                )


def _can_be_fed(shared: Shared, node: Node) -> bool:
    if node.op == Op.COMPONENT:
        return not fetches.may_be_sparse(shared, node)  # its dataset knows the dtype
    is_known = node.op == Op.PLACEHOLDER or bool(fed_dtype(node)) and fetches.is_plain(node)
    return node.value_kind is ValueKind.TENSOR and is_known


def _is_cell_state(run: Run, entry: Entry, request: Request) -> bool:
    """A structure of arrays, which a recurrent layer converts by itself."""
    users = (node for node in request.needed if entry.key in node.inputs)
    is_state = getattr(entry.key, "op", "") in (Op.ZERO_STATE, Op.STATE_TUPLE) and entry.certain
    return is_state and entry.key not in nodes_in(run.fetches) and all(n.op == Op.LAYER for n in users)


def iterator_of(run: Run, read: Node) -> Node:
    iterator: Node = read.facts["iterator"]
    if iterator.facts["style"] != "string_handle":
        return iterator
    entry = run.feeds.entries.get(iterator.arguments["string_handle"]) if isinstance(run.feeds, Map) else None
    if not (entry and isinstance(entry.value, Node) and entry.value.value_kind is ValueKind.HANDLE):
        raise Obstacle.ITERATORS.at(run.step, "it is not known which iterator this run's handle stands for")
    chosen: Node = entry.value.facts["iterator"]
    return chosen
