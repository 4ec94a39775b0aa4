"""What a trace alone rules out. Most programs that cannot be lifted end here."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Escape, Trace
from tf1migrate.analysis.interpreter.values import (
    Node,
    ValueKind,
)
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.facts import is_managed
from tf1migrate.codemods.sessions.obstacles import Obstacle, Refusal

_UNDERSTOOD_KINDS = (ValueKind.TENSOR, ValueKind.QUEUE)
# In a dataset's function a tensor is symbolic on TF2 too, so it prints much as it did.
_TO_TEXT = re.compile(
    r"goes to (text|`(str|repr|print|\.?format|\.(debug|info|warning)|(absl\.)?logging\.\w+)`)$"
)
_SCOPE_SETTINGS = ("constraint", "custom_getter", "dtype", "partitioner", "regularizer")
_MODELLED = (Op.PLACEHOLDER,)


def check_trace(trace: Trace) -> list[Refusal]:
    """What the interpreter could not follow, and operations with no eager form."""
    found = [_escaped(escape) for escape in trace.escapes if not _is_harmless(escape)]
    timed = [*found, *((node.time, refusal) for node in trace.nodes for refusal in _refusals(node))]
    return [refusal for _, refusal in sorted(timed, key=lambda pair: pair[0])]


def _is_harmless(escape: Escape) -> bool:
    is_shown = all(node.traced for node in escape.nodes) and bool(_TO_TEXT.search(escape.reason))
    return bool(escape.nodes) and (
        is_shown or all(node.value_kind is ValueKind.SHAPE for node in escape.nodes)
    )


def _escaped(escape: Escape) -> tuple[int, Refusal]:
    return escape.step.time, Obstacle.UNFOLLOWED_CODE.at(escape.step, escape.reason)


def _refusals(node: Node) -> Iterator[Refusal]:
    is_foreign = node.kind in (Kind.GRAPH, Kind.GONE, Kind.STATE) and node.value_kind in _UNDERSTOOD_KINDS
    if is_foreign and node.op not in _MODELLED and not (node.traced and node.kind is Kind.STATE):
        name = f".{node.constant('key')}" if node.op == Op.ATTRIBUTE else node.op
        name = name if name.startswith(".") else f"tf.{name}"
        yield Obstacle.GRAPH_ONLY_CALL.at(node, f"`{name}` has no eager form that keeps its meaning")
    for setting in _SCOPE_SETTINGS if node.op == Op.VARIABLE_SCOPE else ():
        if node.constant(setting) is not None:
            yield Obstacle.UNSUPPORTED_ARGUMENT.at(node, f"this scope sets the `{setting}` of its variables")
    if node.op == Op.SESSION and (node.constant("target", "") != "" or node.constant("master", "") != ""):
        yield Obstacle.SESSION_SETUP.at(node, "this Session runs on a cluster")
    is_scope = node.op in (Op.DEFAULT_GRAPH, Op.VARIABLE_SCOPE) and not isinstance(
        node.step.statement, ast.Expr
    )
    if (is_managed(node) or is_scope) and not node.facts.get("entered"):
        yield Obstacle.UNFOLLOWED_CODE.at(node, "this is not used in a `with` statement")
