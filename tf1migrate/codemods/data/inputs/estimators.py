"""An Estimator takes a dataset from its `input_fn` as it takes tensors, so such a use needs no change."""

from __future__ import annotations

import ast

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import taker_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import Variables, home_of

_KEYWORDS = ("input_fn", "train_input_fn", "eval_input_fn")
_TAKE_IT_FIRST = ("train", "evaluate", "predict", "TrainSpec", "EvalSpec")
_DEPTH = 6


def goes_to_estimator(traces: Traces, module: Module, node: ast.AST, depth: int = 0) -> bool:
    """Whether an expression for a function is only ever used as an Estimator's `input_fn`."""
    above = parent(node)
    call = taker_of(node)
    if depth > _DEPTH:
        return False
    if isinstance(call, ast.Call) and call.func is not node:
        name = ast.unparse(call.func).rpartition(".")[2]
        if name == "partial" and call.args[:1] == [node]:
            return goes_to_estimator(traces, module, call, depth + 1)
        is_input = (
            getattr(above, "arg", "") in _KEYWORDS or name in _TAKE_IT_FIRST and call.args[:1] == [node]
        )
        return is_input and not traces.callees(call) and _uses_estimators(traces, module)
    home = home_of(node)
    if isinstance(above, ast.Assign) and len(above.targets) == 1 and isinstance(above.targets[0], ast.Name):
        uses = Variables(module, home).uses(above.targets[0].id)
        return bool(uses) and all(goes_to_estimator(traces, module, use, depth + 1) for use in uses)
    if isinstance(above, ast.Return) and isinstance(home, ast.FunctionDef):
        builders = [(other, parent(name)) for other, name in references(traces.project, module, home)]
        if not builders:
            return "input_fn" in home.name.lower() + ast.unparse(node)
        return all(
            isinstance(call, ast.Call) and goes_to_estimator(traces, other, call, depth + 1)
            for other, call in builders
        )
    return False


def needs_no_change(traces: Traces, module: Module, use: ast.AST) -> bool:
    """For a reference to an input function, or a call of it."""
    if not isinstance(use, ast.Call):
        return goes_to_estimator(traces, module, use)
    above = parent(use)
    return isinstance(above, ast.Lambda) and above.body is use and goes_to_estimator(traces, module, above)


def _uses_estimators(traces: Traces, module: Module) -> bool:
    project = traces.project
    modules = project.closure([module], project.imports)
    return any(
        "estimator" in mention.name.written.lower() for m in modules for mention in mentions(project, m)
    )
