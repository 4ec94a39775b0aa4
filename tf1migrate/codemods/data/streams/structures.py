"""How a Python value that holds tensors goes into a dataset and comes out again."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import (
    Choice,
    Const,
    Function,
    Instance,
    Map,
    Node,
    Seq,
    Value,
    ValueKind,
    leaves,
    literal,
    members,
    nodes_in,
)
from tf1migrate.analysis.origins import taker_of
from tf1migrate.analysis.scopes import parent
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.traces import Traces
from tf1migrate.core.imports import support

ITERATOR = ".make_one_shot_iterator()"
NEXT = f"{ITERATOR}.get_next()"
_MAKE_LISTS = ("decode_csv", "split", "unstack", "dynamic_partition")
_HOLD_TENSORS = ("RecordDataset", "TextLineDataset", "Dataset.range", "Dataset.list_files")
_MAKE_ANYTHING = ("cond", "case", "while_loop", "map_fn", "scan", "py_func", "py_function", "numpy_function")


class Structure(Enum):
    SINGLE = auto()  # a map function gets it as one argument: a tensor, a dict or a named tuple
    TUPLE = auto()  # a map function gets its items as arguments
    LIST = auto()  # goes in as a tuple
    RECORD = auto()  # an object; goes in as a dict of its attributes
    UNSURE = auto()  # a tensor or a structure
    PACKED = auto()  # any other value; goes in through `packing.pack`

    @property
    def is_spread(self) -> bool:
        return self in (Structure.TUPLE, Structure.LIST)


@dataclass(frozen=True)
class Element:
    """Code for what a dataset is to hold."""

    code: str  # a tuple has no parentheses
    is_bare: bool = False

    @property
    def operand(self) -> str:
        return f"({self.code})" if self.is_bare else self.code

    @staticmethod
    def of(items: list[str], as_tuple: bool = False) -> Element:
        if len(items) == 1:
            return Element(f"({items[0]},)" if as_tuple else items[0])
        return Element(", ".join(items), is_bare=True)

    @staticmethod
    def packed(items: list[str]) -> Element:
        return Element(f"{support('packing')}.pack({', '.join(items)})")


def structure_of(values: Iterable[Value]) -> Structure | None:
    """The form that all the values have; None if they differ, or if a dataset cannot hold them."""
    structures = {
        _structure(option) for v in values for option in (v.options if isinstance(v, Choice) else [v])
    }
    return structures.pop() if len(structures) == 1 else None


def is_member(value: Value) -> bool:
    """Whether it comes out as it went in when it is a part of an element. A list would be stacked."""
    options = value.options if isinstance(value, Choice) else [value]
    held = [option for option in options if literal(option) is not None]  # a dataset can hold None too
    kept = (Structure.SINGLE, Structure.TUPLE, Structure.UNSURE)
    return bool(held) and all(_structure(option) in kept for option in held)


def can_pack(value: Value, since: int) -> bool:
    """Whether a copy of it will do. Other code may hold an object that is older than `since`."""
    for leaf in leaves(value):
        fields = [binding.value for binding in leaf.slots.values()] if isinstance(leaf, Instance) else []
        if isinstance(leaf, Instance) and nodes_in(*fields) and leaf.born < since:
            return False
        for part in (leaf, *(inner for field in fields for inner in leaves(field))):
            is_closure = isinstance(part, Function) and part.outer.born >= since
            is_nested = part is not leaf and isinstance(part, Instance) and part.born >= since
            if is_closure or is_nested or getattr(part, "value_kind", None) is ValueKind.OPERATION:
                return False
    return True


def _structure(value: Value) -> Structure | None:
    if isinstance(value, Instance):
        return Structure.RECORD
    if isinstance(value, Node):
        return _node_structure(value) if value.value_kind is ValueKind.TENSOR else None
    if not isinstance(value, Seq | Map) or not members(value) or not all(map(is_member, members(value))):
        return None
    if isinstance(value, Map) or value.fields:
        return Structure.SINGLE
    return {"tuple": Structure.TUPLE, "list": Structure.LIST}.get(value.kind)


def _node_structure(node: Node) -> Structure | None:
    name, source = node.op.rpartition(".")[2], node.arguments.get("self")
    if node.op == Op.CHOICE:
        structures = set(map(_structure, members(node.arguments["options"])))
        return (
            structures.pop()
            if len(structures) == 1
            else Structure.UNSURE
            if Structure.LIST not in structures
            else None
        )
    if name in _MAKE_LISTS and not node.op.startswith("strings.") or node.op == "builtins.list":
        return Structure.LIST
    if node.op == Op.ITEM and isinstance(source, Node):
        key = node.arguments["key"]
        is_slice = isinstance(key, Seq) or isinstance(key, Const) and isinstance(key.value, slice)
        return _node_structure(source) if is_slice else Structure.SINGLE
    if node.op == Op.COMPONENT:
        made_of = node.arguments.get("of")
        is_tuple = _node_structure(made_of) is Structure.TUPLE if isinstance(made_of, Node) else False
        if is_tuple or isinstance(made_of, Seq) and made_of.kind == "tuple":  # of a length that is not known
            return Structure.TUPLE
        is_sure = made_of and (not isinstance(made_of, Node) or _node_structure(made_of) is Structure.SINGLE)
        is_sure = is_sure or getattr(node.arguments.get("dataset"), "op", "").endswith(_HOLD_TENSORS)
        return Structure.SINGLE if is_sure else Structure.UNSURE
    if node.op == "builtins.tuple":
        return Structure.TUPLE
    return Structure.UNSURE if name in _MAKE_ANYTHING or node.op == Op.UNSEEN else Structure.SINGLE


def shared_code(iterator: str) -> str:
    """A dataset whose readers share the iterator's elements."""
    return f"{support('pipelines')}.shared({iterator})"


