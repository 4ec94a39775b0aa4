"""Lists, tuples and dicts: reading them, changing them, and going through them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace

from tf1migrate.analysis.interpreter.state import Arguments, Machine
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Const,
    Entry,
    Instance,
    Map,
    Node,
    Origin,
    Seq,
    Unknown,
    Value,
    ValueKind,
    key_of,
    literal,
    members,
    nodes_in,
    view_of,
)


def items_of(machine: Machine, value: Value, site: ast.AST) -> Seq:
    """What iterating yields."""
    if isinstance(value, Seq):
        return value
    if isinstance(value, Map):
        return machine.seq([entry.key for entry in value.entries.values()], exact=is_closed(value))
    if isinstance(value, Choice):
        found = [item for option in value.options for item in items_of(machine, option, site).items]
        return machine.seq(found, exact=False)
    if isinstance(value, Node) and value.role is ValueKind.DATASET:
        return machine.seq([value.facts["element"]], exact=False)
    if isinstance(value, Node) and (length := value.facts.get("length")):
        return machine.seq([part_of(machine, value, Const(number), site) for number in range(length)])
    if isinstance(value, Node):
        return machine.seq([part_of(machine, value, Unknown(), site)], exact=False)
    if isinstance(value, Instance):
        machine.lose_sight([binding.value for binding in value.slots.values()], "an object that is iterated")
    return machine.seq([view_of([value])], exact=False)


def is_closed(mapping: Map) -> bool:
    return mapping.exact and all(entry.certain for entry in mapping.entries.values())


def part_of(machine: Machine, whole: Node, key: Value, site: ast.AST) -> Value:
    if whole.role is ValueKind.OBJECT:
        return Unknown()
    role = ValueKind.SHAPE if whole.role is ValueKind.SHAPE else ValueKind.TENSOR
    return machine.node("item", role, site, {"self": whole, "key": key})


def get_item(machine: Machine, owner: Value, key: Value, site: ast.AST) -> Value:
    index = literal(key)
    if isinstance(owner, Choice):
        return machine.merge(
            [get_item(machine, o, key, site) for o in owner.options if literal(o) is not None]
        )
    if isinstance(owner, Node):
        return part_of(machine, owner, key, site)
    shapes = [node for node in nodes_in(key) if node.role is ValueKind.SHAPE]
    if isinstance(owner, Seq):
        if owner.exact and isinstance(index, int) and -len(owner.items) <= index < len(owner.items):
            return owner.items[index]
        if isinstance(index, slice) and owner.exact:
            return machine.seq(owner.items[index], owner.kind)
        if isinstance(getattr(site, "slice", None), ast.Slice):
            return machine.seq(list(owner.items), owner.kind, exact=False)
        return machine.merge(owner.items, shapes)
    if isinstance(owner, Map):
        entry = owner.entries.get(key_of(key))
        return entry.value if entry and owner.exact else machine.merge(members(owner), shapes)
    if isinstance(owner, Const) and isinstance(owner.value, str) and isinstance(index, int | slice):
        return (
            Const(owner.value[index])
            if isinstance(index, slice) or abs(index) < len(owner.value)
            else Unknown()
        )
    if shapes:
        return machine.node("item", ValueKind.SHAPE, site, {"self": owner, "key": key})
    machine.lose_sight([key], "a container that cannot be followed")
    part = view_of([owner])
    part.origin = Origin(".__getitem__", [owner, key], {}, machine.time) if type(index) is int else None
    return part


def set_item(machine: Machine, owner: Value, key: Value, value: Value, key_node: ast.expr | None) -> None:
    if isinstance(owner, Map):
        once = machine.change(owner)
        old = owner.entries.get(key_of(key))
        if old and not once:
            value = machine.merge([old.value, value])
        owner.entries[key_of(key)] = Entry(key, value, key_node, once or bool(old and old.certain))
        owner.exact &= isinstance(key, Node) or literal(key) is not ...
    elif isinstance(owner, Seq):
        once, index = machine.change(owner), literal(key)
        if owner.exact and isinstance(index, int) and -len(owner.items) <= index < len(owner.items):
            owner.items[index] = value if once else machine.merge([owner.items[index], value])
        else:
            owner.items.append(value)
            owner.exact = False
    else:
        machine.note_change(owner, surely=True)
        machine.lose_sight([key, value], "a container that cannot be followed")


def extend(machine: Machine, owner: Seq, more: Seq) -> None:
    owner.exact &= machine.change(owner) and more.exact
    owner.items += list(more.items)
    if not owner.exact:  # a sample needs each member once, and would else double in every pass of a loop
        owner.items = list(dict.fromkeys(owner.items))


def update(machine: Machine, owner: Map, source: Value, site: ast.AST) -> None:
    if isinstance(source, Map):
        for entry in list(source.entries.values()):
            set_item(machine, owner, entry.key, entry.value, entry.key_node)
            owner.entries[key_of(entry.key)].certain &= entry.certain
        owner.exact &= source.exact
        return
    pairs = items_of(machine, source, site)
    for pair in pairs.items:
        set_item(
            machine,
            owner,
            get_item(machine, pair, Const(0), site),
            get_item(machine, pair, Const(1), site),
            None,
        )
    owner.exact &= pairs.exact


def copy_of(machine: Machine, mapping: Map) -> Map:
    entries = {key: replace(entry) for key, entry in mapping.entries.items()}
    return Map(entries, exact=mapping.exact, control=machine.control)


def call_seq_method(machine: Machine, owner: Seq, name: str, arguments: Arguments, site: ast.AST) -> Value:
    given = arguments.positional
    if name in ("append", "add") and given:
        extend(machine, owner, machine.seq(given[:1]))
    elif name in ("extend", "update") and given:
        extend(machine, owner, items_of(machine, given[0], site))
    elif name == "copy":
        return machine.seq(list(owner.items), owner.kind, owner.exact)
    elif name == "_asdict":
        pairs = zip(map(Const, owner.fields), owner.items, strict=False)
        return Map({key_of(key): Entry(key, item) for key, item in pairs}, control=machine.control)
    elif name == "_replace":
        items = [arguments.keywords.get(f, item) for f, item in zip(owner.fields, owner.items, strict=False)]
        return replace(owner, items=items, changes=[])
    elif name in ("index", "count"):
        machine.lose_sight([owner], f"`{name}`, which compares it")
    else:
        extend(machine, owner, machine.seq(given[1:], exact=False))
        return machine.merge(owner.items) if name == "pop" else Const(None)
    return Unknown()


def call_map_method(machine: Machine, owner: Map, name: str, arguments: Arguments, site: ast.AST) -> Value:
    given, entries = arguments.positional, list(owner.entries.values())
    if name in ("items", "iteritems"):
        return machine.seq([machine.seq([e.key, e.value], "tuple") for e in entries], exact=is_closed(owner))
    if name in ("values", "itervalues"):
        return machine.seq(members(owner), exact=is_closed(owner))
    if name in ("keys", "iterkeys"):
        return items_of(machine, owner, site)
    if name == "copy":
        return copy_of(machine, owner)
    if name == "update":
        for source in given:
            update(machine, owner, source, site)
        for keyword, value in arguments.keywords.items():
            set_item(machine, owner, Const(keyword), value, None)
        return Const(None)
    if name in ("get", "pop") and given:
        entry = owner.entries.get(key_of(given[0]))
        default = given[1:] or ([Const(None)] if name == "get" else [])
        is_known = owner.exact and (literal(given[0]) is not ... or isinstance(given[0], Node))
        found = ([entry.value] if entry else []) if is_known else [*members(owner), Unknown()]
        if name == "pop":
            remove(machine, owner, given[0])
        return machine.merge(found if is_known and entry and entry.certain else found + default)
    if name == "setdefault" and len(given) == 2:
        set_item(machine, owner, given[0], given[1], None)
    machine.change(owner)
    owner.exact = False
    return machine.merge(members(owner))


def remove(machine: Machine, owner: Value, key: Value) -> None:
    if not isinstance(owner, Map):
        set_item(machine, owner, Unknown(), Unknown(), None)
    elif (entry := owner.entries.get(key_of(key))) is None:
        machine.change(owner)
        owner.exact &= literal(key) is not ...
    elif machine.change(owner):
        del owner.entries[key_of(key)]
    else:
        entry.certain = False


def map_leaves(machine: Machine, value: Value, change: Callable[[Value], Value], depth: int = 0) -> Value:
    """The same structure with other leaves."""
    if isinstance(value, Seq) and depth < 8:
        items = [map_leaves(machine, item, change, depth + 1) for item in value.items]
        return Seq(items, value.kind, value.fields, value.maker, exact=value.exact, control=machine.control)
    if isinstance(value, Map) and depth < 8:
        copy = copy_of(machine, value)
        for entry in copy.entries.values():
            entry.value = map_leaves(machine, entry.value, change, depth + 1)
        return copy
    return change(value)
