"""Standalone Keras took `[inputs, targets]` for a batch. A list now holds inputs alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import Origins, call_of, given
from tf1migrate.analysis.scopes import function_of
from tf1migrate.analysis.tf_programs import program_modules
from tf1migrate.codemods.project.keras.rules import KERAS
from tf1migrate.codemods.project.moved_names import change
from tf1migrate.core.edits import AsTuple, Plan


def batches_as_tuples(origins: Origins, module: Module) -> Iterator[Plan]:
    lists = origins.project.fact(_batches, lambda: dict.fromkeys(_batches(origins)))
    for batch in lists:
        if isinstance(batch, ast.List) and len(batch.elts) in (2, 3) and origins.module_of(batch) is module:
            yield change(KERAS, module, batch, "inputs and targets now come as a tuple", AsTuple(batch))


def _batches(origins: Origins) -> Iterator[ast.AST]:
    for module in program_modules(origins.project):
        for word in ("fit_generator", "evaluate_generator"):
            for call in filter(None, map(call_of, module.index.attributes.get(word, ()))):
                for source in filter(None, (given(call, 0, "generator"), given(call, 5, "validation_data"))):
                    yield from _given_by(origins, source)


def _given_by(origins: Origins, source: ast.expr) -> Iterator[ast.AST]:
    """The batches of a generator or a Sequence; or the value itself, which is then the only one."""
    for made in origins.nodes(source):
        if not isinstance(made, ast.Call):
            yield made
            continue
        yield from origins.nodes(made, None)
        for found in (found for found in origins.nodes(made.func) if isinstance(found, ast.ClassDef)):
            for end in (end for end in ast.walk(found) if isinstance(end, ast.Return)):
                if end.value and getattr(function_of(end), "name", "") == "__getitem__":
                    yield from origins.nodes(end.value)
