"""`session.run(a if test else b)` is two runs, of which the test picks one."""

from __future__ import annotations

import ast

from tf1migrate.analysis.graph.trace import Trace
from tf1migrate.analysis.module import Module
from tf1migrate.core.edits import Edit, Span, render, replace


def split_runs(trace: Trace) -> dict[Module, Module]:
    """The modules that have such runs, each with them written apart. No line moves."""
    edits: dict[Module, dict[ast.Call, Edit]] = {}
    for run in trace.runs:
        module, call, choice = run.step.frame.module, run.call, run.fetches_node
        if isinstance(choice, ast.IfExp) and call.args[:1] == [choice] and call.lineno == call.end_lineno:
            whole, inner = module.span(call), module.span(choice)
            head, tail = Span(whole.start, inner.start), Span(inner.end, whole.end)
            body, test, other = map(module.span, (choice.body, choice.test, choice.orelse))
            parts = ("(", head, body, tail, " if ", test, " else ", head, other, tail, ")")
            edits.setdefault(module, {})[call] = replace(whole, *parts)
    return {
        module: Module(module.path, render(module.text, found.values())) for module, found in edits.items()
    }
