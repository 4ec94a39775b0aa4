"""Change the functions that examples pass through, and their callers, to pass a dataset instead."""

from __future__ import annotations

import ast
from functools import partial
from typing import TYPE_CHECKING

from tf1migrate.analysis.callgraph.callers import references
from tf1migrate.analysis.interpreter.values import nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.data.streams.callers import calls_of
from tf1migrate.codemods.data.streams.draft import Draft
from tf1migrate.codemods.data.streams.flows import Chain, Input, Opening, Sink
from tf1migrate.codemods.data.streams.forms import (
    Element,
    Form,
    element_of,
    form_of,
    is_member,
    must_stay_a_list,
)
from tf1migrate.codemods.data.streams.returns import return_sinks
from tf1migrate.codemods.data.streams.variables import Variables, home_of
from tf1migrate.core.splices import Span

if TYPE_CHECKING:
    from tf1migrate.codemods.data.queues.conversion import Conversion


def rewrite_helpers(work: Conversion) -> None:
    routes = work.routes
    for function, module in routes.returning.items():
        _return_dataset(work, module, function)
    for function, names in routes.taking.items():
        _take_dataset(work, routes.modules[function], function, names)
    for keeper, paths in routes.keeping.items():
        _keep_dataset(work, keeper, [user for user, maker in routes.using.items() if maker is keeper], paths)


def _return_dataset(work: Conversion, module: Module, function: ast.FunctionDef) -> None:
    survey, draft = work.survey, work.drafts[module]
    calls = calls_of(survey, module, function, peers=work.routes.returning.keys())
    form, sinks = return_sinks(survey, draft, function)
    for _, call in calls:
        if form_of(survey.values(call)) is not form:
            raise draft.blocked(function, "returns its examples in another form than the functions beside it")
    if form is Form.RECORD:
        names = list(dict.fromkeys(name for other, call in calls for name in _as_dict(work, other, call)))
        for sink in sinks:
            sink.element = partial(_record, draft, sink.carriers[0], names)
    if form is Form.UNSURE:
        form = Form.TUPLE if any(_is_unpacked(call) for _, call in calls) else Form.SINGLE
    work.job(module, function).sinks.extend(sinks)
    for other, call in calls:
        there = work.drafts[other]
        stays_a_list = form is Form.LIST and must_stay_a_list(survey, call)
        work.open(there, Opening(call, partial(there.code, call), form, stays_a_list=stays_a_list), call)


def _is_unpacked(call: ast.Call) -> bool:
    return any(isinstance(target, ast.Tuple | ast.List) for target in getattr(parent(call), "targets", ()))


def _record(draft: Draft, record: ast.expr, names: list[str]) -> Element:
    if not isinstance(record, ast.Name) or not names:
        raise draft.blocked(record, "returns an object that a dataset cannot hold")
    quote = draft.module.quote
    return Element("{" + ", ".join(f"{quote}{name}{quote}: {record.id}.{name}" for name in names) + "}")


def _as_dict(work: Conversion, module: Module, call: ast.Call) -> list[str]:
    """Turn a caller's `record.label` into `record["label"]`; returns the attributes that it uses."""
    draft, targets = work.drafts[module], getattr(parent(call), "targets", [])
    variables = Variables(module, home_of(call))
    if len(targets) != 1 or len(variables.scope.bindings.get(getattr(targets[0], "id", ""), ())) != 1:
        raise draft.blocked(call, "passes on an object that holds an example")
    names = []
    for use in variables.uses(targets[0].id):
        field = parent(use)
        values = work.survey.values(field) if field else []
        is_tensor = values and all(is_member(value) and nodes_in(value) for value in values)
        if not (isinstance(field, ast.Attribute) and isinstance(field.ctx, ast.Load) and is_tensor):
            raise draft.blocked(use, "needs more of an example's object than its tensors")
        draft.replace(field, f"{use.id}[{module.quote}{field.attr}{module.quote}]")
        names.append(field.attr)
    return names


