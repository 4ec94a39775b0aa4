"""Join the values that a name may hold after a branch or a loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Const,
    Container,
    Entry,
    External,
    Imported,
    Map,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    is_data,
    members,
    nodes_in,
    view_of,
)

if TYPE_CHECKING:
    from tf1migrate.analysis.interpreter.state import InterpreterState

_CHOICE_LIMIT = 12
_MERGE_DEPTH = 6


def merge(
    interpreter: InterpreterState, values: Sequence[Value], test: Sequence[Node] = (), depth: int = 0
) -> Value:
    """One value that stands for all of these. `test` holds the shapes that decide between them."""
    if len(values) == 1 and not isinstance(values[0], Choice):
        return values[0]
    flat = (
        option for value in values for option in (value.options if isinstance(value, Choice) else [value])
    )
    options = list({identity(option): option for option in flat}.values())
    if len(options) <= 1:
        return options[0] if options else Unknown()
    if depth < _MERGE_DEPTH and (container := _merge_containers(interpreter, options, test, depth + 1)):
        return container
    if not test and all(map(is_data, options)) and not nodes_in(*options):
        for option in options:
            if isinstance(option, Container) and getattr(option, "kind", "") != "tuple":
                option.exact = False  # a change through the merged value would go unseen
        return view_of(options)
    if value_kind := _common_kind(options, bool(test)):
        return _choice_node(interpreter, options, value_kind, test)
    if len(options) > _CHOICE_LIMIT:
        interpreter.lose_sight(options, "a variable that may hold any of many values by now")
        return Unknown()
    return Choice(tuple(options))


def _choice_node(
    interpreter: InterpreterState, options: list[Value], value_kind: ValueKind, test: Sequence[Node]
) -> Node:
    choices = Seq(options, "tuple")
    node = interpreter.node(Op.CHOICE, value_kind, interpreter.step.statement, {"options": choices})
    node.inputs += test
    if value_kind is ValueKind.DATASET:
        node.facts["element"] = merge(interpreter, [option.facts["element"] for option in nodes_in(choices)])
    return node


def _merge_containers(
    interpreter: InterpreterState, options: list[Value], test: Sequence[Node], depth: int
) -> Value | None:
    seqs = [option for option in options if isinstance(option, Seq)]
    maps = [option for option in options if isinstance(option, Map)]
    if len(seqs) == len(options):
        first = seqs[0]
        exact = all(s.exact and (len(s.items), s.kind) == (len(first.items), first.kind) for s in seqs)
        if exact:
            items = [
                merge(interpreter, column, test, depth) for column in zip(*map(members, seqs), strict=True)
            ]
        else:
            items = list({identity(item): item for seq in seqs for item in seq.items}.values())
        changes = list(dict.fromkeys(step for seq in seqs for step in seq.changes))
        return Seq(
            items, first.kind, first.fields, first.maker, exact=exact, changes=changes, merged=tuple(seqs)
        )
    if len(maps) == len(options):
        entries = {}
        for key in dict.fromkeys(key for one in maps for key in one.entries):
            found = [one.entries[key] for one in maps if key in one.entries]
            value = merge(interpreter, [entry.value for entry in found], test, depth)
            certain = len(found) == len(maps) and all(entry.certain for entry in found)
            entries[key] = Entry(found[0].key, value, found[0].key_node, certain)
        changes = list(dict.fromkeys(step for one in maps for step in one.changes))
        return Map(entries, exact=all(one.exact for one in maps), changes=changes, merged=tuple(maps))
    return None


def identity(value: Value) -> object:
    if isinstance(value, Const):
        return (type(value.value), repr(value.value))
    if isinstance(value, Imported):
        return (value.path, value.name)
    return value.name if isinstance(value, External) else value


def _common_kind(options: list[Value], shape_decides: bool) -> ValueKind | None:
    """The kind of a node that can stand for all the options; plain numbers count as tensors."""
    value_kinds = set()
    for option in options:
        if isinstance(option, Node):
            value_kinds.add(option.value_kind)
        elif not (isinstance(option, Unknown) or isinstance(option, Const) and option.value is not None):
            return None
    if value_kinds <= {ValueKind.SHAPE} and (value_kinds or shape_decides):
        return ValueKind.SHAPE
    if ValueKind.TENSOR in value_kinds and value_kinds <= {
        ValueKind.TENSOR,
        ValueKind.VARIABLE,
        ValueKind.SHAPE,
    }:
        return ValueKind.TENSOR
    if value_kinds in ({ValueKind.DATASET}, {ValueKind.OPERATION}) and all(
        isinstance(option, Node) for option in options
    ):
        return value_kinds.pop()
    return None
