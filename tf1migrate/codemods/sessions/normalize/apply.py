"""Before a lift, respell as plainer TF1 the statements that stand for several runs or several steps."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator

from tf1migrate.analysis.interpreter.ops import Op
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
from tf1migrate.core.edits import (
    Edit,
    Insert,
    Replace,
    hole,
    original,
)

_APART = (Op.PLACEHOLDER, Op.SESSION, Op.ITERATOR, Op.GRAPH, Op.LAYER)


Respelling = dict[Module, list[Edit]]


def respell(trace: Trace) -> Respelling:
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
    return _by_module(next(filter(None, (list(find(trace)) for find in ways)), []))


def with_calls_apart(shared: Shared) -> Respelling:
    """`loss = f(network(x))` is two statements, if `network` becomes a module with a method per step."""
    edits: dict[ast.stmt, list[tuple[Module, Edit]]] = {}
    for frame in shared.trace.frames:
        call, step, form = frame.call, frame.caller, shared.units.form(frame)
        is_split = form in (Form.BUILDER, Form.MEMBER) or form is Form.HOST and is_named(frame)
        if (
            call
            and step
            and is_split
            and shared.staging.is_gone_at(call)
            and step.statement in shared.placement.moved
        ):
            statement, module = step.statement, step.frame.module
            if parent(call) is not statement and statement not in edits and can_precede(shared, call):
                name = shared.fresh((call, "output"), f"{frame.name.strip('_')}_output", call)
                naming = Insert(statement, f"{name} = {original(call)}")
                edits[statement] = [(module, naming), (module, Replace(call, name))]
    return _by_module(pair for pairs in edits.values() for pair in pairs)


def _by_module(found: Iterable[tuple[Module, Edit]]) -> Respelling:
    edits: Respelling = defaultdict(list)
    for module, edit in dict.fromkeys(found):
        edits[module].append(edit)
    return dict(edits)


def _split_assignments(trace: Trace) -> Iterator[tuple[Module, Edit]]:
    """In `a, b = x, y`, one part may have to go, or to move, without the other."""
    for statement, steps in trace.steps.items():
        pairs = _independent_pairs(statement)
        if pairs and any(node.op in _APART or node.kind is Kind.EFFECT for node in _involved(steps)):
            lines = (f"{hole(target)} = {hole(value)}" for target, value in pairs)
            yield steps[0].frame.module, Replace(statement, "\n".join(lines))


def _involved(steps: list[Step]) -> Iterator[Node]:
    """What these steps make, and what their operations are computed from."""
    made = nodes_under(*steps)
    yield from made
    yield from upstream(node for node in made if node.value_kind is ValueKind.TENSOR and not node.traced)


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
    return list(zip(target.elts, value.elts, strict=True)) if is_free else []