def _take_dataset(work: Conversion, module: Module, function: ast.FunctionDef, names: list[str]) -> None:
    survey, draft = work.survey, work.drafts[module]
    signature = function.args
    positional = signature.args[: len(signature.args) - len(signature.defaults)]
    parameters = [parameter for parameter in positional if parameter.arg in names]
    given = [
        [
            b.value
            for frame in survey.frames(function)
            for b in frame.history
            if b.name == name and not b.steps
        ]
        for name in names
    ]
    form = form_of(given[0]) if len(names) == 1 else Form.TUPLE
    fits = (
        form in (Form.SINGLE, Form.TUPLE, Form.LIST)
        if len(names) == 1
        else all(map(is_member, sum(given, [])))
    )
    if function in work.routes.uncalled:
        form, fits = _review_uncalled(work, module, function, names), True
    if len(parameters) != len(names) or form is None or not (fits or form is Form.UNSURE):
        raise draft.blocked(function, "takes its examples in a form that a dataset cannot hold")
    name = draft.new_name(function.body[0], "dataset", "examples")
    _merge_arguments(draft, list(signature.args), list(parameters), name)
    starred = "*" * (len(names) == 1 and form.is_spread)
    work.job(module, function).given = Input(name, tuple(starred + n for n in names), form.is_spread)
    for other, call in calls_of(survey, module, function):
        passed = survey.callees(call)[0].arguments if survey.callees(call) else {}
        there = work.drafts[other]
        if not passed.keys() >= set(names):
            raise there.blocked(call, "passes its examples through `*` or `**`")
        carriers = [passed[name] for name in names]
        element = partial(_arguments, there, carriers, form)
        work.job(other, call).sinks.append(
            Sink(call, carriers, element, partial(_pass, there, call, carriers, name))
        )


def _review_uncalled(work: Conversion, module: Module, function: ast.FunctionDef, names: list[str]) -> Form:
    if references(work.survey.project, module, function):
        raise work.drafts[module].blocked(
            function, "takes tensors that cannot be followed back to their source"
        )
    work.review(
        module.location(function),
        f"`{function.name}` now takes a dataset of `{Element.of(names).operand}` in place of single "
        "examples, and no caller is in sight; change the code that calls it",
    )
    return Form.TUPLE if len(names) > 1 else Form.SINGLE


def _arguments(draft: Draft, carriers: list[ast.expr], form: Form) -> Element:
    if len(carriers) == 1:
        return element_of(draft, carriers[0], form)
    return Element.of([draft.code(carrier) for carrier in carriers])


def _pass(draft: Draft, call: ast.Call, carriers: list[ast.expr], parameter: str, chain: Chain) -> None:
    arguments: list[ast.AST] = [*call.args, *call.keywords]
    merged: list[ast.AST] = [above if isinstance(above := parent(c), ast.keyword) else c for c in carriers]
    code = chain.in_variable(draft, call)
    _merge_arguments(draft, arguments, merged, f"{parameter}={code}" if merged[0] in call.keywords else code)


def _merge_arguments(draft: Draft, listed: list[ast.AST], merged: list[ast.AST], code: str) -> None:
    """The first of `merged` becomes `code`, and the others go with their commas."""
    module = draft.module
    draft.replace(merged[0], code)
    for item in merged[1:]:
        position = listed.index(item)
        if position:
            span = Span(module.span(listed[position - 1]).end, module.span(item).end)
        else:
            span = Span(module.span(item).start, module.span(listed[1]).start)
        draft.replace(item, "", span)


def _keep_dataset(
    work: Conversion, keeper: ast.FunctionDef, users: list[ast.FunctionDef], paths: list[str]
) -> None:
    """One method leaves its examples in attributes, and others batch them: it leaves the dataset too."""
    module = work.routes.modules[keeper]
    related = work.survey.project.closure([module], work.survey.project.importers)
    names = (f"{'example_' * n}dataset" for n in range(9))
    attribute = "self." + next(
        name for name in names if not any(name in other.index.attributes for other in related)
    )
    job = work.job(module, keeper)
    job.kept = Input(attribute, tuple(paths), len(paths) > 1, is_own=False)
    for user in users:
        work.job(work.routes.modules[user], user).given = job.kept
    job.kept_is_read = any(
        isinstance(node.ctx, ast.Load) and home_of(node) not in (keeper, *users)
        for other in related
        for path in paths
        for node in other.index.attributes.get(path.removeprefix("self."), ())
        if names_of(work.survey.project, other).resolve(node) is None
    )
