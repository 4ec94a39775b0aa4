"""Arrays and other plain data are not followed by the analysis, so their aliases are found here, by name."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Hashable, Iterator

from tf1migrate.analysis.origins import called_word
from tf1migrate.analysis.points_to.values import Facts
from tf1migrate.analysis.scopes import function_of

_OF_NUMBERS = (
    *("int", "float", "len", "round", "range", "ceil", "floor"),
    *("as_list", "get_shape", "getint", "getfloat"),
)
_VIEWS = ("asarray", "reshape", "ravel", "view", "transpose", "squeeze", "zip", "enumerate", "T", "values")


class Aliases:
    def __init__(self, facts: Facts, nodes: list[ast.AST]) -> None:
        self._facts = facts
        self._sources: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._targets: dict[Hashable, set[Hashable]] = defaultdict(set)
        self._arrays: set[Hashable] = set()
        self._operands: dict[Hashable, set[Hashable]] = defaultdict(set)  # all that it is computed from
        self._opaque: set[Hashable] = set()  # may hold anything, as far as their assignments tell
        for node in nodes:
            for target, value in self._bindings(node):
                self._operands[target].update(self._read_in(value))
                for source in self._viewed(value):
                    self._sources[target].add(source)
                    self._targets[source].add(target)
                calls = (inner.func for inner in ast.walk(value) if isinstance(inner, ast.Call))
                if any(name.startswith("numpy") for call in calls for name in facts.libraries(call)):
                    self._arrays.add(target)
                if self._is_opaque(value):
                    self._opaque.add(target)

    def of(self, owner: ast.expr, change: ast.AST) -> set[Hashable]:
        if self._facts.sorts(owner):
            return set()
        origins = _closure(set(self._viewed(owner)), self._sources)
        if isinstance(change, ast.AugAssign) and origins.isdisjoint(self._arrays):  # a number
            return set()
        return _closure(origins, self._targets)

    def is_number(self, node: ast.AST) -> bool:
        """Whether only literals, settings, sizes and arithmetic on those are seen to reach it."""
        return _closure(set(self._read_in(node)), self._operands).isdisjoint(self._opaque)

    def _read_in(self, value: ast.AST) -> Iterator[Hashable]:
        if isinstance(value, ast.Name | ast.Attribute | ast.Call):
            yield from self._viewed(value)
        else:
            for child in ast.iter_child_nodes(value):
                yield from self._read_in(child)

    def _is_opaque(self, value: ast.AST) -> bool:
        if isinstance(value, ast.Call):
            return called_word(value) not in _OF_NUMBERS and not self._facts.callees.get(value)
        return any(map(self._is_opaque, ast.iter_child_nodes(value)))

    def key(self, node: ast.AST) -> Hashable:
        """An attribute shares its key with the globals of that name, since its owner may be their module."""
        if not isinstance(node, ast.Name):
            return getattr(node, "attr", None)
        owner = self._facts.module_of(node).index.scope_of(node).owner(node.id)
        return node.id if owner is None or owner.outer is None else (owner.node, node.id)

    def _bindings(self, node: ast.AST) -> Iterator[tuple[Hashable, ast.AST]]:
        for parameter in self._facts.parameters.get(node, ()):
            yield (function_of(parameter), parameter.arg), node
        if isinstance(node, ast.Return) and node.value:
            yield function_of(node), node.value
        elif isinstance(node, ast.Assign):
            yield from (pair for target in node.targets for pair in self._unpacked(target, node.value))
        elif isinstance(node, ast.For | ast.comprehension):
            yield from self._unpacked(node.target, node.iter)

    def _unpacked(self, target: ast.expr, value: ast.expr) -> Iterator[tuple[Hashable, ast.AST]]:
        if isinstance(target, ast.Tuple | ast.List):
            values = getattr(value, "elts", [value] * len(target.elts))
            for pair in zip(target.elts, values, strict=False):
                yield from self._unpacked(*pair)
        elif isinstance(target, ast.Name | ast.Attribute):
            yield self.key(target), value

    def _viewed(self, node: ast.AST) -> Iterator[Hashable]:
        """The variables, attributes and functions whose data this may share."""
        inner: list[ast.AST] = []
        if isinstance(node, ast.Subscript) or getattr(node, "attr", "") in _VIEWS:
            inner = [node.value]  # type: ignore[attr-defined]
        elif isinstance(node, ast.Name | ast.Attribute):
            yield self.key(node)
        elif isinstance(node, ast.Call):
            yield from self._facts.callees.get(node, ())
            inner = [node.func, *node.args] if called_word(node) in _VIEWS else []
        elif isinstance(node, ast.IfExp):
            inner = [node.body, node.orelse]
        for part in (*inner, *getattr(node, "elts", ())):
            if not self._facts.libraries(part):
                yield from self._viewed(part)


def _closure(start: set[Hashable], edges: dict[Hashable, set[Hashable]]) -> set[Hashable]:
    found, pending = set(start), list(start)
    while pending:
        fresh = edges.get(pending.pop(), set()) - found
        found |= fresh
        pending += fresh
    return found
