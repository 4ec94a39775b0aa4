"""Make a function return the dataset of what it returned."""

from __future__ import annotations

import ast
from functools import partial

from tf1migrate.codemods.data.streams.chains import Chain, Namer
from tf1migrate.codemods.data.streams.flows import Sink
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.structures import Structure, can_pack, element_of, structure_of
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.codemods.data.streams.variables import falls_through, returns_of


def return_sinks(
    traces: Traces, edits: ModuleEdits, function: ast.FunctionDef, packs: bool = False
) -> tuple[Structure, list[Sink]]:
    statements = returns_of(function)
    values = [statement.value for statement in statements if statement.value]
    evaluations = [seen for value in values for seen in traces.evaluations(value)]
    structure = structure_of(seen.value for seen in evaluations)
    if packs:
        structure = Structure.PACKED if all(can_pack(s.value, s.frame.born) for s in evaluations) else None
    is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))
    if structure is None or len(values) < len(statements) or falls_through(function.body) or is_generator:
        raise edits.blocked(
            statements[-1] if statements else function, "returns more than a dataset can hold"
        )
    if function.returns:
        raise edits.blocked(function, "declares the type that it returns")

    def finish(statement: ast.Return, chain: Chain, _: Namer) -> None:
        edits.replace(statement, f"return {chain.code}")

    return structure, [
        Sink(
            s,
            [value],
            partial(element_of, edits, value, structure),
            partial(finish, s),
            packs=packs,
            allows_single=False,
        )
        for s, value in zip(statements, values, strict=True)
    ]
