"""Trace programs for the lift, with all the graph code that they hold."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Frame, Function, Instance, Value, graph_values_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tracing import trace_programs
from tf1migrate.codemods.sessions.checks.trace import check_trace
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.syntax import contains, names_in
from tf1migrate.source.syntax import block_of

_GRAPH_NAMES = ("tf", "tensorflow", "self")


def trace_of(project: Project, entries: list[Module]) -> Trace | None:
    """None if the programs run no graph."""
    trace = _trace(project, entries)
    if not _has_session(trace):
        return None
    if not trace.complete:
        raise Obstacle.TOO_LARGE.at(trace.frames[0].steps[-1], "the program is too large to follow")
    return trace


def _has_session(trace: Trace) -> bool:
    return any(node.op == Op.SESSION for node in trace.nodes)


def _trace(project: Project, entries: list[Module]) -> Trace:
    """Trace again, taking both sides of each test that hid graph code from the first trace."""
    forced: frozenset[ast.AST] = frozenset()
    while True:
        trace = trace_programs(project, entries, _uses_graph, forced)
        if not trace.complete or _has_session(trace) and check_trace(trace):
            return trace  # it is refused, whatever else is hidden
        hidden = {test for test, frame in trace.pruned.items() if _hides_graph_code(trace, test, frame)}
        if hidden <= forced:
            return trace
        forced |= hidden


def _hides_graph_code(trace: Trace, test: ast.If | ast.IfExp, frame: Frame) -> bool:
    is_main = "__name__" in names_in(test.test)
    if is_main or any(graph_values_in(*trace.values(part)) for part in ast.walk(test.test)):
        return False
    arms = [test.body, test.orelse] if isinstance(test, ast.If) else [[test.body], [test.orelse]]
    unseen = [arm for arm in arms if arm and arm[0] not in trace.steps and arm[0] not in trace.evaluations]
    held = {binding.name for binding in frame.history if graph_values_in(binding.value)}
    for node in (node for arm in unseen for part in arm for node in ast.walk(part)):
        if isinstance(node, ast.Name) and (
            node.id in held or node.id in _GRAPH_NAMES or node.id.startswith("sess")
        ):
            return True
    # What follows a branch that always returned was hidden too.
    if not isinstance(test, ast.If):
        return False
    block = block_of(test)
    return any(following not in trace.steps for following in block[block.index(test) + 1 :][:1])


def _uses_graph(function: Function, instance: Value | None) -> bool:
    """Whether a function that nothing calls would be left using graph values that are gone."""
    module = function.outer.module
    if isinstance(instance, Instance):
        held = {name for name, binding in instance.slots.items() if graph_values_in(binding.value)}
        return any(isinstance(node, ast.Attribute) and node.attr in held for node in ast.walk(function.node))
    if function.owner:
        return False
    held = {name for name, binding in function.outer.slots.items() if graph_values_in(binding.value)}
    reads = (
        scope.owner(name)
        for name in held
        for read, scope in module.index.reads.get(name, ())
        if contains(function.node, read)
    )
    return any(owner and owner.node is function.outer.node for owner in reads)
