"""Check the graph around new map functions: what moves in, what they capture and what leaks out."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, Step, ValueKind, nodes_in, upstream
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.analysis.tf_models.queues import options_of
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.streams.context import WalkContext
from tf1migrate.codemods.data.streams.hurry import is_layer_call
from tf1migrate.codemods.data.streams.traces import stack
from tf1migrate.codemods.data.streams.variables import home_of, path_of

_STATEFUL = {
    ValueKind.VARIABLE: "a variable",
    ValueKind.LAYER: "a layer",
    ValueKind.METRIC: "a metric",
    ValueKind.TABLE: "a lookup table",
    ValueKind.ITERATOR: "an iterator",
    ValueKind.QUEUE: "another queue",
    ValueKind.SESSION: "a Session",
    ValueKind.SUMMARY: "a summary",
    ValueKind.OPTIMIZER: "an optimizer",
}
_STATEFUL_OPS: dict[str, str] = {
    Op.PLACEHOLDER: "a placeholder",
    Op.GET_NEXT: "an iterator",
    Op.DEQUEUED: "another queue",
    "train.limit_epochs": "a counter of epochs",
}


@dataclass
class Region:
    """The code that a plan puts into datasets."""

    moved: set[ast.AST] = field(default_factory=set)  # statements
    carriers: set[ast.AST] = field(default_factory=set)  # every node of the expressions that sinks take
    opened: set[ast.AST] = field(default_factory=set)  # and of the openings, which stay outside
    rewritten: set[ast.AST] = field(default_factory=set)  # statements that open a flow or end one
    unbatched: set[ast.AST] = field(default_factory=set)  # statements that get their element from an iterator
    observed: set[str] = field(default_factory=set)  # variables of flows that are also set outside
    observers: set[ast.AST] = field(default_factory=set)  # the functions that they belong to

    def holds(self, step: Step, expression: ast.AST | None = None) -> bool:
        for found in stack(step):
            if expression not in self.opened and (
                found.statement in self.moved or expression in self.carriers
            ):
                return True
            expression = found.frame.call
        return False

    def add(self, walk: WalkContext) -> None:
        self.moved.update(node for statement in walk.mapper.moved for node in ast.walk(statement))
        self.carriers.update(n for sink in walk.job.sinks for part in sink.carriers for n in ast.walk(part))
        self.opened.update(n for o in walk.job.openings for n in ast.walk(o.expression))
        self.rewritten.update(map(statement_of, walk.places), walk.job.ignored, walk.job.handing)
        self.observed |= walk.observed
        self.observers.update([walk.home] if walk.observed else [])
        self.unbatched.update(node for statement in walk.unbatched for node in ast.walk(statement))

    def nodes(self, trace: Trace) -> list[Node]:
        return [node for node in trace.nodes if self.holds(node.step, node.expression)]


def state_of(node: Node) -> str | None:
    """What a node is, if a map function cannot make it."""
    if is_layer_call(node):
        return "a layer"
    if node.op.startswith("add_to_collection"):
        return "an entry of a collection"
    return _STATEFUL.get(node.value_kind) or _STATEFUL_OPS.get(node.op)


def check_inside(trace: Trace, region: Region, inside: Iterable[Node]) -> None:
    for node in inside:
        if state := state_of(node):
            raise Blocked(node, f"makes {state}, which a map function cannot do")
    for run in trace.runs:
        if region.holds(run.step, run.call):
            raise Blocked(run.step, "runs a single example, which is also batched")
    for escape in trace.escapes:
        if ("`.run`" in escape.reason or "Session" in escape.reason) and region.holds(escape.step):
            raise Blocked(escape.step, "runs a single example, which is also batched")


def captured(inside: Collection[Node], ends: Iterable[Node], sources: Collection[Node]) -> list[Node]:
    """What the map functions take from the graph around them."""
    own = {*inside, *sources}
    found = evaluated([*inside, *ends], sources)
    return [
        node
        for node in found
        if node not in own and not node.traced and node.value_kind is not ValueKind.SHAPE
    ]


def evaluated(start: Collection[Node], stop: Collection[Node] = ()) -> dict[Node, None]:
    """What running some nodes runs. A static shape is a Python value, which needs no run of its tensor."""
    shapes = (node for node in upstream(start, stop) if node.value_kind is ValueKind.SHAPE)
    return upstream(start, [*stop, *shapes])


def check_leaks(trace: Trace, region: Region, private: Collection[Node]) -> None:
    """Nothing outside the datasets may still use a tensor that is now inside them."""
    observed = _observed_nodes(trace, region)
    first = min((node.time for node in private), default=None)
    for expression, evaluations in trace.evaluations.items() if first is not None else ():
        if not isinstance(expression, ast.Name | ast.Attribute | ast.Subscript):
            continue
        for value, _, step, time, _ in evaluations:
            if time <= (first or 0):
                continue
            leaked = {node for node in nodes_in(value) if node in private and node.time < time}
            is_field = isinstance(expression, ast.Attribute) and path_of(expression) not in region.observed
            if leaked - (set() if is_field else observed):
                is_served = step.statement in region.rewritten or region.holds(step, expression)
                if not is_served and region.unbatched.isdisjoint(s.statement for s in stack(step)):
                    raise Blocked(step, "uses a single example beside its batch")


def _observed_nodes(trace: Trace, region: Region) -> set[Node]:
    return {
        node
        for expression, evaluations in (trace.evaluations.items() if region.observed else ())
        if path_of(expression) in region.observed and home_of(expression) in region.observers
        for seen in evaluations
        if not region.holds(seen.step, expression)
        for node in nodes_in(seen.value)
    }


def is_evaluated_outside(
    trace: Trace, region: Region, private: Collection[Node], made: Collection[Node]
) -> bool:
    """Whether more than their shapes and types are used by a run, or by any node but those `made` inside."""
    users = (
        node
        for node in trace.nodes
        if node not in made and node.value_kind is not ValueKind.SHAPE and node.op != Op.CHOICE
        if region.unbatched.isdisjoint(step.statement for step in stack(node.step))
    )
    lost = (e for e in trace.escapes if not region.holds(e.step) and not e.reason.endswith("`print`"))
    probed = (frame.result for frame in trace.frames if frame.born > trace.probes_start and not frame.call)
    used = [
        *(given for node in users for given in node.inputs + node.controls),
        *nodes_in(*(run.fetches for run in trace.runs), *filter(None, probed)),
        *(node for escape in lost for node in escape.nodes),
    ]
    return not _observed_nodes(trace, region).isdisjoint(node for node in options_of(used) if node in private)
