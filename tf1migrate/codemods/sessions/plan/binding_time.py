"""Tell what is built once from what each run evaluates anew."""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import cached_property

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run, Trace
from tf1migrate.analysis.interpreter.values import (
    Container,
    Frame,
    Map,
    Node,
    Value,
    ValueKind,
    graph_values_in,
    nodes_in,
    upstream,
)
from tf1migrate.analysis.shapes import dtype_of
from tf1migrate.catalog.symbols import Kind

# These have no counterpart in eager code, so whatever only passes them along goes.
_VANISHING = (
    ValueKind.SESSION,
    ValueKind.GRAPH,
    ValueKind.CONFIG,
    ValueKind.HOOK,
    ValueKind.SUPERVISOR,
    ValueKind.HANDLE,
    ValueKind.ITERATOR,
)
_COMPUTED = (
    ValueKind.TENSOR,
    ValueKind.OPERATION,
    ValueKind.SHAPE,
    ValueKind.DATASET,
    ValueKind.SUMMARY,
    ValueKind.OBJECT,
)
_ALWAYS_PER_RUN = (Op.PLACEHOLDER, Op.GRADIENTS, Op.COMPUTE_GRADIENTS, Op.LAYER, Op.METRIC_VALUE)
UPDATES = (Op.MINIMIZE, Op.APPLY_GRADIENTS)
GRADIENTS = (Op.MINIMIZE, Op.GRADIENTS, Op.COMPUTE_GRADIENTS)


def is_lazy(node: Node) -> bool:
    """Whether it is a variable that a Keras layer makes at its first call."""
    return "part" in node.facts


def has_effect(node: Node) -> bool:
    return node.kind is Kind.EFFECT or node.op in (Op.INITIALIZE, Op.RESET)


def fed_nodes(run: Run) -> list[Node]:
    entries = run.feeds.entries.values() if isinstance(run.feeds, Map) else ()
    return [entry.key for entry in entries if isinstance(entry.key, Node)]


def fed_dtype(node: Node) -> str | None:
    if node.op == Op.PLACEHOLDER and "sparse" in node.facts["symbol"]:
        return None  # it is fed three arrays
    return dtype_of(node)


