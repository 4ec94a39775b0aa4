"""Lists, tuples and dicts: reading them, changing them, and going through them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import replace

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.state import Arguments, InterpreterState
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Const,
    Entry,
    Instance,
    LibraryCall,
    Map,
    Node,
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


def items_of(interpreter: InterpreterState, value: Value, site: ast.AST) -> Seq:
    """What iterating yields."""
    if isinstance(value, Seq):
        return value
    if isinstance(value, Map):
        return interpreter.seq([entry.key for entry in value.entries.values()], exact=is_closed(value))
    if isinstance(value, Choice):
        found = [item for option in value.options for item in items_of(interpreter, option, site).items]
        return interpreter.seq(found, exact=False)
    if isinstance(value, Node) and value.value_kind is ValueKind.DATASET:
        return interpreter.seq([value.facts["element"]], exact=False)
    if isinstance(value, Node) and (length := value.facts.get("length")):
        return interpreter.seq([part_of(interpreter, value, Const(number), site) for number in range(length)])
    if isinstance(value, Node):
        return interpreter.seq([part_of(interpreter, value, Unknown(), site)], exact=False)
    if isinstance(value, Instance):
        interpreter.lose_sight(
            [binding.value for binding in value.slots.values()], "an object that is iterated"
        )
    return interpreter.seq([view_of([value])], exact=False)


def is_closed(mapping: Map) -> bool:
    return mapping.exact and all(entry.certain for entry in mapping.entries.values())


def part_of(interpreter: InterpreterState, whole: Node, key: Value, site: ast.AST) -> Value:
    if whole.value_kind is ValueKind.OBJECT:
        return Unknown()
    value_kind = ValueKind.SHAPE if whole.value_kind is ValueKind.SHAPE else ValueKind.TENSOR
    return interpreter.node(Op.ITEM, value_kind, site, {"self": whole, "key": key})


def get_item(interpreter: InterpreterState, owner: Value, key: Value, site: ast.AST) -> Value:
    index = literal(key)
    if isinstance(owner, Choice):
        return interpreter.merge(
            [get_item(interpreter, o, key, site) for o in owner.options if literal(o) is not None]
        )
    if isinstance(owner, Node):
        return part_of(interpreter, owner, key, site)
    shapes = [node for node in nodes_in(key) if node.value_kind is ValueKind.SHAPE]
    if isinstance(owner, Seq):
        if owner.exact and isinstance(index, int) and -len(owner.items) <= index < len(owner.items):
            return owner.items[index]
        if isinstance(index, slice) and owner.exact:
            return interpreter.seq(owner.items[index], owner.kind)
        if isinstance(getattr(site, "slice", None), ast.Slice):
            return interpreter.seq(list(owner.items), owner.kind, exact=False)
        return interpreter.merge(owner.items, shapes)
    if isinstance(owner, Map):
        entry = owner.entries.get(key_of(key))
        return entry.value if entry and owner.exact else interpreter.merge(members(owner), shapes)
    if isinstance(owner, Const) and isinstance(owner.value, str) and isinstance(index, int | slice):
        return (
            Const(owner.value[index])
            if isinstance(index, slice) or abs(index) < len(owner.value)
            else Unknown()
        )
    if shapes:
        return interpreter.node(Op.ITEM, ValueKind.SHAPE, site, {"self": owner, "key": key})
    interpreter.lose_sight([key], "a container that cannot be followed")
    part = view_of([owner])
    part.origin = (
        LibraryCall(".__getitem__", [owner, key], {}, interpreter.time) if type(index) is int else None
    )
    return part


def set_item(
    interpreter: InterpreterState, owner: Value, key: Value, value: Value, key_node: ast.expr | None
) -> None:
    if isinstance(owner, Map):
        once = interpreter.change(owner)
        old = owner.entries.get(key_of(key))
        if old and not once:
            value = interpreter.merge([old.value, value])
        owner.entries[key_of(key)] = Entry(key, value, key_node, once or bool(old and old.certain))
        owner.exact &= isinstance(key, Node) or literal(key) is not ...
    elif isinstance(owner, Seq):
        once, index = interpreter.change(owner), literal(key)
        if owner.exact and isinstance(index, int) and -len(owner.items) <= index < len(owner.items):
            owner.items[index] = value if once else interpreter.merge([owner.items[index], value])
        else:
            owner.items.append(value)
            owner.exact = False
    else:
        interpreter.note_change(owner, surely=True)
        interpreter.lose_sight([key, value], "a container that cannot be followed")


def extend(interpreter: InterpreterState, owner: Seq, more: Seq) -> None:
    owner.exact &= interpreter.change(owner) and more.exact
    owner.items += list(more.items)
    if not owner.exact:  # a sample needs each member once, and would else double in every pass of a loop
        owner.items = list(dict.fromkeys(owner.items))


def update(interpreter: InterpreterState, owner: Map, source: Value, site: ast.AST) -> None:
    if isinstance(source, Map):
        for entry in list(source.entries.values()):
            set_item(interpreter, owner, entry.key, entry.value, entry.key_node)
            owner.entries[key_of(entry.key)].certain &= entry.certain
        owner.exact &= source.exact
        return
    pairs = items_of(interpreter, source, site)
    for pair in pairs.items:
        set_item(
            interpreter,
            owner,
            get_item(interpreter, pair, Const(0), site),
            get_item(interpreter, pair, Const(1), site),
            None,
        )
    owner.exact &= pairs.exact


def copy_of(interpreter: InterpreterState, mapping: Map) -> Map:
    entries = {key: replace(entry) for key, entry in mapping.entries.items()}
    return Map(entries, exact=mapping.exact, control=interpreter.control)


def call_seq_method(
    interpreter: InterpreterState, owner: Seq, name: str, arguments: Arguments, site: ast.AST
) -> Value:
    given = arguments.positional
    if name in ("append", "add") and given:
        extend(interpreter, owner, interpreter.seq(given[:1]))
    elif name in ("extend", "update") and given:
        extend(interpreter, owner, items_of(interpreter, given[0], site))
    elif name == "copy":
        return interpreter.seq(list(owner.items), owner.kind, owner.exact)
    elif name == "_asdict":
        pairs = zip(map(Const, owner.fields), owner.items, strict=False)
        return Map({key_of(key): Entry(key, item) for key, item in pairs}, control=interpreter.control)
    elif name == "_replace":
        items = [arguments.keywords.get(f, item) for f, item in zip(owner.fields, owner.items, strict=False)]
        return replace(owner, items=items, changes=[])
    elif name in ("index", "count"):
        interpreter.lose_sight([owner], f"`{name}`, which compares it")
    else:
        extend(interpreter, owner, interpreter.seq(given[1:], exact=False))
        return interpreter.merge(owner.items) if name == "pop" else Const(None)
    return Unknown()


def call_map_method(
    interpreter: InterpreterState, owner: Map, name: str, arguments: Arguments, site: ast.AST
) -> Value:
    given, entries = arguments.positional, list(owner.entries.values())
    if name in ("items", "iteritems"):
        return interpreter.seq(
            [interpreter.seq([e.key, e.value], "tuple") for e in entries], exact=is_closed(owner)
        )
    if name in ("values", "itervalues"):
        return interpreter.seq(members(owner), exact=is_closed(owner))
    if name in ("keys", "iterkeys"):
        return items_of(interpreter, owner, site)
    if name == "copy":
        return copy_of(interpreter, owner)
    if name == "update":
        for source in given:
            update(interpreter, owner, source, site)
        for keyword, value in arguments.keywords.items():
            set_item(interpreter, owner, Const(keyword), value, None)
        return Const(None)
    if name in ("get", "pop") and given:
        entry = owner.entries.get(key_of(given[0]))
        default = given[1:] or ([Const(None)] if name == "get" else [])
        is_known = owner.exact and (literal(given[0]) is not ... or isinstance(given[0], Node))
        found = ([entry.value] if entry else []) if is_known else [*members(owner), Unknown()]
        if name == "pop":
            remove(interpreter, owner, given[0])
        return interpreter.merge(found if is_known and entry and entry.certain else found + default)
    if name == "setdefault" and len(given) == 2:
        set_item(interpreter, owner, given[0], given[1], None)
    interpreter.change(owner)
    owner.exact = False
    return interpreter.merge(members(owner))


def remove(interpreter: InterpreterState, owner: Value, key: Value) -> None:
    if not isinstance(owner, Map):
        set_item(interpreter, owner, Unknown(), Unknown(), None)
    elif (entry := owner.entries.get(key_of(key))) is None:
        interpreter.change(owner)
        owner.exact &= literal(key) is not ...
    elif interpreter.change(owner):
        del owner.entries[key_of(key)]
    else:
        entry.certain = False


def map_leaves(
    interpreter: InterpreterState, value: Value, change: Callable[[Value], Value], depth: int = 0
) -> Value:
    """The same structure with other leaves."""
    if isinstance(value, Seq) and depth < 8:
        items = [map_leaves(interpreter, item, change, depth + 1) for item in value.items]
        return Seq(
            items, value.kind, value.fields, value.maker, exact=value.exact, control=interpreter.control
        )
    if isinstance(value, Map) and depth < 8:
        copy = copy_of(interpreter, value)
        for entry in copy.entries.values():
            entry.value = map_leaves(interpreter, entry.value, change, depth + 1)
        return copy
    return change(value)
