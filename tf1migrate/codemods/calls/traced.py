"""What the interpreter knows of an argument. It costs a run over the program, so it is asked last."""

from __future__ import annotations

import ast

from tf1migrate.analysis.modes import entry_points_of
from tf1migrate.analysis.scopes import function_of, statement_of
from tf1migrate.codemods.calls.call import Call
from tf1migrate.codemods.calls.callers import is_handed_to_tracer
from tf1migrate.codemods.calls.constants import call_of


def traced(call: Call, parameter: str) -> tuple[str | None, tuple[int | None, ...] | None]:
    """The dtype and the shape that an argument has whenever a script of the project reaches the call."""
    # Most runs never get here, and should not pay for loading the interpreter.
    from tf1migrate.analysis.interpreter.values import Node, Unknown
    from tf1migrate.analysis.shapes import Spec, spec_of
    from tf1migrate.analysis.shapes.spec import join
    from tf1migrate.analysis.tracing import trace_program

    project = call.file.names.project
    entries = entry_points_of(project, call.module)
    specs = []
    unseen = _statements_that_use(call)
    for entry in entries:
        trace = project.fact((traced, entry), lambda: trace_program(project, entry))  # noqa: B023
        if trace.has_gaps:
            return None, None
        unseen -= trace.steps.keys()
        values = (node.arguments.get(parameter) for node in trace.nodes if node.expression is call.node)
        specs += [spec_of(value) if isinstance(value, Node | Unknown) else None for value in values]
    spec = join(specs)
    if unseen or not isinstance(spec, Spec):
        return None, None
    sizes = None if spec.shape is None else tuple(n if isinstance(n, int) else None for n in spec.shape)
    return spec.dtype, sizes


def _statements_that_use(call: Call) -> set[ast.AST]:
    """The statements that call the enclosing function, and any use that hands it to code out of sight."""
    name = getattr(function_of(call.node), "name", "")
    found: set[ast.AST] = set()
    for module in (call.module, *call.file.names.project.importers(call.module)):
        index = module.index
        for use in (*(read for read, _ in index.reads.get(name, ())), *index.attributes.get(name, ())):
            found.add(statement_of(use) if call_of(use) or is_handed_to_tracer(call.file, use) else use)
    return found