class Staging:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self.made_at: dict[ast.AST, list[Node]] = defaultdict(list)
        self.called_at: dict[ast.AST, list[Frame]] = defaultdict(list)
        self.runs_at: dict[ast.AST, list[Run]] = defaultdict(list)
        self.users: dict[Node, list[Node]] = defaultdict(list)
        for node in trace.nodes:
            self.made_at[node.expression].append(node)
            for source in node.inputs:
                self.users[source].append(node)
        for frame in trace.frames:
            if frame.call:
                self.called_at[frame.call].append(frame)
        for run in trace.runs:
            self.runs_at[run.call].append(run)
        self.needed = {run: self.evaluating(nodes_in(run.fetches), fed_nodes(run)) for run in trace.runs}
        self.per_run: set[Node] = set()
        self._gone: dict[Value, bool] = {}
        self.mark([node for run in trace.runs for node in fed_nodes(run)])

    def evaluating(self, outputs: list[Node], fed: list[Node]) -> dict[Node, None]:
        needed = upstream(outputs, fed)
        shapes = [call for node in needed for call in node.facts.get("set_shape", ())]
        return needed | upstream(shapes, needed) if shapes else needed

    @cached_property
    def evaluated(self) -> set[Node]:
        return {node for needed in self.needed.values() for node in needed}

    @cached_property
    def changing(self) -> set[Node]:
        """The variables whose value is not always the first one."""
        found = {variable for node in self.trace.nodes for variable in node.facts.get("writes", ())}
        found.update(filter(is_lazy, self.trace.nodes))
        found.update(node.facts["of"] for node in self.trace.nodes if node.op == Op.REUSE)
        # A tape only sees what is computed under it, so what is differentiated counts as changing too.
        found.update(v for node in self.trace.nodes if node.op in GRADIENTS for v in node.facts["variables"])
        restores = any(
            node.op in (Op.SESSION, Op.SUPERVISOR) and node.facts["symbol"].startswith("train.")
            for node in self.trace.nodes
        )
        starts = [
            run for run in self.trace.runs if any(node.op == Op.INITIALIZE for node in self.needed[run])
        ]
        if restores or len(starts) > 1:
            found.update(
                v
                for v in self.trace.nodes
                if v.value_kind is ValueKind.VARIABLE and (restores or self.is_random(v))
            )
        return found

    def is_random(self, variable: Node) -> bool:
        """Whether initializing it again gives another value."""
        sources = upstream(nodes_in(*variable.arguments.values()))
        if "part" in variable.facts or variable.facts["symbol"] == "get_variable" and not sources:
            return True
        fixed = ("constant", "zeros", "ones")
        return any(
            node.kind is Kind.RANDOM or node.value_kind is ValueKind.VARIABLE
            or "nitializer" in node.op and not any(word in node.op for word in fixed)
            for node in sources
        )  # fmt: skip

    @cached_property
    def initial(self) -> dict[Node, None]:
        """The nodes that only give variables their first values."""
        variables = [
            n for n in self.trace.nodes if n.value_kind is ValueKind.VARIABLE and "owner" not in n.facts
        ]
        shapes = [node for node in self.trace.nodes if node.value_kind is ValueKind.SHAPE]
        return upstream((n for variable in variables for n in nodes_in(*variable.arguments.values())), shapes)

    def mark(self, more: list[Node]) -> None:
        """Count these nodes as per run, and with them all that follows."""
        self.per_run.update(more)
        self._gone.clear()
        for node in self.trace.nodes:
            if node not in self.per_run and self._is_per_run(node):
                self.per_run.add(node)

    def _is_per_run(self, node: Node) -> bool:
        if is_lazy(node) or node.value_kind is ValueKind.VARIABLE and "metric" in node.facts:
            return True
        if node.value_kind not in _COMPUTED:
            return False
        if any(source in self.per_run for source in node.inputs + node.controls):
            return True
        if node.traced:
            return False
        if node.op in _ALWAYS_PER_RUN or node.kind is Kind.EFFECT or node.value_kind is ValueKind.SUMMARY:
            return True
        if node.value_kind is ValueKind.OPERATION:
            return node.op != Op.SET_SHAPE and node.op != Op.OP or node in self.evaluated
        return self.varies(node) and node not in self.initial

    def varies(self, node: Node) -> bool:
        """Whether it draws random numbers, or reads a variable that changes."""
        reads = node.value_kind is ValueKind.TENSOR and any(source in self.changing for source in node.inputs)
        return reads or node.kind is Kind.RANDOM

    def is_gone(self, value: Value) -> bool:
        """Whether a value no longer exists outside the functions that stand for runs."""
        if isinstance(value, Node):
            return (
                value in self.per_run
                or value.value_kind in _VANISHING
                or value.value_kind is ValueKind.CONTEXT
                and "scope" in value.facts
            )
        if value not in self._gone:
            held = nodes_in(value, *(value.merged if isinstance(value, Container) else ()))
            if isinstance(value, Map) and graph_values_in(*(entry.key for entry in value.entries.values())):
                held = [node for node in held if node.value_kind is not ValueKind.HANDLE]  # a feed dict stays
            self._gone[value] = any(map(self.is_gone, held))
        return self._gone[value]

    def is_gone_at(self, expression: ast.AST) -> bool:
        return any(
            self.is_gone(evaluation.value) for evaluation in self.trace.evaluations.get(expression, ())
        )

    def computed_in(self, value: Value) -> list[Node]:
        return [node for node in nodes_in(value) if node in self.per_run]

    def work_of(self, run: Run) -> list[Node]:
        """What a run computes, once the initializers that only started things up are left out."""
        idle = ("initialize", "group")
        return [node for node in self.needed[run] if node in self.per_run and node.op not in idle]

    def computation_of(self, run: Run) -> frozenset[Node]:
        """The same for runs that repeat one another. What a run's own statement makes is new each time."""
        return frozenset(node for node in self.work_of(run) if node.step is not run.step)

    @cached_property
    def last_runs(self) -> dict[frozenset[Node], int]:
        """The time at which each computation is last made."""
        return {self.computation_of(run): run.time for run in self.trace.runs}
