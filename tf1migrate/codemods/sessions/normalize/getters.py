"""A respelling for properties that only hand out a tensor, which is about to become a method."""

from __future__ import annotations

import ast

from tf1migrate.analysis.interpreter.trace import Trace
from tf1migrate.analysis.interpreter.values import Frame, Node, ValueKind
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.sessions.syntax import contains
from tf1migrate.core.edits import (
    Edit,
    Remove,
    Rename,
)


def plain_fields(trace: Trace) -> list[tuple[Module, Edit]]:
    """The property `cost` goes, and the field `_cost` that it returned takes its name."""
    modules = dict.fromkeys(frame.module for frame in trace.frames)
    edits: list[tuple[Module, Edit]] = []
    renamed = set()
    for getter, frame in {frame.node: frame for frame in trace.frames if _is_getter(frame)}.items():
        assert isinstance(getter, ast.FunctionDef)
        module, cls, field = frame.module, parent(getter), _returned_field(getter)
        uses = [use for other in modules for use in other.index.attributes.get(field, ())]
        is_private = cls and all(
            contains(cls, use) and getattr(use.value, "id", "") == "self" for use in uses
        )
        is_alone = cls and len(module.index.scopes[cls].bindings[getter.name]) == 1
        if field and is_private and is_alone and (cls, field) not in renamed:
            renamed.add((cls, field))
            edits += [(module, Rename(use, getter.name)) for use in uses if not contains(getter, use)]
            edits.append((module, Remove(getter)))
    return edits


def _is_getter(frame: Frame) -> bool:
    is_property = frame.function is not None and frame.function.style == "property"
    return (
        is_property and isinstance(frame.result, Node) and frame.result.value_kind is not ValueKind.VARIABLE
    )


def _returned_field(getter: ast.FunctionDef) -> str:
    value = getter.body[0].value if isinstance(getter.body[0], ast.Return) else None
    return value.attr if isinstance(value, ast.Attribute) and len(getter.decorator_list) == 1 else ""
