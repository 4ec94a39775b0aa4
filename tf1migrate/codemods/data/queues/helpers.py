"""Change the functions that examples pass through, and their callers, to pass a dataset instead."""

from __future__ import annotations

import ast
import sys
from functools import partial

from tf1migrate.analysis.interpreter.values import nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import with_keyword
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.queues.fallbacks import Fallback, NeedsFallback
from tf1migrate.codemods.data.queues.work import Work
from tf1migrate.codemods.data.streams.callers import calls_of, has_callers
from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.flows import Input, Opening, Sink
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.returns import return_sinks
from tf1migrate.codemods.data.streams.structures import (
    Element,
    Structure,
    can_pack,
    can_tell_from_a_tuple,
    element_of,
    is_member,
    must_stay_a_list,
    structure_of,
)
from tf1migrate.codemods.data.streams.variables import Variables, home_of
from tf1migrate.core.edits import Rename


def rewrite_helpers(work: Work) -> None:
    routes = work.routes
    for function, module in routes.returning.items():
        _return_dataset(work, module, function)
    for function, names in routes.taking.items():
        _take_dataset(work, routes.modules[function], function, names)
    for keeper, paths in routes.keeping.items():
        _keep_dataset(work, keeper, [user for user, maker in routes.using.items() if maker is keeper], paths)


def _return_dataset(work: Work, module: Module, function: ast.FunctionDef) -> None:
    traces, edits = work.traces, work.files[module]
    calls = calls_of(traces, module, function, peers=work.routes.returning.keys())
    try:
        structure, sinks = _returned(work, edits, function, calls)
    except Blocked:
        if Fallback.PACKING in work.fallbacks:
            raise
        raise NeedsFallback(Fallback.PACKING) from None
    if structure is Structure.UNSURE:
        structure = Structure.TUPLE if any(_is_unpacked(call) for _, call in calls) else Structure.SINGLE
    work.job(module, function).sinks.extend(sinks)
    for other, call in calls:
        there = work.files[other]
        stays_a_list = structure is Structure.LIST and must_stay_a_list(traces, call)
        work.open(there, Opening(call, Chain(there.code(call)), structure, stays_a_list=stays_a_list), call)


def _returned(
    work: Work, edits: ModuleEdits, function: ast.FunctionDef, calls: list[tuple[Module, ast.Call]]
) -> tuple[Structure, list[Sink]]:
    if Fallback.PACKING in work.fallbacks:
        return return_sinks(work.traces, edits, function, packs=True)
    structure, sinks = return_sinks(work.traces, edits, function)
    if any(structure_of(work.traces.values(call)) is not structure for _, call in calls):
        raise edits.blocked(function, "returns its examples in another form than the functions beside it")
    if structure is Structure.RECORD:
        names = list(dict.fromkeys(name for other, call in calls for name in _as_dict(work, other, call)))
        for sink in sinks:
            sink.element = partial(_record, edits, sink.carriers[0], names)
    if structure is Structure.UNSURE and not all(
        _is_unpacked(call) or _is_returned(call) for _, call in calls
    ):
        raise edits.blocked(function, "returns examples whose structure is not known")
    return structure, sinks


def _is_returned(call: ast.Call) -> bool:
    return isinstance(parent(call), ast.Return)


def _is_unpacked(call: ast.Call) -> bool:
    return any(isinstance(target, ast.Tuple | ast.List) for target in getattr(parent(call), "targets", ()))


def _record(edits: ModuleEdits, record: ast.expr, names: list[str]) -> Element:
    if not isinstance(record, ast.Name) or not names:
        raise edits.blocked(record, "returns an object that a dataset cannot hold")
    return Element("{" + ", ".join(f'"{name}": {record.id}.{name}' for name in names) + "}")


def _as_dict(work: Work, module: Module, call: ast.Call) -> list[str]:
    """Turn a caller's `record.label` into `record["label"]`; returns the attributes that it uses."""
    edits, targets = work.files[module], getattr(parent(call), "targets", [])
    variables = Variables(module, home_of(call))
    if len(targets) != 1 or len(variables.scope.bindings.get(getattr(targets[0], "id", ""), ())) != 1:
        raise edits.blocked(call, "passes on an object that holds an example")
    names = []
    for use in variables.uses(targets[0].id):
        field = parent(use)
        values = work.traces.values(field) if field else []
        is_tensor = values and all(is_member(value) and nodes_in(value) for value in values)
        if not (isinstance(field, ast.Attribute) and isinstance(field.ctx, ast.Load) and is_tensor):
            raise edits.blocked(use, "needs more of an example's object than its tensors")
        edits.replace(field, f'{use.id}["{field.attr}"]')
        names.append(field.attr)
    return names