def element_of(edits: ModuleEdits, expression: ast.expr, structure: Structure) -> Element:
    if structure.is_spread and isinstance(expression, ast.Tuple | ast.List):
        return Element.of([edits.code(item) for item in expression.elts], as_tuple=True)
    code = edits.code(expression)
    if structure is Structure.PACKED:
        items = expression.elts if isinstance(expression, ast.Tuple) else []
        is_plain = len(items) > 1 and not any(isinstance(item, ast.Starred) for item in items)
        return Element.packed([*map(edits.code, items)] if is_plain else [code])
    return Element(f"tuple({code})" if structure is Structure.LIST else code)


def must_stay_a_list(traces: Traces, expression: ast.AST) -> bool:
    """Whether the program could tell if this list became a tuple."""
    return not _is_taken_apart(expression) and can_tell_from_a_tuple(traces, traces.values(expression))


def can_tell_from_a_tuple(traces: Traces, values: Iterable[Value]) -> bool:
    lists = {value for value in values if isinstance(value, Seq | Node)}
    return any(getattr(found, "changes", ()) for found in lists) or any(
        _may_be_one_of(evaluation.value, lists)
        and not _is_taken_apart(node)
        and not _is_passed_on(traces, node)
        for trace in traces.all
        for node, evaluations in trace.evaluations.items()
        for evaluation in evaluations
        if evaluation.value in lists or type(evaluation.value) in (Seq, Choice)
    )


def _may_be_one_of(value: Value, lists: Collection[Value]) -> bool:
    """After a branch, one value stands for those of all its arms."""
    arms = value.options if isinstance(value, Choice) else getattr(value, "merged", ())
    return value in lists or any(_may_be_one_of(arm, lists) for arm in arms)


def _is_taken_apart(node: ast.AST) -> bool:
    above = parent(node)
    if isinstance(above, ast.Call) and getattr(above.func, "attr", "") == "run" and above.args[:1] == [node]:
        return _is_taken_apart(above)
    if isinstance(above, ast.Subscript):
        return isinstance(above.ctx, ast.Load) and not isinstance(above.slice, ast.Slice)
    return isinstance(above, ast.Assign) and all(isinstance(t, ast.Tuple | ast.List) for t in above.targets)


def _is_passed_on(traces: Traces, node: ast.AST) -> bool:
    above = parent(node)
    if isinstance(above, ast.Assign | ast.Return | ast.IfExp):
        return True
    call = taker_of(node)
    if not isinstance(call, ast.Call) or getattr(call.func, "attr", "") == "run":
        return False
    names = (getattr(callee, "name", "") for callee in traces.values(call.func))
    return bool(traces.callees(call)) or any(name.startswith("tensorflow.") for name in names)
