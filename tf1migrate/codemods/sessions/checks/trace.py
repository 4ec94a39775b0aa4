"""What a trace alone rules out. Most programs that cannot be lifted end here."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import (
    ValueKind,
    literal,
)
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions.facts import is_managed

_UNDERSTOOD_ROLES = (ValueKind.TENSOR, ValueKind.QUEUE)
# In a dataset's function a tensor is symbolic on TF2 too, so it prints much as it did.
_TO_TEXT = re.compile(
    r"goes to (text|`(str|repr|print|\.?format|\.(debug|info|warning)|(absl\.)?logging\.\w+)`)$"
)
_MODELLED = ("placeholder",)


def check_trace(trace: Trace) -> None:
    """Refuse what the interpreter could not follow, and operations with no eager form."""
    if not trace.complete:
        raise Blocked(trace.frames[0].steps[-1], "the program is too large to follow")
    problems = [
        (e.step.time, e.step, e.reason)
        for e in trace.escapes
        if not (e.nodes and all(n.role is ValueKind.SHAPE for n in e.nodes))
        if not (e.nodes and all(n.traced for n in e.nodes) and _TO_TEXT.search(e.reason))
    ]
    for node in trace.nodes:
        is_foreign = node.kind in (Kind.GRAPH, Kind.GONE, Kind.STATE) and node.role in _UNDERSTOOD_ROLES
        if is_foreign and node.op not in _MODELLED and not (node.traced and node.kind is Kind.STATE):
            name = (
                f".{node.constant('key')}"
                if node.op == "attribute"
                else node.op
                if node.op[0] == "."
                else f"tf.{node.op}"
            )
            problems.append((node.time, node.step, f"`{name}` has no eager form that keeps its meaning"))
        if node.op == "variable_scope" and (
            extra := {"regularizer", "custom_getter", "partitioner", "dtype", "constraint"}
            & {k for k, v in node.arguments.items() if literal(v) is not None}
        ):
            problems.append((node.time, node.step, f"this scope sets the `{min(extra)}` of its variables"))
        if node.op == "session" and (node.constant("target", "") != "" or node.constant("master", "") != ""):
            problems.append((node.time, node.step, "this Session runs on a cluster"))
        if (
            is_managed(node)
            and not node.facts.get("entered")
            or node.op in ("default_graph", "variable_scope")
            and not node.facts.get("entered")
            and not isinstance(node.step.statement, ast.Expr)
        ):
            problems.append((node.time, node.step, "this is not used in a `with` statement"))
    if problems:
        _, step, reason = min(problems, key=lambda problem: problem[0])
        raise Blocked(step, reason)