def _take_dataset(work: Work, module: Module, function: ast.FunctionDef, names: list[str]) -> None:
    traces, edits = work.traces, work.files[module]
    signature = function.args
    positional = signature.args[: len(signature.args) - len(signature.defaults)]
    parameters = [parameter for parameter in positional if parameter.arg in names]
    given = [
        [
            b.value
            for frame in traces.frames(function)
            for b in frame.history
            if b.name == name and not b.steps
        ]
        for name in names
    ]
    structure = structure_of(given[0]) if len(names) == 1 else Structure.TUPLE
    fits = (
        structure in (Structure.SINGLE, Structure.TUPLE, Structure.LIST)
        if len(names) == 1
        else all(map(is_member, sum(given, [])))
    )
    if function in work.routes.uncalled:
        structure, fits = _review_uncalled(work, module, function, names), True
    if (
        structure is None
        or not fits
        or structure is Structure.LIST
        and can_tell_from_a_tuple(traces, given[0])
    ):
        structure, fits = (
            Structure.PACKED,
            all(can_pack(value, since=sys.maxsize) for value in sum(given, [])),
        )
    if len(parameters) != len(names) or not fits:
        raise edits.blocked(function, "takes its examples in a form that a dataset cannot hold")
    name = edits.new_name(function.body[0], "dataset", "examples")
    edits.add(parameters[0], Rename(parameters[0], name))
    for parameter in parameters[1:]:
        edits.remove(parameter)
    starred = "*" * (len(names) == 1 and structure.is_spread)
    is_spread, packs = structure.is_spread or len(names) > 1, structure is Structure.PACKED
    work.job(module, function).given = Input(
        name, tuple(starred + n for n in names), is_spread, is_packed=packs
    )
    for other, call in calls_of(traces, module, function):
        passed = traces.callees(call)[0].arguments if traces.callees(call) else {}
        there = work.files[other]
        if not passed.keys() >= set(names):
            raise there.blocked(call, "passes its examples through `*` or `**`")
        carriers = [passed[name] for name in names]
        element = partial(_arguments, there, carriers, structure)
        work.job(other, call).sinks.append(
            Sink(call, carriers, element, partial(_pass, there, carriers, name))
        )


def _review_uncalled(work: Work, module: Module, function: ast.FunctionDef, names: list[str]) -> Structure:
    if has_callers(work.traces, module, function):
        raise work.files[module].blocked(
            function, "takes tensors that cannot be followed back to their source"
        )
    work.review(
        module.location(function),
        f"`{function.name}` now takes a dataset of `{Element.of(names).operand}` in place of single "
        "examples, and no caller is in sight; change the code that calls it",
    )
    return Structure.TUPLE if len(names) > 1 else Structure.SINGLE


def _arguments(edits: ModuleEdits, carriers: list[ast.expr], structure: Structure) -> Element:
    if len(carriers) == 1:
        return element_of(edits, carriers[0], structure)
    codes = [edits.code(carrier) for carrier in carriers]
    return Element.packed(codes) if structure is Structure.PACKED else Element.of(codes)


def _pass(edits: ModuleEdits, carriers: list[ast.expr], parameter: str, chain: Chain, namer: Namer) -> None:
    """The dataset takes the place of the first of these arguments, and the others go."""
    first, *others = map(with_keyword, carriers)
    edits.replace(carriers[0], chain.in_variable(edits, first, namer))
    if isinstance(first, ast.keyword):
        edits.add(first, Rename(first, parameter))
    for argument in others:
        edits.remove(argument)


def _keep_dataset(
    work: Work, keeper: ast.FunctionDef, users: list[ast.FunctionDef], paths: list[str]
) -> None:
    """One method leaves its examples in attributes, and others batch them: it leaves the dataset too."""
    module = work.routes.modules[keeper]
    # All keepers must choose one name, since they may serve one user.
    homes = [work.routes.modules[function] for function in (*work.routes.keeping, *work.routes.using)]
    related = work.traces.project.closure(homes, work.traces.project.importers)
    names = (f"{'example_' * n}dataset" for n in range(9))
    attribute = "self." + next(
        name for name in names if not any(name in other.index.attributes for other in related)
    )
    if work.routes.has_rivals:
        work.iterators.check_can_share_plainly(
            work.files[module], keeper, work.routes.using.get(keeper, keeper) is not keeper
        )
    job = work.job(module, keeper)
    job.kept = Input(attribute, tuple(paths), len(paths) > 1, is_own=False, is_shared=work.routes.has_rivals)
    job.kept_window = work.window
    for user in users:
        work.job(work.routes.modules[user], user).given = job.kept
    job.kept_is_read = any(
        isinstance(node.ctx, ast.Load) and home_of(node) not in (*work.routes.keeping, *work.routes.using)
        for other in related
        for path in paths
        for node in other.index.attributes.get(path.removeprefix("self."), ())
        if names_of(work.traces.project, other).resolve(node) is None
    )
