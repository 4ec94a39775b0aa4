"""What one run, or something that stands in for one, asks of the graph."""

from __future__ import annotations

from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, Step
from tf1migrate.codemods.sessions.plan.binding_time import Staging


@dataclass
class Request:
    """What one run asks of the graph."""

    needed: dict[Node, None]
    fed: list[Node]
    step: Step | None  # None for a value that nothing ever fetches
    time: int
    iterators: dict[Node, Node] = field(
        default_factory=dict
    )  # for each `get_next`, the iterator that it reads
    supplied: list[Node] = field(default_factory=list)  # the `get_next` nodes whose element the caller passes
    forced: list[Node] = field(default_factory=list)  # to be evaluated though nothing reads them
    converted: bool = False  # the caller casts the feeds
    flags: set[Node] = field(default_factory=set)  # placeholders that stay Python booleans


def request_for(staging: Staging, outputs: list[Node], step: Step | None, time: int) -> Request:
    """For values that no run asks for. Every placeholder that has no default counts as fed."""
    needed = staging.evaluating(outputs, [])
    fed = [node for node in needed if node.op == Op.PLACEHOLDER and "input" not in node.arguments]
    iterators = {node: node.facts["iterator"] for node in needed if node.op == Op.GET_NEXT}
    return Request(needed, fed, step, time, iterators, flags=flags_in(staging, needed))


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
