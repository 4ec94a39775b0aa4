"""Evaluate expressions."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from tf1migrate.analysis.interpreter import containers
from tf1migrate.analysis.interpreter.builtins import numbered
from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.state import InterpreterState, TooLarge
from tf1migrate.analysis.interpreter.trace import Evaluation
from tf1migrate.analysis.interpreter.values import (
    Binding,
    Choice,
    Const,
    Control,
    External,
    Frame,
    Function,
    Instance,
    LibraryCall,
    Map,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
    graph_values_in,
    is_data,
    key_of,
    literal,
    nodes_in,
    view_of,
)

_FOLDS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}
UNROLL_LIMIT = 64
_new_tuple = tuple.__new__


def truth(value: Value) -> bool | None:
    if isinstance(value, Const):
        return bool(value.value)
    if isinstance(value, Seq) and value.exact:
        return bool(value.items)
    if isinstance(value, Node):
        return None if value.value_kind in (ValueKind.TENSOR, ValueKind.SHAPE, ValueKind.VARIABLE) else True
    return True if isinstance(value, Function) else None


def shapes_in(value: Value) -> list[Node]:
    return [value] if isinstance(value, Node) and value.value_kind is ValueKind.SHAPE else []


class Expressions(InterpreterState):
    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    def read_name(self, node: ast.Name) -> tuple[Value, Binding | None]:
        raise NotImplementedError

    def read_attribute(self, owner: Value, node: ast.Attribute) -> tuple[Value, Binding | None]:
        raise NotImplementedError

    def evaluate(self, node: Any) -> Value:
        """The busiest method, so it tests exact types and spells out `tick`."""
        kind, binding = type(node), None
        if kind is ast.Name:
            value, binding = self.read_name(node)
        elif kind is ast.Attribute:
            value, binding = self.read_attribute(self.evaluate(node.value), node)
        elif kind is ast.Constant:
            value = Unknown() if node.value is ... else Const(node.value)
        else:
            value = (self.methods.get(kind) or Expressions._other)(self, node)
        self.time = time = self.time + 1
        if time > self.effort:
            raise TooLarge
        seen = _new_tuple(Evaluation, (value, self.frame, self.step, time, binding))
        self.trace.evaluations[node].append(seen)
        return value

    def key(self, node: ast.expr) -> Value:
        value = self.evaluate(node)
        if isinstance(value, Node) and value.value_kind not in (ValueKind.OBJECT, ValueKind.SHAPE):
            self.trace.keys.append((node, self.step, value))
        return value

    def subscript(self, owner: Value, node: ast.Subscript) -> Value:
        return self.key(node.slice) if isinstance(owner, Map) else self.evaluate(node.slice)

    def operate(self, op: ast.AST, operands: list[Value], site: ast.AST) -> Value:
        left, right = operands[0], operands[-1]
        if isinstance(op, ast.Add) and (isinstance(left, Seq) or isinstance(right, Seq)):
            if not any(isinstance(operand, Node) for operand in operands) and not all(map(is_data, operands)):
                first, second = (containers.items_of(self, operand, site) for operand in operands)
                return self.seq(first.items + second.items, first.kind, first.exact and second.exact)
            if isinstance(left, Seq) and isinstance(right, Seq):
                return self.seq(left.items + right.items, left.kind, left.exact and right.exact)
        if isinstance(op, ast.Mult) and isinstance(left, Seq) and not isinstance(right, Node):
            count = literal(right)
            exact = left.exact and isinstance(count, int) and count * len(left.items) <= UNROLL_LIMIT
            return self.seq(left.items * count if exact else list(left.items), left.kind, exact)
        if graph_values := graph_values_in(*operands):
            shapes_only = all(node.value_kind is ValueKind.SHAPE for node in graph_values)
            if not shapes_only and isinstance(literal(left), str) and isinstance(op, ast.Mod):
                self.escape("a tensor is written out as text, which reads differently in TF2")
            value_kind = ValueKind.SHAPE if shapes_only else ValueKind.TENSOR
            return self.node(ApiName(f"operator.{type(op).__name__}"), value_kind, site, numbered(operands))
        result = _fold(op, operands)
        if isinstance(result, Unknown) and isinstance(op, ast.operator):
            result.origin = LibraryCall(ApiName(f"operator.{type(op).__name__}"), operands, {}, self.time)
        return result

    def _BinOp(self, node: ast.BinOp) -> Value:
        # Long sums lean left, so walk down them without recursion.
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):
            chain.append(chain[-1].left)
        value = self.evaluate(chain[-1].left)
        for link in reversed(chain):
            value = self.operate(link.op, [value, self.evaluate(link.right)], link)
            if link is not node:
                self.trace.evaluations[link].append(
                    Evaluation(value, self.frame, self.step, self.tick(), None)
                )
        return value

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        operand = self.evaluate(node.operand)
        if isinstance(node.op, ast.Not) and not shapes_in(operand):
            return Unknown() if (known := truth(operand)) is None else Const(not known)
        return self.operate(node.op, [operand], node)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        decisive = isinstance(node.op, ast.Or)
        results: list[Value] = []
        for operand in node.values:
            with self.recording(Control(node, repeats=False) if results else None):
                value = self.evaluate(operand)
            if truth(value) is decisive and not results:
                return value
            if truth(value) is not (not decisive) or operand is node.values[-1]:
                results.append(value)
        return self.merge(results)

    def _Compare(self, node: ast.Compare) -> Value:
        operands = [self.evaluate(operand) for operand in (node.left, *node.comparators)]
        op, left, right = node.ops[0], operands[0], operands[-1]
        tensors = [n for n in graph_values_in(*operands) if n.value_kind is not ValueKind.SHAPE]
        if len(operands) == 2 and isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            by_identity = isinstance(op, ast.Is | ast.IsNot)
            if tensors and not by_identity:
                self.trace.comparisons.append((node, self.step, self.tracing))
            is_given = isinstance(left, Node | Function) and literal(right) is None  # `regularizer != None`
            if tensors or (by_identity or is_given) and not shapes_in(left):
                same = _same(left, right)
                return Unknown() if same is None else Const(same == isinstance(op, ast.Is | ast.Eq))
        if len(operands) == 2 and isinstance(op, ast.In | ast.NotIn) and not shapes_in(right):
            if isinstance(right, Map) and literal(left) is not ... and containers.is_closed(right):
                return Const((key_of(left) in right.entries) == isinstance(op, ast.In))
            if tensors and literal(left) is ...:
                self.trace.comparisons.append((node, self.step, self.tracing))
            if tensors:
                return Unknown()
        return (
            self.operate(op, operands, node)
            if len(operands) == 2 or graph_values_in(*operands)
            else Unknown()
        )

    def _IfExp(self, node: ast.IfExp) -> Value:
        test = self.evaluate(node.test)
        if (known := truth(test)) is not None and node not in self.forced:
            self.trace.pruned[node] = self.frame
            return self.evaluate(node.body if known else node.orelse)
        results = []
        for arm in (node.body, node.orelse):
            with self.recording(Control(node, repeats=False)):
                results.append(self.evaluate(arm))
        return self.merge(results, shapes_in(test))

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner = self.evaluate(node.value)
        return containers.get_item(self, owner, self.subscript(owner, node), node)

    def _Slice(self, node: ast.Slice) -> Value:
        parts = [self.evaluate(part) if part else Const(None) for part in (node.lower, node.upper, node.step)]
        bounds = [literal(part) for part in parts]
        if all(bound is None or type(bound) is int for bound in bounds) and bounds[2] != 0:
            return Const(slice(*bounds))
        return self.seq(parts, "slice", exact=False)

    def _List(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        result = self.seq([], type(node).__name__.lower())
        for element in node.elts:
            if isinstance(element, ast.Starred):
                more = containers.items_of(self, self.evaluate(element.value), element)
                result.items += more.items
                result.exact &= more.exact
            else:
                result.items.append(self.evaluate(element))
        if isinstance(node, ast.Set):
            self.lose_sight([result], "a set, which eager tensors cannot be in")
        return result

    _Tuple = _Set = _List

    def _Dict(self, node: ast.Dict) -> Value:
        result = Map({}, control=self.control)
        left, self.frame.may_have_left = self.frame.may_have_left, False
        for key, value in zip(node.keys, node.values, strict=True):
            if key is None:
                containers.update(self, result, self.evaluate(value), node)
            else:
                containers.set_item(self, result, self.key(key), self.evaluate(value), key)
        self.frame.may_have_left = left
        result.changes.clear()
        return result

    def _ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        result = self.seq([])
        pairs: list[tuple[Value, Value]] = []
        outer, first = self.frame, self.evaluate(node.generators[0].iter)

        def generate(level: int, source: Value) -> None:
            generator = node.generators[level]
            found = containers.items_of(self, source, generator.iter)
            sampled = len(found.items) > UNROLL_LIMIT and is_data(found)
            result.exact &= found.exact and not sampled
            for item in [view_of([found])] if sampled else list(found.items):
                with self.recording(None if result.exact else Control(node, repeats=True)):
                    self.assign(generator.target, item)
                    tests = [truth(self.evaluate(test)) for test in generator.ifs]
                    if False in tests:
                        continue
                    result.exact &= None not in tests
                    if level + 1 < len(node.generators):
                        generate(level + 1, self.evaluate(node.generators[level + 1].iter))
                    elif isinstance(node, ast.DictComp):
                        pairs.append((self.key(node.key), self.evaluate(node.value)))
                    else:
                        result.items.append(self.evaluate(node.elt))

        self.frame = Frame(outer.module, node, outer, self.step, receiver=outer.receiver, born=self.tick())
        try:
            generate(0, first)
            if not isinstance(node, ast.DictComp):
                return result
            mapping = Map({}, exact=result.exact, control=self.control)
            for key, value in pairs:
                containers.set_item(self, mapping, key, value, node.key)
            mapping.changes.clear()
            return mapping
        finally:
            self.frame = outer

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _JoinedStr(self, node: ast.JoinedStr) -> Value:
        pieces = []
        for part in node.values:
            is_plain = (
                not isinstance(part, ast.FormattedValue) or part.conversion == -1 and not part.format_spec
            )
            value = self.evaluate(part.value if isinstance(part, ast.FormattedValue) else part)
            self.lose_sight([value], "text")
            pieces.append(literal(value) if is_plain else ...)
        return Unknown() if any(piece is ... for piece in pieces) else Const("".join(map(str, pieces)))

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        value = self.evaluate(node.value)
        self.lose_sight([value], "`:=`")
        self.assign(node.target, value)
        return value

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.evaluate(node.value) if node.value else Const(None)
        self.frame.returns += (
            [value] if isinstance(node, ast.Yield) else containers.items_of(self, value, node).items
        )
        return Unknown()

    _YieldFrom = _Yield

    def _other(self, node: ast.expr) -> Value:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.lose_sight([self.evaluate(child)], "an expression that is not followed")
        return Unknown()


def _same(left: Value, right: Value) -> bool | None:
    if left is right and not isinstance(left, Unknown | Choice):
        return True
    if isinstance(left, Const) and isinstance(right, Const):
        return left.value is right.value if None in (left.value, right.value) else None
    if any(isinstance(side, Unknown | Choice | External) for side in (left, right)):
        return None
    if any(isinstance(side, Node) and side.facts.get("may_be_none") for side in (left, right)):
        return None
    if any(node.op == Op.CHOICE for node in nodes_in(left, right)) and None not in (
        literal(left),
        literal(right),
    ):
        return None
    return False


def _fold(op: ast.AST, operands: list[Value]) -> Value:
    known = [literal(operand) for operand in operands]
    if any(isinstance(operand, Instance) for operand in operands) or any(value is ... for value in known):
        return Unknown()
    # Repeating or padding text, and multiplying again and again, can fill the memory.
    sized = any(isinstance(value, str | bytes | list | tuple) for value in known)
    if sized and isinstance(op, ast.Mult) or any(len(repr(value)) > 200 for value in known):
        return Unknown()
    if (
        isinstance(op, ast.Mod)
        and isinstance(known[0], str | bytes)
        and re.search(r"%\D?(\d{3}|\*)", str(known[0]))
    ):
        return Unknown()
    try:
        result = _FOLDS[type(op)](*known)
    except (KeyError, TypeError, ValueError, ArithmeticError):
        return Unknown()
    return Unknown() if isinstance(result, list | tuple) else Const(result)
