"""Write what a step returns: the fetches of its run, in the program's own words where it has any."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.trace import Run
from tf1migrate.analysis.interpreter.values import (
    Container,
    Node,
    Value,
    leaves,
    nodes_in,
)
from tf1migrate.codemods.sessions.steps.slices import SliceWriter


def named_container(writer: SliceWriter, run: Run, wanted: Value) -> str | None:
    """The name of a list or dict of fetches, if the slice can build it as the program did."""
    evaluations = [
        s for s in writer.program.evaluations(run.fetches_node) if s.step is run.step and s.binding
    ]
    if not evaluations or not isinstance(wanted, Container) or leaves(wanted) != leaves(run.fetches):
        return None
    binding = next(
        (
            b
            for node in nodes_in(wanted)[:1]
            for b in writer.program.names.bindings_of[node]
            if b.value is evaluations[-1].value
        ),
        None,
    )
    return (
        writer.want_binding(binding)
        if binding and writer.is_real(binding) and binding is evaluations[-1].binding
        else None
    )


def fetch_text(writer: SliceWriter, value: Value, run: Run) -> str:
    """The code for one fetch. An expression that the run itself wrote is used as it stands."""
    near = writer.unit.frames[-1].body[0]
    is_own = (
        isinstance(value, Node)
        and writer.is_own(run.step.frame)
        and writer.units.anchor(value.step) is run.step
    )
    if is_own and value not in writer.staging.per_run:
        parts = (part for part in ast.walk(run.fetches_node) if isinstance(part, ast.expr))
        written = next(part for part in parts if value in writer.program.trace.values(part))
        return writer.text(written)
    if value in writer.staging.per_run or writer.find(value, run.step.frame, run.time):
        return writer.reach(value, run.step.frame, run.time, near)
    return writer.reach(value, run.step.frame, run.time, run.call)
