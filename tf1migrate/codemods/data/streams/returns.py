"""Make a function return the dataset of what it returned."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.codemods.data.streams.draft import Draft
from tf1migrate.codemods.data.streams.flows import Chain, Sink
from tf1migrate.codemods.data.streams.forms import Form, element_of, form_of
from tf1migrate.codemods.data.streams.survey import Survey
from tf1migrate.codemods.data.streams.variables import falls_through, returns_of


def return_sinks(survey: Survey, draft: Draft, function: ast.FunctionDef) -> tuple[Form, list[Sink]]:
    statements = returns_of(function)
    values = [statement.value for statement in statements if statement.value]
    form = form_of(found for value in values for found in survey.values(value))
    is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))
    if form is None or len(values) < len(statements) or falls_through(function.body) or is_generator:
        raise draft.blocked(
            statements[-1] if statements else function, "returns more than a dataset can hold"
        )
    if function.returns:
        raise draft.blocked(function, "declares the type that it returns")

    def finish(statement: ast.Return, chain: Chain) -> None:
        draft.replace(statement, f"return {chain.code}")

    return form, [
        Sink(s, [value], partial(element_of, draft, value, form), partial(finish, s), allows_single=False)
        for s, value in zip(statements, values, strict=True)
    ]
