"""Make one input function return its dataset."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Node, ValueKind, nodes_in, upstream
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.inputs.iterators import iterator_at
from tf1migrate.codemods.data.streams.captures import Region, captured, check_inside, check_leaks, state_of
from tf1migrate.codemods.data.streams.chains import Chain
from tf1migrate.codemods.data.streams.flows import Opening, ScopeWork
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.returns import return_sinks
from tf1migrate.codemods.data.streams.structures import NEXT, Structure, must_stay_a_list, structure_of
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import (
    Variables,
    falls_through,
    home_of,
    returns_of,
)
from tf1migrate.codemods.data.streams.walk import Walk


@dataclass(frozen=True)
class CallerChange:
    """What the callers of a function that now returns a dataset must add, to get what they got."""

    suffix: str
    structure: Structure | None = None  # None for an iterator


def convert(
    traces: Traces, edits: ModuleEdits, function: ast.FunctionDef, changed: dict[ast.Call, CallerChange]
) -> CallerChange:
    """`changed` has the calls of functions that already return their datasets. Raises `Blocked`."""
    for node in ast.walk(function):
        if isinstance(node, ast.withitem) and called_word(node.context_expr) == "as_default":
            raise edits.blocked(
                node.context_expr, "makes its iterator in a graph that the caller may not be in"
            )
    return _return_iterator(traces, edits, function, changed) or _return_element(
        traces, edits, function, changed
    )


def _return_iterator(
    traces: Traces, edits: ModuleEdits, function: ast.FunctionDef, changed: dict[ast.Call, CallerChange]
) -> CallerChange | None:
    values = [statement.value for statement in returns_of(function)]
    made = {value: iterator_at(traces.project, edits.module, value) for value in values if value}
    suffixes = {
        f".{found.method}()" if found else change.suffix if change and not change.structure else None
        for value, found in made.items()
        for change in [changed.get(value) if isinstance(value, ast.Call) else None]
    }
    if len(suffixes) != 1 or not (suffix := suffixes.pop()) or len(made) < len(values):
        return None
    if falls_through(function.body) or function.returns:
        return None
    for value, found in made.items():
        if found:
            edits.replace(value, found.to_dataset(edits))
        elif isinstance(value, ast.Call):
            del changed[value]
    return CallerChange(suffix)


def _return_element(
    traces: Traces, edits: ModuleEdits, function: ast.FunctionDef, changed: dict[ast.Call, CallerChange]
) -> CallerChange:
    module = edits.module
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call) and home_of(node) is function]
    job = ScopeWork(openings=[o for call in calls if (o := opening_at(traces, edits, call, changed))])
    if not job.openings:
        raise edits.blocked(function, "returns no element of a one-shot iterator")
    structure, job.sinks = return_sinks(traces, edits, function)
    if structure is Structure.RECORD:
        raise edits.blocked(function, "returns an object")
    walk = Walk(traces, edits, function, job)
    walk.run()
    region = Region()
    region.add(walk)
    variables = Variables(module, function)
    roots = {path.partition(".")[0] for path in variables.written(*walk.mapper.moved)}
    given = {parameter.arg for parameter in ast.walk(function.args) if isinstance(parameter, ast.arg)}
    if roots - variables.scope.bindings.keys() or roots & given - variables.assigned(*walk.mapper.moved):
        raise edits.blocked(function, "leaves its tensors in an object that outlives it")
    for trace in traces.reaching(function.body[0]):
        _check(trace, function, region, {opening.expression for opening in job.openings})
    for call in (node for opening in job.openings for node in ast.walk(opening.expression)):
        if isinstance(call, ast.Call):
            changed.pop(call, None)
    return CallerChange(NEXT, structure)


def opening_at(
    traces: Traces, edits: ModuleEdits, call: ast.Call, changed: dict[ast.Call, CallerChange]
) -> Opening | None:
    method = call.func
    if call in changed and changed[call].structure:
        code = edits.code(call)
    elif isinstance(method, ast.Attribute) and method.attr == "get_next":
        inner = changed.get(method.value) if isinstance(method.value, ast.Call) else None
        made = iterator_at(traces.project, edits.module, method.value)
        if inner and "one_shot" in inner.suffix:
            code = edits.code(method.value)
        elif made and "one_shot" in made.method:
            code = made.to_dataset(edits)
        else:
            raise edits.blocked(call, "reads an iterator that is not its function's own")
    else:
        return None
    return element_opening(traces, edits, call, code)


def element_opening(traces: Traces, edits: ModuleEdits, call: ast.Call, dataset: str) -> Opening:
    """For a call that gives the next element of a dataset."""
    structure = structure_of(traces.values(call))
    if structure is None or structure is Structure.RECORD:
        raise edits.blocked(call, "takes elements whose structure is not known")
    expression, above = call, parent(call)
    if isinstance(above, ast.Call) and ast.unparse(above.func) == "list" and structure.is_spread:
        expression, structure = above, Structure.LIST
    is_list = (
        structure is Structure.LIST
        and not _is_only_returned(edits.module, expression)
        and must_stay_a_list(traces, expression)
    )
    return Opening(expression, Chain(dataset), structure, _noun(traces, call), stays_a_list=is_list)


def _noun(traces: Traces, element: ast.Call) -> str:
    """It is a batch, unless it plainly comes straight from a file."""
    datasets = nodes_in(*(node.arguments.get("dataset", node) for node in nodes_in(*traces.values(element))))
    return "record" if datasets and all(node.op.endswith("RecordDataset") for node in datasets) else "batch"


def _is_only_returned(module: Module, expression: ast.expr) -> bool:
    above = parent(expression)
    if isinstance(above, ast.Assign) and isinstance(above.targets[0], ast.Name):
        uses = Variables(module, home_of(above)).uses(above.targets[0].id)
        return all(isinstance(parent(use), ast.Return) for use in uses)
    return isinstance(above, ast.Return)


def _check(trace: Trace, function: ast.FunctionDef, region: Region, openings: set[ast.expr]) -> None:
    """Only what depends on nothing but the element, and changes nothing, may move into the dataset."""
    frames = [frame for frame in trace.frames if frame.node is function]
    if not frames:
        return
    inside = region.nodes(trace)
    check_inside(trace, region, inside)
    for escape in trace.escapes:
        if region.holds(escape.step) and escape.step.statement not in region.rewritten - region.moved:
            raise Blocked(escape.step, "cannot be followed")
    elements = set(nodes_in(*(value for opening in openings for value in trace.values(opening))))
    results = nodes_in(*(frame.result for frame in frames if frame.result))
    for node in inside:
        if (
            node.kind not in (Kind.PURE, Kind.RANDOM, Kind.HOST)
            and node.value_kind is not ValueKind.CONTEXT
            and node.op != "io.read_file"
        ):
            raise Blocked(node, "does more than work on the element")
    for node in captured(inside, results, elements):
        if not _is_merge(node, function) and (state_of(node) or node.kind not in (Kind.PURE, Kind.HOST)):
            raise Blocked(node, "makes a value that changes at each run")
    private = {node for node in (*inside, *elements) if node.value_kind is ValueKind.TENSOR}
    check_leaks(trace, region, private - upstream(results, private).keys())


def _is_merge(node: Node, function: ast.FunctionDef) -> bool:
    return node.op == Op.CHOICE and function in ancestors(node.expression)
