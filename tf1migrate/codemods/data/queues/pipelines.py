"""Group the queue calls of all traces into pipelines, and follow their examples from function to function."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import (
    Frame,
    Node,
    ValueKind,
    literal,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.analysis.tf_models.queues import (
    BATCHES,
    DEQUEUES,
    PARALLEL_READ,
    PRODUCERS,
    PROVIDER,
    QUEUES,
    READERS,
    READS,
    SLICE_PRODUCER,
)
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.stocks import stock_of
from tf1migrate.codemods.data.streams.traces import stack
from tf1migrate.codemods.data.streams.variables import falls_through

_NONE: frozenset[Node] = frozenset()


def is_source(node: Node) -> bool:
    """Whether it yields one example at each run."""
    return (
        node.op in (SLICE_PRODUCER, PROVIDER, PARALLEL_READ, Op.GET_NEXT)
        or node.op in (*READS, *DEQUEUES)
        and _is_on_queue(node)
    )


def _is_on_queue(node: Node) -> bool:
    receivers = nodes_in(node.arguments["self"])
    return any(
        receiver.op in (*READERS, *PRODUCERS) or is_filled(receiver) for receiver in receivers
    ) or is_fed(node)


def is_fed(node: Node) -> bool:
    """Whether it takes one element from a queue that has no runner: the program's own threads fill it."""
    queues = nodes_in(node.arguments["self"]) if node.op == ".dequeue" else []
    return bool(queues) and all(queue.op in QUEUES and not is_filled(queue) for queue in queues)


def is_filled(node: Node) -> bool:
    """Whether it is a queue that the program gave a runner itself."""
    return "fillings" in node.facts


def frames_of(node: Node) -> list[Frame]:
    """The calls under way when a node was made, innermost first, and last the module."""
    frames = (step.frame for step in stack(node.step))
    return list(dict.fromkeys(_owner(frame) for frame in frames))


def _owner(frame: Frame) -> Frame:
    while not frame.function and frame.outer and not isinstance(frame.node, ast.ClassDef):
        frame = frame.outer  # out of a comprehension
    return frame


def exclude_each_other(first: Node, second: Node) -> bool:
    """Whether they were made on paths of which only one is taken."""
    forks = {control.fork: control for control in first.step.control if control.fork}
    if any(forks.get(control.fork, control) is not control for control in second.step.control):
        return True
    one_arm, other_arm = first.facts.get("callee"), second.facts.get("callee")
    if one_arm and other_arm and one_arm is not other_arm and one_arm.fork == other_arm.fork:
        return True  # one call, of one object's method or another's
    places = {step.frame: step.statement for step in stack(second.step)}
    step = next((step for step in stack(first.step) if step.frame in places), None)
    if step is None:
        return False
    calls = [
        next((s.frame for s in stack(node.step) if s.frame.caller is step), None) for node in (first, second)
    ]
    if calls[0] and calls[1] and calls[0].call is calls[1].call and calls[0].node is not calls[1].node:
        return True  # one call, of one function or another
    one, other = ({node, *ancestors(node)} for node in (step.statement, places[step.frame]))
    for branch in (node for node in one if isinstance(node, ast.If)):
        for arm, rest in ((branch.body, branch.orelse), (branch.orelse, branch.body)):
            if one & set(arm) and not other & set(arm) and (other & set(rest) or not falls_through(arm)):
                return True
    return False


def is_repeated(node: Node, source: Node) -> bool:
    """Whether it is made in a loop that its source is outside of."""
    return any(control.repeats and control not in source.step.control for control in node.step.control)


