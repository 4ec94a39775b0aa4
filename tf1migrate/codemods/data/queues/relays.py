"""A list that holds an example for each thread of a join comes to hold a dataset for each."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from tf1migrate.analysis.scopes import statement_of
from tf1migrate.codemods.data.queues.joins import appended_to
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.callers import calls_of
from tf1migrate.codemods.data.streams.flows import Sink
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Element, is_member


def appending(edits: ModuleEdits, member: ast.expr, element: Callable[[], Element]) -> Sink:
    """For the `member` of `examples.append(member)`."""
    return Sink(
        member, [member], element, lambda chain, _: edits.replace(member, chain.code), allows_single=False
    )


def relay_datasets(work: Work, function: ast.FunctionDef, loop: ast.For) -> None:
    """For a helper that is given the list, and works on each example before it joins them."""
    module, traces = work.routes.modules[function], work.traces
    targets = getattr(loop.target, "elts", [])
    if len(targets) < 2 or not all(isinstance(target, ast.Name) for target in targets):
        raise work.files[module].blocked(loop, "takes examples in a form that a dataset cannot hold")
    for other, call in calls_of(traces, module, function):
        edits, job = work.files[other], work.job(other, call)
        given = traces.callees(call)[0].arguments.get(ast.unparse(loop.iter))
        members = appended_to(edits, given) if given else []
        rows = [getattr(member, "elts", []) for member in members]
        values = (value for row in rows for item in row for value in traces.values(item))
        if {len(row) for row in rows} != {len(targets)} or not all(map(is_member, values)):
            raise edits.blocked(call, "passes a list of examples that cannot be followed")
        job.sinks += (appending(edits, member, partial(_row, edits, member)) for member in members)
        job.handing.add(statement_of(call))
    work.job(module, function).relays.append(loop)


def _row(edits: ModuleEdits, member: ast.expr) -> Element:
    return Element.of([edits.code(item) for item in getattr(member, "elts", ())])
