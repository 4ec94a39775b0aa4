"""Syntax nodes that know their parent, and keep their fields in slots.

The parser gives each node a dict, which makes its trees three times as large. The copies made here are of
subclasses with the same names, so `isinstance` and the `ast` module work on them; `type(node) is` needs
`compact_class`.
"""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

Nodes = list[Any]  # a whole tree: each node, then all that is below it, in the order of its fields

# In a class's signature, as in `Call(expr func, expr* args, keyword* keywords)`. Operators are shared.
_CHILD_FIELD = re.compile(
    r"[( ](?!identifier|string|int|constant|\w+_context|\w*op\b|operator)\w+([*?]?) (\w+)"
)
_LINE_FIELDS = ("lineno", "end_lineno")
_SHARED = 10_000  # line numbers below this are shared, or each node would have two objects for them
_NUMBERS = list(range(_SHARED))


def parse(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # invalid escapes are the user's business
        return ast.parse(text)


def compact(tree: ast.Module) -> Nodes:
    """A copy of the parser's tree, which it uses up."""
    nodes: Nodes = []
    _COPIERS[ast.Module](tree, None, nodes)
    return nodes


@cache
def compact_class(kind: Any) -> type[Any]:
    slots, children = (*kind._fields, *kind._attributes, "parent"), tuple(_child_fields(kind))
    members = {"__slots__": slots, "__init__": object.__init__, "fields_from_last": children[::-1]}
    if kind is ast.FunctionDef:
        members["__getattr__"] = _deferred_body
    return type(kind.__name__, (kind,), members)


def defer_body(function: ast.FunctionDef, parse_body: Callable[[], list[ast.stmt]]) -> None:
    """Whatever first reads the function's body calls this for it."""
    del function.body
    function.__dict__["parse_body"] = parse_body


def _deferred_body(function: Any, name: str) -> Any:
    if name != "body":
        raise AttributeError(name)
    function.body = function.parse_body()
    return function.body


def last_below(node: Any) -> ast.AST:
    """The node with which this one's stretch of `Nodes` ends."""
    for name in node.fields_from_last:
        child = getattr(node, name)
        if child and type(child) is list:
            child = child[-1] or next(filter(None, reversed(child)), None)  # defaults may be missing
        if child:
            return last_below(child)
    found: ast.AST = node
    return found


def start_of(node: Any) -> tuple[int, int]:
    """Its line, and its column in UTF-8 bytes."""
    return node.lineno, node.col_offset


def may_be_deeper(nodes: Nodes, limit: int) -> bool:
    """Above a node that deep stands one whose stretch of the list is both long and deep, so samples do."""
    step = limit // 3
    for node in nodes[step::step]:
        depth = 0
        while node := node.parent:
            depth += 1
        if depth > step:
            return True
    return False


def move_down(nodes: Nodes, lines: int) -> None:
    for node in nodes if lines else ():
        if node._attributes:
            first, last = node.lineno + lines, node.end_lineno + lines
            node.lineno, node.end_lineno = (
                (_NUMBERS[first], _NUMBERS[last]) if last < _SHARED else (first, last)
            )


def unlink(nodes: Nodes) -> None:
    """Cut the links to parents, so that the nodes can be freed without the slow cycle collector."""
    for node in nodes:
        node.parent = None


def _child_fields(kind: type[ast.AST]) -> dict[str, bool]:
    """And whether each holds a list."""
    return {name: count == "*" for count, name in _CHILD_FIELD.findall(kind.__doc__ or "")}


def _first_copy(kind: Any, old: Any, *arguments: Any) -> Any:
    """Write a class's copier, as `dataclass` writes `__init__`: a loop over fields takes twice as long."""
    fields, children = list(vars(old)), _child_fields(kind)  # the parser always sets all, in one order
    lines = [
        "def copy(old, parent, nodes):",
        "nodes.append(node := compact())",
        "node.parent = parent",
        f"[{', '.join(f'old_{name}' for name in fields)}] = old.__dict__.values()",
    ]
    for name in fields:
        value = f"old_{name}"
        if name in _LINE_FIELDS:
            value = f"numbers[{value}] if {value} < {_SHARED} else {value}"
        elif children.get(name):
            lines += [
                "at = 0",
                f"for item in {value}:",
                f"    {value}[at] = {_copy_of('item')}",
                "    at += 1",
            ]
        elif name in children:
            value = _copy_of(value)
        lines.append(f"node.{name} = {value}")
    names: dict[str, Any] = {"compact": compact_class(kind), "copiers": _COPIERS, "numbers": _NUMBERS}
    exec("\n    ".join([*lines, "return node"]), names)
    _COPIERS[kind] = names["copy"]
    return _COPIERS[kind](old, *arguments)


def _copy_of(child: str) -> str:
    return f"None if {child} is None else copiers[type({child})]({child}, node, nodes)"


_COPIERS: dict[type, Callable[[Any, Any, Nodes], Any]] = {
    kind: partial(_first_copy, kind)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
