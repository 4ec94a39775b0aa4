"""Check the graph around new map functions: what moves in, what they capture and what leaks out."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, Step, ValueKind, nodes_in, upstream
from tf1migrate.analysis.scopes import statement_of
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.streams.context import WalkContext
from tf1migrate.codemods.data.streams.traces import stack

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
}


@dataclass
class Region:
    """The code that a plan puts into datasets."""

    moved: set[ast.AST] = field(default_factory=set)  # statements
    carriers: set[ast.AST] = field(default_factory=set)  # every node of the expressions that sinks take
    opened: set[ast.AST] = field(default_factory=set)  # and of the openings, which stay outside
    rewritten: set[ast.AST] = field(default_factory=set)  # statements that open a flow or end one
    unbatched: set[ast.AST] = field(default_factory=set)  # statements that get their element from an iterator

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
        self.rewritten.update(map(statement_of, walk.places), walk.job.ignored)
        self.unbatched.update(node for statement in walk.unbatched for node in ast.walk(statement))

    def nodes(self, trace: Trace) -> list[Node]:
        return [node for node in trace.nodes if self.holds(node.step, node.expression)]


def state_of(node: Node) -> str | None:
    """What a node is, if a map function cannot make it."""
    if node.op.startswith(("layers.", "contrib.slim.", "contrib.layers.")) and node.kind is not Kind.PURE:
        return None if node.op.endswith(("one_hot_encoding", "flatten")) else "a layer"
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
    first = min((node.time for node in private), default=None)
    for expression, evaluations in trace.evaluations.items() if first is not None else ():
        if not isinstance(expression, ast.Name | ast.Attribute | ast.Subscript):
            continue
        for value, _, step, time, _ in evaluations:
            if time > (first or 0) and any(node in private and node.time < time for node in nodes_in(value)):
                is_served = step.statement in region.rewritten or region.holds(step, expression)
                if not is_served and region.unbatched.isdisjoint(s.statement for s in stack(step)):
                    raise Blocked(step, "uses a single example beside its batch")
