"""Join the values that a name may hold after a branch or a loop."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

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
    from tf1migrate.analysis.interpreter.state import Machine

_CHOICE_LIMIT = 12
_MERGE_DEPTH = 6


def merge(machine: Machine, values: Sequence[Value], test: Sequence[Node] = (), depth: int = 0) -> Value:
    """One value that stands for all of these. `test` holds the shapes that decide between them."""
    if len(values) == 1 and not isinstance(values[0], Choice):
        return values[0]
    flat = (
        option for value in values for option in (value.options if isinstance(value, Choice) else [value])
    )
    options = list({identity(option): option for option in flat}.values())
    if len(options) <= 1:
        return options[0] if options else Unknown()
    if depth < _MERGE_DEPTH and (container := _merge_containers(machine, options, test, depth + 1)):
        return container
    if not test and all(map(is_data, options)) and not nodes_in(*options):
        for option in options:
            if isinstance(option, Container) and getattr(option, "kind", "") != "tuple":
                option.exact = False  # a change through the merged value would go unseen
        return view_of(options)
    if role := _common_role(options, bool(test)):
        return _choice_node(machine, options, role, test)
    if len(options) > _CHOICE_LIMIT:
        machine.lose_sight(options, "a name that holds too many different things")
        return Unknown()
    return Choice(tuple(options))


def _choice_node(machine: Machine, options: list[Value], role: ValueKind, test: Sequence[Node]) -> Node:
    choices = Seq(options, "tuple")
    node = machine.node("choice", role, machine.step.statement, {"options": choices})
    node.inputs += test
    if role is ValueKind.DATASET:
        node.facts["element"] = merge(machine, [option.facts["element"] for option in nodes_in(choices)])
    return node


def _merge_containers(
    machine: Machine, options: list[Value], test: Sequence[Node], depth: int
) -> Value | None:
    seqs = [option for option in options if isinstance(option, Seq)]
    maps = [option for option in options if isinstance(option, Map)]
    if len(seqs) == len(options):
        first = seqs[0]
        exact = all(s.exact and (len(s.items), s.kind) == (len(first.items), first.kind) for s in seqs)
        if exact:
            items = [merge(machine, column, test, depth) for column in zip(*map(members, seqs), strict=True)]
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
            value = merge(machine, [entry.value for entry in found], test, depth)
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


def _common_role(options: list[Value], shape_decides: bool) -> ValueKind | None:
    """The role of a node that can stand for all the options; plain numbers count as tensors."""
    roles = set()
    for option in options:
        if isinstance(option, Node):
            roles.add(option.role)
        elif not (isinstance(option, Unknown) or isinstance(option, Const) and option.value is not None):
            return None
    if roles <= {ValueKind.SHAPE} and (roles or shape_decides):
        return ValueKind.SHAPE
    if ValueKind.TENSOR in roles and roles <= {ValueKind.TENSOR, ValueKind.VARIABLE, ValueKind.SHAPE}:
        return ValueKind.TENSOR
    if roles in ({ValueKind.DATASET}, {ValueKind.OPERATION}) and all(
        isinstance(option, Node) for option in options
    ):
        return roles.pop()
    return None
