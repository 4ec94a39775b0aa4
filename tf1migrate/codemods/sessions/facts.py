"""Questions about a trace's nodes that several parts of the lift ask."""

from __future__ import annotations

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, Step


def is_managed(node: Node) -> bool:
    """Whether it is a monitored or supervised Session, which also initializes, restores and saves."""
    return node.op == "session" and node.facts["symbol"] not in ("Session", "InteractiveSession")


def keeps_state(optimizer: Node) -> bool:
    return "GradientDescent" not in optimizer.facts["symbol"]


def has_run_before(trace: Trace, node: Node) -> bool:
    """Whether a node's graph has been run by the time that the node is made."""
    return any(run.time < node.time and run.session.graph is node.graph for run in trace.runs)


def is_within_control(step: Step, other: Step) -> bool:
    """Whether a step is under all the conditions and loops that the other is."""
    return step.control[: len(other.control)] == other.control


def summaries_of(node: Node) -> list[Node]:
    if node.op == "summary":
        return [node]
    return [summary for source in node.inputs for summary in summaries_of(source)]
