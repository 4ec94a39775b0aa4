"""A respelling for a variable of which two open Sessions each kept their own value."""

from __future__ import annotations

import ast
from itertools import groupby

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run, Trace
from tf1migrate.analysis.interpreter.values import Node, literal
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors
from tf1migrate.core.edits import (
    Edit,
    InsertAfter,
    Replace,
    hole,
)


def copied_variables(trace: Trace) -> list[tuple[Module, Edit]]:
    """The second Session gets a variable of its own, if the program only ever names it inside runs."""
    if sum(node.op == Op.SESSION for node in trace.nodes) < 2:
        return []
    for variable in (node for node in trace.nodes if node.op == Op.VARIABLE and _can_be_copied(trace, node)):
        statement, module = variable.step.statement, variable.step.frame.module
        reads = _reads_in_runs(trace, variable)
        turns = [session for session, _ in groupby(run.session for run in reads.values())]
        name = f"{_name_of(variable)}_2"
        if len(set(turns)) == 2 < len(turns) and not module.index.is_taken(name):
            edits: list[Edit] = [
                Replace(read, name) for read, run in reads.items() if run.session is turns[1]
            ]
            edits.append(InsertAfter(statement, f"{name} = {hole(statement.value)}"))  # type: ignore[attr-defined]
            return [(module, edit) for edit in edits]
    return []


def _name_of(variable: Node) -> str:
    targets = getattr(variable.step.statement, "targets", [])
    return targets[0].id if len(targets) == 1 and isinstance(targets[0], ast.Name) else ""


def _can_be_copied(trace: Trace, variable: Node) -> bool:
    """Whether one plain statement makes it from constants, and nothing gathers it with other variables."""
    statement = variable.step.statement
    if not (_name_of(variable) and getattr(statement, "value", None) is variable.expression):
        return False
    is_constant = all(literal(value) is not ... for value in variable.arguments.values())
    gatherers = (
        node for node in trace.nodes if node.op != Op.SESSION and node.arguments.get("self") is not variable
    )
    is_gathered = any(
        variable in (*node.facts.get("variables", ()), *node.facts.get("members", ())) for node in gatherers
    )
    is_once = len(trace.steps[statement]) == 1
    return variable.facts["symbol"] == "Variable" and is_constant and is_once and not is_gathered


def _reads_in_runs(trace: Trace, variable: Node) -> dict[ast.AST, Run]:
    """Each mention of a variable, in the order of time, with its run; none if any is outside a run."""
    found: dict[ast.AST, Run] = {}
    mentions = (
        (evaluation, node)
        for node, evaluations in trace.evaluations.items()
        for evaluation in evaluations
        if evaluation.value is variable and node is not variable.expression
    )
    for evaluation, node in sorted(mentions, key=lambda mention: mention[0].time):
        runs = [run for run in trace.runs if run.step is evaluation.step and run.call in ancestors(node)]
        is_direct = isinstance(node, ast.Name) and evaluation.frame is variable.step.frame
        if not is_direct or len(runs) != 1 or found.setdefault(node, runs[0]).session is not runs[0].session:
            return {}
    return found
