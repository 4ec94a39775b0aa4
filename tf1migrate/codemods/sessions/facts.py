"""Questions about a trace's nodes that several parts of the lift ask."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Const, Node, Step, literal, nodes_in
from tf1migrate.source.document import CELL_MARK


def is_managed(node: Node) -> bool:
    """Whether it is a monitored or supervised Session, which also initializes, restores and saves."""
    return node.op == Op.SESSION and node.facts["symbol"] not in ("Session", "InteractiveSession")


def manager_of(session: Node) -> Node:
    """The Supervisor of a Session, or else the Session itself."""
    return next(iter(nodes_in(session.arguments.get("self", Const(None)))), session)


def folder_parameter(session: Node) -> str | None:
    """The argument of its manager that may name a folder of checkpoints."""
    parameter = "checkpoint_dir" if manager_of(session) is session else "logdir"
    return parameter if is_managed(session) and manager_of(session).constant(parameter) is not None else None


def saves_by_itself(node: Node) -> bool:
    return folder_parameter(node) is not None and node.facts["symbol"] != "train.SingularMonitoredSession"


def saved_variables(node: Node) -> list[Node]:
    """Those that a Saver, or a Session with a folder, saves and restores."""
    if node.op != Op.SAVER and not folder_parameter(node):
        return []
    variables = manager_of(node).facts["variables"]
    return [variable for variable in variables if node.op == Op.SAVER or not variable.facts.get("local")]


def is_in_later_cell(step: Step, other: Step) -> bool:
    """Whether a step is under a notebook's cell that can be run again without the other step."""
    top, other_top = (_outermost(one) for one in (step, other))
    module = top.frame.module
    if module.path.suffix != ".ipynb" or other_top.frame.module is not module:
        return False
    between = module.lines[other_top.statement.lineno : top.statement.lineno]
    return any(line.startswith(CELL_MARK) for line in between)


def _outermost(step: Step) -> Step:
    while step.frame.caller:
        step = step.frame.caller
    return step


def has_run_before(trace: Trace, node: Node) -> bool:
    """Whether a node's graph has been run by the time that the node is made."""
    return any(run.time < node.time and run.session.graph is node.graph for run in trace.runs)


def is_within_control(step: Step, other: Step) -> bool:
    """Whether a step is under all the conditions and loops that the other is."""
    return step.control[: len(other.control)] == other.control


def summaries_of(node: Node) -> list[Node]:
    if node.op == Op.SUMMARY:
        return [node]
    return [summary for source in node.inputs for summary in summaries_of(source)]


def may_be_fraction(trace: Trace, expression: ast.AST, if_unknown: bool, depth: int = 0) -> bool:
    """Whether a number may be a float. `if_unknown` is the answer for what comes from out of sight."""
    known = [literal(value) for value in trace.values(expression)]
    if isinstance(expression, ast.BinOp):
        sides = (
            may_be_fraction(trace, side, if_unknown, depth) for side in (expression.left, expression.right)
        )
        return isinstance(expression.op, ast.Div) or any(sides)
    if known and ... not in known:
        return any(isinstance(number, float) for number in known)
    bindings = [evaluation.binding for evaluation in trace.evaluations.get(expression, ())]
    statements = {step.statement for binding in bindings if binding for step in binding.steps}
    if not statements or depth > 2:
        return if_unknown
    return any(_binds_fraction(trace, statement, if_unknown, depth + 1) for statement in statements)


def _binds_fraction(trace: Trace, statement: ast.stmt, if_unknown: bool, depth: int) -> bool:
    if isinstance(statement, ast.For):
        return if_unknown and getattr(getattr(statement.iter, "func", None), "id", "") not in (
            "range",
            "xrange",
        )
    value = getattr(statement, "value", None)
    return may_be_fraction(trace, value, if_unknown, depth) if value else if_unknown
