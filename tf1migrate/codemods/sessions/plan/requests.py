"""What one run, or something that stands in for one, asks of the graph."""

from __future__ import annotations

from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Map, Node, Step, ValueKind, literal
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.binding_time import Staging, fed_nodes


@dataclass
class Request:
    """What one run asks of the graph."""

    needed: dict[Node, None]
    fed: list[Node]
    step: Step | None  # None for a value that nothing ever fetches
    time: int
    last_use: int  # the time of the last run that computes the same
    iterators: dict[Node, Node]  # for each `get_next`, the iterator that it reads
    flags: set[Node]  # placeholders that stay Python booleans
    supplied: list[Node] = field(default_factory=list)  # the `get_next` nodes whose element the caller passes
    converted: bool = False  # the caller casts the feeds


def request_of(staging: Staging, run: Run) -> Request:
    needed = staging.needed[run]
    iterators = {node: iterator_of(run, node) for node in needed if node.op == Op.GET_NEXT}
    last_use = staging.last_runs[work] if (work := staging.computation_of(run)) else run.time
    return Request(needed, fed_nodes(run), run.step, run.time, last_use, iterators, flags_in(staging, needed))


def request_for(staging: Staging, output: Node, time: int) -> Request:
    """For a value that no run asks for. Every placeholder that has no default counts as fed."""
    needed = staging.evaluating([output], [])
    fed = [node for node in needed if node.op == Op.PLACEHOLDER and "input" not in node.arguments]
    iterators = {node: node.facts["iterator"] for node in needed if node.op == Op.GET_NEXT}
    return Request(needed, fed, None, time, time, iterators, flags_in(staging, needed))


def flags_in(staging: Staging, needed: dict[Node, None]) -> set[Node]:
    """The placeholders that only tell layers whether they are training."""
    return {
        node
        for node in needed
        if node.op == Op.PLACEHOLDER
        and (users := staging.users.get(node))
        and all(user.arguments.get("training") is node for user in users)
    }


def is_traceable(request: Request) -> bool:
    """Under `tf.function`, a layer must be told by a Python value whether it is training."""
    layers = (node for node in request.needed if node.op in (Op.LAYER, Op.DROPOUT))
    switches = (layer.arguments.get("training") for layer in layers)
    return all(switch in request.flags for switch in switches if isinstance(switch, Node))


def iterator_of(run: Run, read: Node) -> Node:
    iterator: Node = read.facts["iterator"]
    if iterator.facts["style"] != "string_handle":
        return iterator
    entry = run.feeds.entries.get(iterator.arguments["string_handle"]) if isinstance(run.feeds, Map) else None
    if not (entry and isinstance(entry.value, Node) and entry.value.value_kind is ValueKind.HANDLE):
        raise Obstacle.ITERATORS.at(run.step, "it is not known which iterator this run's handle stands for")
    chosen: Node = entry.value.facts["iterator"]
    return chosen


def default_of(node: Node) -> object:
    """The constant that a placeholder has when it is not fed; `...` if there is none."""
    given = node.arguments.get("input") if node.op == Op.PLACEHOLDER else None
    if isinstance(given, Node) and given.op == "constant" and "shape" not in given.arguments:
        given = given.arguments.get("value")
    known = literal(given) if given else ...
    return known if isinstance(known, bool | int | float | str) else ...
