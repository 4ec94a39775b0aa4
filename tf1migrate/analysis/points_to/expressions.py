"""The values of expressions, given those of the variables."""

from __future__ import annotations

import ast
from collections.abc import Hashable
from typing import Any

from tf1migrate.analysis.points_to import tensorflow
from tf1migrate.analysis.points_to.calls import Arguments, Given
from tf1migrate.analysis.points_to.libraries import Libraries
from tf1migrate.analysis.points_to.values import (
    ANY,
    BOXES,
    KEYS,
    MODEL,
    NOTHING,
    RESULT,
    TENSORS,
    Callable_,
    Sort,
    Value,
    Values,
    one,
    sorts,
    union,
)
from tf1migrate.analysis.scopes import function_of
from tf1migrate.source.syntax import children

_OWN = {*BOXES, Sort.LIBRARY, Sort.MODULE, Sort.CLASS, Sort.INSTANCE, Sort.SUPER}  # have plain attributes


def key_of(node: ast.AST | None) -> Hashable:
    is_known = isinstance(node, ast.Constant) and isinstance(node.value, str | int)
    return node.value if isinstance(node, ast.Constant) and is_known else ANY


class Expressions(Libraries):
    def read(self, node: ast.Name) -> Values:
        raise NotImplementedError

    def assign(self, target: ast.expr, values: Values) -> None:
        raise NotImplementedError

    def define(self, node: Callable_) -> Values:
        raise NotImplementedError

    def evaluate(self, node: Any) -> Values:
        method = getattr(self, f"_{type(node).__name__}", self._other)
        if values := method(node):
            self.facts.values[node] |= values
        found: Values = values
        return found

    def _other(self, node: ast.expr) -> Values:
        for child in children(node):
            if isinstance(child, ast.expr):
                self.evaluate(child)
        return one(Sort.TEXT) if isinstance(node, ast.JoinedStr) else NOTHING

    def _Constant(self, node: ast.Constant) -> Values:
        return (
            one(Sort.NONE)
            if node.value is None
            else one(Sort.TEXT)
            if isinstance(node.value, str)
            else NOTHING
        )

    def _Name(self, node: ast.Name) -> Values:
        return self.read(node)

    def _Lambda(self, node: ast.Lambda) -> Values:
        return self.define(node)

    def _Attribute(self, node: ast.Attribute) -> Values:
        return self.attribute(self.evaluate(node.value), node.attr, node)

    def _Subscript(self, node: ast.Subscript) -> Values:
        owners, keys = self.evaluate(node.value), self.evaluate(node.slice)
        found = self.special(owners, "__getitem__", node, keys)
        tensors = frozenset(owner for owner in owners if owner.sort in (*TENSORS, Sort.VARIABLE))
        if isinstance(node.slice, ast.Slice):
            lists = frozenset(owner for owner in owners if owner.sort is Sort.LIST)
            found |= self.box(node, self.item(lists, ANY)) if lists else NOTHING
        else:
            found |= self.item(owners - tensors, key_of(node.slice))
        pieces = frozenset(owner for owner in tensors if picks_from_structure(node, owner))
        return found | self.item(pieces, ANY) | (one(Sort.TENSOR) if tensors - pieces else NOTHING)

    def operate(self, site: ast.AST, *operands: Values) -> Values:
        values = union(operands)
        lists = frozenset(value for value in values if value.sort is Sort.LIST)
        found = self.box(site, self.item(lists, ANY)) if lists else NOTHING
        if Sort.TEXT in sorts(operands[0]) and isinstance(getattr(site, "op", None), ast.Mod):
            return one(Sort.TEXT)
        if Sort.TENSOR in sorts(values) and isinstance(getattr(site, "op", None), ast.Add | ast.Mult):
            return found | one(Sort.TENSOR)  # they may be lists
        return found | (one(Sort.SINGLE) if sorts(values) & MODEL else values & one(Sort.TEXT))

    def _BinOp(self, node: ast.BinOp) -> Values:
        return self.operate(node, self.evaluate(node.left), self.evaluate(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> Values:
        operand = self.evaluate(node.operand)
        return NOTHING if isinstance(node.op, ast.Not) else self.operate(node, operand)

    def _Compare(self, node: ast.Compare) -> Values:
        operands = union([self.evaluate(part) for part in (node.left, *node.comparators)])
        is_ordering = isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        return one(Sort.SINGLE) if is_ordering and sorts(operands) & MODEL else NOTHING

    def _BoolOp(self, node: ast.BoolOp) -> Values:
        return union([self.evaluate(part) for part in node.values])

    def _IfExp(self, node: ast.IfExp) -> Values:
        self.evaluate(node.test)
        return self.evaluate(node.body) | self.evaluate(node.orelse)

    def _NamedExpr(self, node: ast.NamedExpr) -> Values:
        self.assign(node.target, values := self.evaluate(node.value))
        return values

    def _Starred(self, node: ast.Starred) -> Values:
        return self.iterated(self.evaluate(node.value), node)

    def _List(self, node: ast.List | ast.Tuple | ast.Set) -> Values:
        columns = [self.evaluate(element) for element in node.elts]
        if any(isinstance(element, ast.Starred) for element in node.elts):
            return self.box(node, union(columns))
        return self.row(node, columns, None)

    _Tuple = _Set = _List

    def _Dict(self, node: ast.Dict) -> Values:
        made = Value(Sort.DICT, node)
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                self.merge(made, self.evaluate(value))
            else:
                self.store_item(made, key, self.evaluate(key), self.evaluate(value))
        return frozenset([made])

    def store_item(self, owner: Value, key: ast.expr, keys: Values, values: Values) -> None:
        self.put(owner, key_of(key), self.item(values, ANY) if isinstance(key, ast.Slice) else values)
        if owner.sort is Sort.DICT:
            self.facts.key_sites[owner].add(key)
            self.put(owner, KEYS, keys)

    def _ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Values:
        for generator in node.generators:
            self.assign(generator.target, self.iterated(self.evaluate(generator.iter), node))
            for test in generator.ifs:
                self.evaluate(test)
        if not isinstance(node, ast.DictComp):
            return self.box(node, self.evaluate(node.elt))
        self.store_item(
            made := Value(Sort.DICT, node), node.key, self.evaluate(node.key), self.evaluate(node.value)
        )
        return frozenset([made])

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Values:
        values = self.evaluate(node.value) if node.value else NOTHING
        items = values if isinstance(node, ast.Yield) else self.iterated(values, node)
        self.put(function_of(node), RESULT, self.box(node, items))
        return NOTHING

    _YieldFrom = _Yield

    def _Call(self, node: ast.Call) -> Values:
        function = node.func
        if not isinstance(function, ast.Attribute):
            return self.call(self.evaluate(function), self._arguments(node), node)
        owners, arguments = self.evaluate(function.value), self._arguments(node)
        callees = self.attribute(frozenset(o for o in owners if o.sort in _OWN), function.attr, function)
        self.facts.values[function] |= callees
        results = [self.call(callees, arguments, node)]
        for owner in owners:
            if owner.sort in BOXES:
                results.append(self.call_box(owner, function.attr, arguments, node))
            elif owner.sort not in _OWN:
                results.append(tensorflow.result_of_method(self, owner, function.attr, node))
        if sorts(owners) & MODEL and function.attr not in ("eval", "run"):
            self._call_back(arguments, one(Sort.TENSOR), node)
        return union(results)

    def _arguments(self, node: ast.Call) -> Arguments:
        positional: list[Given] = []
        rest, is_open = NOTHING, False
        for argument in node.args:
            values = self.evaluate(argument)
            is_open |= isinstance(argument, ast.Starred)
            rest |= values if is_open else NOTHING
            positional += [] if is_open else [Given(values, argument)]
        named = [(keyword, self.evaluate(keyword.value)) for keyword in node.keywords]
        keywords = {keyword.arg: Given(values, keyword.value) for keyword, values in named if keyword.arg}
        return Arguments(positional, keywords, rest, union(values for k, values in named if not k.arg))


def picks_from_structure(node: ast.Subscript, owner: Value) -> bool:
    """Whether a subscript surely takes an item of a tuple or a dict of tensors, and is no operation."""
    is_state = owner.sort in (Sort.SOURCE, Sort.PIECE) and ast.unparse(owner.at.func).endswith("zero_state")
    return (
        isinstance(key_of(node.slice), str) or is_state and not isinstance(node.slice, ast.Slice | ast.Tuple)
    )
