"""Before a lift, respell as plainer TF1 the statements that stand for several runs or several steps."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, Step, ValueKind, upstream
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.normalize.choices import (
    forked_runs,
    labelled_choices,
    looked_up_choices,
    passed_datasets,
)
from tf1migrate.codemods.sessions.normalize.comprehensions import unrolled_comprehensions
from tf1migrate.codemods.sessions.normalize.copies import copied_variables
from tf1migrate.codemods.sessions.normalize.getters import plain_fields
from tf1migrate.codemods.sessions.normalize.layer_idioms import (
    inlined_keywords,
    unrolled_repeats,
    untried_rnns,
)
from tf1migrate.codemods.sessions.plan.function_kinds import Form, is_named, nodes_under
from tf1migrate.codemods.sessions.plan.shared import Shared
from tf1migrate.codemods.sessions.runs.placing import can_precede
from tf1migrate.core.findings import Location
from tf1migrate.core.splices import Span, Splice, render, replace

_APART = ("placeholder", "session", "iterator", "graph", "layer")


@dataclass
class Respelling:
    modules: dict[Module, Module]  # the old and the new
    added: dict[Path, list[tuple[int, int]]]  # after which line, and how many lines

    def original(self, place: Location) -> Location:
        line = place.line
        for start, count in self.added.get(place.path, ()):
            line = max(start, line - count) if line > start else line
        return place._replace(line=line)


def respell(trace: Trace) -> Respelling | None:
    ways = (
        forked_runs,
        _split_assignments,
        plain_fields,
        unrolled_comprehensions,
        inlined_keywords,
        untried_rnns,
        unrolled_repeats,
        passed_datasets,
        looked_up_choices,
        labelled_choices,
        copied_variables,
    )
    return _applied(next(filter(None, (list(find(trace)) for find in ways)), []))


def with_calls_apart(shared: Shared) -> Respelling | None:
    """`loss = f(network(x))` is two statements, if `network` becomes a module with a method per step."""
    edits: dict[ast.stmt, tuple[Module, Splice]] = {}
    for frame in shared.trace.frames:
        call, step, form = frame.call, frame.caller, shared.units.form(frame)
        is_split = form in (Form.BUILDER, Form.MEMBER) or form is Form.HOST and is_named(frame)
        if (
            call
            and step
            and is_split
            and shared.staging.is_gone_at(call)
            and step.statement in shared.roles.moved
        ):
            statement, module = step.statement, step.frame.module
            if parent(call) is not statement and statement not in edits and can_precede(shared, call):
                name = shared.fresh((call, "output"), f"{frame.name.strip('_')}_output", call)
                whole, inner = module.span(statement), module.span(call)
                head, tail = Span(whole.start, inner.start), Span(inner.end, whole.end)
                edits[statement] = module, replace(whole, f"{name} = ", inner, "; ", head, name, tail)
    return _applied(list(edits.values()))


def _applied(found: list[tuple[Module, Splice]]) -> Respelling | None:
    edits: dict[Module, dict[Span, Splice]] = defaultdict(dict)
    for module, edit in found:
        edits[module][edit.span] = edit
    modules = {
        module: Module(module.path, render(module.text, own.values())) for module, own in edits.items()
    }
    added = {module.path: sorted(_added(module, e) for e in own.values()) for module, own in edits.items()}
    return Respelling(modules, added) if edits else None


def _added(module: Module, edit: Splice) -> tuple[int, int]:
    old, *new = (p if isinstance(p, str) else module.text[p.start : p.end] for p in (edit.span, *edit.parts))
    count = "".join(new).count("\n") - old.count("\n")
    return module.line_of(edit.span.start), count


def _split_assignments(trace: Trace) -> Iterator[tuple[Module, Splice]]:
    """In `a, b = x, y`, one part may have to go, or to move, without the other."""
    for statement, steps in trace.steps.items():
        module = steps[0].frame.module
        if not (pairs := _independent_pairs(statement)) or "#" in module.source(statement):
            continue
        if any(node.op in _APART or node.kind is Kind.EFFECT for node in _involved(steps)):
            parts = (f"{ast.unparse(target)} = {module.source(value)}" for target, value in pairs)
            yield module, replace(module.span(statement), "; ".join(parts))


def _involved(steps: list[Step]) -> Iterator[Node]:
    """What these steps make, and what their operations are computed from."""
    made = nodes_under(*steps)
    yield from made
    yield from upstream(node for node in made if node.role is ValueKind.TENSOR and not node.traced)


def _independent_pairs(statement: ast.stmt) -> list[tuple[ast.expr, ast.expr]]:
    if not (isinstance(statement, ast.Assign) and len(statement.targets) == 1):
        return []
    target, value = statement.targets[0], statement.value
    if not (
        isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts)
    ):
        return []
    reads = {ast.unparse(part) for part in ast.walk(value) if isinstance(part, ast.Name | ast.Attribute)}
    is_free = all(
        isinstance(t, ast.Name | ast.Attribute) and ast.unparse(t) not in reads for t in target.elts
    )
    is_whole = all(isinstance(part, ast.Call) or part.lineno == part.end_lineno for part in value.elts)
    return list(zip(target.elts, value.elts, strict=True)) if is_free and is_whole else []
