"""What is decided about one run."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import Node, Seq, Value
from tf1migrate.codemods.sessions.paths import path_within
from tf1migrate.codemods.sessions.plan import fetches
from tf1migrate.codemods.sessions.plan.binding_time import Staging
from tf1migrate.codemods.sessions.plan.requests import Request
from tf1migrate.codemods.sessions.steps.step_functions import StepFunction


@dataclass(eq=False)
class RunStep:
    """One run that computes something, or resets an iterator."""

    run: Run
    request: Request
    value: Value | None  # the fetches that are used
    targets: list[ast.expr] | None
    resets: list[Node]
    function: StepFunction | None = None
    is_inline: bool = False


def element_path(staging: Staging, step: RunStep) -> str | None:
    """If a run only takes an element, or one part of it: the code that picks that out."""
    only_takes = all(node.op in (Op.GET_NEXT, Op.COMPONENT, Op.ITEM) for node in staging.work_of(step.run))
    if len(step.request.supplied) != 1 or not only_takes:
        return None
    element, value = step.request.supplied[0].facts["element"], step.value
    is_flat = isinstance(value, Seq) and not value.fields and all(map(fetches.is_plain, value.items))
    if value is None or fetches.has_same_form(value, element, bool(step.targets) or is_flat):
        return ""
    return path_within(element, value) if isinstance(value, Node) else None
