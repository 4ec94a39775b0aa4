"""A Session could wake what waits at its queues, and start them afresh. A queue in Python cannot be told."""

from __future__ import annotations

import ast

from tf1migrate.analysis.callgraph.callers import Place
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, ValueKind, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.project import Project, loaded_with
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.analysis.tf_models.queues import DEQUEUES
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.threads import may_have_runners
from tf1migrate.codemods.data.streams.traces import Traces, stack


def check(project: Project, module: Module, queue: ast.Call, calls: list[tuple[Module, ast.Call]]) -> None:
    place = module.location(queue)
    program = loaded_with(project, module)
    if may_have_runners(project, program) or any(map(_sets_a_timeout, program)):
        raise Blocked(place, "may be read by a runner, or with a timeout")
    reads: list[Place] = [(other, call) for other, call in calls if f".{called_word(call)}" in DEQUEUES]
    traces = Traces(project, [(module, queue), *reads])
    if traces.may_have_missed(module) or not all(traces.reaching(call) for _, call in reads):
        raise Blocked(place, "is read where it cannot be followed")
    is_closed = any(called_word(call) == "close" and (call.args or call.keywords) for _, call in calls)
    for trace in traces.reaching(queue):
        made = [node for node in trace.nodes if node.expression is queue]
        for node in (node for node in trace.nodes if node.op in DEQUEUES and node.inputs[0] in made):
            is_inside = node.traced or any(isinstance(c.node, ast.Call) for c in node.step.control)
            if is_inside or "n" in node.arguments and nodes_in(node.arguments["n"]):
                raise Blocked(node, "reads the queue within an operation, or as a tensor says")
        for node in made:
            sessions = [n for n in trace.nodes if n.value_kind is ValueKind.SESSION and n.graph is node.graph]
            is_repeated = any(
                c.repeats and c not in node.step.control for s in sessions for c in s.step.control
            )
            if (
                len(sessions) > 1
                or is_repeated
                or not is_closed
                and any(_is_outlasted(trace, s) for s in sessions)
            ):
                raise Blocked(node, "may outlive a Session")


def _sets_a_timeout(module: Module) -> bool:
    words = (*module.index.attributes, *(n.arg or "" for n in module.nodes if isinstance(n, ast.keyword)))
    return any(word.endswith("timeout_in_ms") for word in words)


def _is_outlasted(trace: Trace, session: Node) -> bool:
    """Whether the program waits for a thread once the Session has ended."""
    blocks = {step.statement for step in session.facts.get("entered", ())}
    closes = [node.time for node in trace.nodes if "close" in node.op and session in node.arguments.values()]
    for call, evaluations in trace.evaluations.items():
        if called_word(call) != "join" or not isinstance(parent(call), ast.Expr):
            continue
        for seen in evaluations:
            around = {above for step in stack(seen.step) for above in ancestors(step.statement)}
            is_after = blocks and seen.time > session.time and blocks.isdisjoint(around)
            if is_after or any(time < seen.time for time in closes):
                return True
    return False