class Examples:
    """Which nodes of one trace are worked out from a single example, and where those are batched."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.batches: dict[Node, list[Node]] = defaultdict(list)  # by source
        self.consumers: dict[Node, list[Node]] = defaultdict(list)
        self._sources: dict[Node, frozenset[Node]] = {}
        for node in trace.nodes:
            for given in node.inputs:
                self.consumers[given].append(node)
            found = _NONE.union(*(self._sources.get(given, _NONE) for given in node.inputs + node.controls))
            if node.op in BATCHES:
                for source in sorted(found, key=lambda source: source.time):
                    self.batches[source].append(node)
            elif is_source(node) or found and node.value_kind is not ValueKind.SHAPE:
                self._sources[node] = frozenset([node]) if is_source(node) else found

    def sources_of(self, *nodes: Node) -> frozenset[Node]:
        return _NONE.union(*(self._sources.get(node, _NONE) for node in nodes))

    def is_batched(self, node: Node) -> bool:
        return any(self.batches.get(source) for source in self.sources_of(node))


@dataclass(eq=False)
class Pipeline:
    """Queue calls that change together, with every node that each of them made."""

    sites: dict[ast.Call, list[Node]] = field(default_factory=dict)
    nodes: dict[Examples, list[Node]] = field(default_factory=dict)

    def of(self, *ops: str) -> dict[ast.Call, list[Node]]:
        return {site: nodes for site, nodes in self.sites.items() if nodes[0].op in ops}

    @property
    def first(self) -> Node:
        """Where to report it."""
        found = (
            self.of(*PRODUCERS)
            or self.of(*READS)
            or self.of(PROVIDER, PARALLEL_READ)
            or self.of(*BATCHES)
            or self.sites
        )
        return next(iter(found.values()))[0]


def pipelines_in(traces: list[Trace]) -> list[Pipeline]:
    groups: dict[ast.AST, ast.AST] = {}

    def group_of(place: ast.AST) -> ast.AST:
        while (above := groups.setdefault(place, place)) is not place:
            place = above
        return place

    def join(first: ast.AST, second: ast.AST) -> None:
        groups[group_of(second)] = group_of(first)

    found: list[tuple[Examples, Node]] = []
    surveyed = [Examples(trace) for trace in traces]
    batched = {source.expression for examples in surveyed for source in examples.batches}
    filled = {b.expression for examples in surveyed for some in examples.batches.values() for b in some}
    for examples in surveyed:
        for node in examples.trace.nodes:
            if node.expression in filled and _is_abstract(node, examples.trace):
                continue
            if (node.op == Op.GET_NEXT or is_fed(node)) and node.expression not in batched:
                continue
            if node.op in (*PRODUCERS, *READERS, *BATCHES) or is_source(node) or is_filled(node):
                found.append((examples, node))
                for filling in node.facts.get("fillings", ()):
                    join(filling.expression, node.expression)
                    join(filling.expression, filling.facts["runner"].expression)
                for part in node.inputs if is_source(node) else ():
                    if part.value_kind is ValueKind.QUEUE:
                        join(part.expression, node.expression)
                        found += [(examples, part)] * (node.op in READS and bool(stock_of(part)))
                for batch in examples.batches.get(node, ()):
                    join(node.expression, batch.expression)
                    for frame in set(frames_of(node)) ^ set(frames_of(batch)):
                        if frame.function:
                            join(node.expression, frame.node)
    pipelines: dict[ast.AST, Pipeline] = defaultdict(Pipeline)
    for examples, node in found:
        if isinstance(node.expression, ast.Call):
            pipeline = pipelines[group_of(node.expression)]
            pipeline.sites.setdefault(node.expression, []).append(node)
            pipeline.nodes.setdefault(examples, []).append(node)
    return list(pipelines.values())


def _is_abstract(node: Node, trace: Trace) -> bool:
    """A batch of None, in a made-up call on a base class whose subclasses give the examples."""
    return node.time > trace.probes_start and literal(node.facts.get("example", node)) is None


def check_sources(pipeline: Pipeline) -> None:
    for batches in pipeline.of(*BATCHES).values():
        for node in upstream(batches):
            queues = nodes_in(node.arguments["self"]) if node.op in DEQUEUES else []
            if not is_fed(node) and any(queue.op in QUEUES and not is_filled(queue) for queue in queues):
                raise Blocked(node, "takes several elements at once from a queue that the program feeds")
            if "DataProvider" in node.op and node.op != PROVIDER or "ParallelReader" in node.op:
                raise Blocked(node, "reads through a part of slim that runs queues of its own")
