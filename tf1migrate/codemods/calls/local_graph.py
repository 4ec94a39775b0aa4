"""The graph that leads to an expression, as far as one file's syntax shows it.

Calls are rewritten in all code, reached or not, so no trace can supply this. The nodes serve only
the rules of `analysis/shapes`, and have no place in a run.
"""

from __future__ import annotations

import ast
from typing import Any

from tf1migrate.analysis.interpreter.ops import ApiName, Op
from tf1migrate.analysis.interpreter.state import Arguments
from tf1migrate.analysis.interpreter.tensorflow import bound, signature_of
from tf1migrate.analysis.interpreter.values import (
    Const,
    External,
    LibraryCall,
    Node,
    Seq,
    Unknown,
    Value,
    ValueKind,
)
from tf1migrate.analysis.origins import call_of, given, is_spread, last_word
from tf1migrate.analysis.scopes import parent
from tf1migrate.analysis.shapes.arguments import listed
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.calls.callers import passed
from tf1migrate.codemods.calls.constants import (
    DEPTH,
    UNKNOWN,
    assigned,
    called,
    constant,
    items,
    mentions,
    origin,
    results,
    tf_name,
)
from tf1migrate.codemods.calls.use import File

_OPS = {
    **dict.fromkeys(("placeholder", "placeholder_with_default"), Op.PLACEHOLDER),
    **dict.fromkeys(("Variable", "get_variable"), Op.VARIABLE),
}
_NOWHERE: Any = None


def value_of(file: File, node: ast.expr | None) -> Value:
    return _Reader(file).value(node, 0) if node else Unknown()


class _Reader:
    def __init__(self, file: File) -> None:
        self.file = file
        self._values: dict[ast.expr, Value] = {}

    def value(self, node: ast.expr, depth: int) -> Value:
        if depth > DEPTH:
            return Unknown()
        if node not in self._values:
            self._values[node] = self._with_set_shape(node, self._read(node, depth + 1), depth)
        return self._values[node]

    def _read(self, node: ast.expr, depth: int) -> Value:
        file = self.file
        if (parts := items(file, node)) is not None:
            kind = type(origin(file, node)).__name__.lower()
            return Seq([self.value(part, depth) for part in parts], kind)
        if (known := constant(file, node)) is not UNKNOWN:
            return Const(known)
        if name := file.names.resolve(node):
            return External(name)
        if source := assigned(file, node) or passed(file, node):
            return (
                Unknown() if isinstance(source, ast.List) else self.value(source, depth)
            )  # a list may change
        match node:
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._operator(node, op, [left, right], depth)
            case ast.UnaryOp(op, operand):
                return self._operator(node, op, [operand], depth)
            case ast.Subscript():
                return self._item(node, depth)
            case ast.Call() if not is_spread(node):
                return self._call(node, depth)
        return Unknown()

    def _operator(self, node: ast.expr, op: ast.AST, operands: list[ast.expr], depth: int) -> Value:
        values = {str(n): self.value(operand, depth) for n, operand in enumerate(operands)}
        is_plain = isinstance(op, ast.Not | ast.Eq | ast.NotEq | ast.Is | ast.IsNot | ast.In | ast.NotIn)
        if is_plain or any(isinstance(value, Seq) for value in values.values()):
            return Unknown()
        return _of_python(ApiName(f"operator.{type(op).__name__}"), node, values)

    def _item(self, node: ast.Subscript, depth: int) -> Value:
        if feature := self._feature(node):
            parser = _node(ApiName("io.parse_single_example"), node.value, {})
            return _node(Op.FEATURE, node, {"self": parser, "spec": self.value(feature, depth)})
        whole, key = self.value(node.value, depth), self.value(node.slice, depth)
        return (
            _of_python(Op.ITEM, node, {"self": whole, "key": key}) if isinstance(whole, Node) else Unknown()
        )

    def _feature(self, node: ast.Subscript) -> ast.expr | None:
        """What describes a field of a parsed Example."""
        file, parsed = self.file, origin(self.file, node.value)
        if not isinstance(parsed, ast.Call) or called(file, parsed) != "parse_single_example":
            return None
        features, key = origin(file, given(parsed, 1, "features") or parsed), constant(file, node.slice)
        uses = map(parent, mentions(file, node.value))
        is_changed = any(isinstance(use, ast.Subscript) and isinstance(use.ctx, ast.Store) for use in uses)
        if not isinstance(features, ast.Dict) or is_changed or key is UNKNOWN:
            return None
        pairs = zip(features.keys, features.values, strict=True)
        return next((feature for name, feature in pairs if constant(file, name) == key), None)

    def _call(self, call: ast.Call, depth: int) -> Value:
        name = self.file.names.resolve(call.func) or ""
        is_tf, is_array = tf_name(self.file, call.func), name in ("numpy.array", "numpy.asarray")
        if not (is_tf or is_array or last_word(call.func) == "astype"):
            returned = results(self.file, call.func) or []
            return self.value(returned[0], depth) if len(returned) == 1 else Unknown()
        positional = [self.value(argument, depth) for argument in call.args]
        keywords = {keyword.arg or "": self.value(keyword.value, depth) for keyword in call.keywords}
        if not is_tf:
            positional = positional if is_array else [Unknown(), *positional]
            return Unknown(origin=LibraryCall(name if is_array else ".astype", positional, keywords, 0))
        symbol, kind, parameters, is_tf2 = signature_of(name, self.file.is_tf1)
        values, _ = bound(parameters, Arguments(positional, keywords))
        made = _node(_OPS.get(symbol) or ApiName(symbol), call, values, kind)
        made.facts |= {"symbol": symbol, "is_tf2": is_tf2}
        return made

    def _with_set_shape(self, node: ast.expr, value: Value, depth: int) -> Value:
        """What `set_shape` says of the value that a name has here."""
        for read in mentions(self.file, node):
            method = parent(read)
            call = call_of(method) if method and last_word(method) == "set_shape" else None
            if call and assigned(self.file, read) in (assigned(self.file, node), None):
                if not (assigned(self.file, node) or passed(self.file, node)):
                    break
                shape = self.value(given(call, 0, "shape") or call, depth + 1)
                is_sure = isinstance(parent(parent(call) or call), ast.FunctionDef | ast.Module)
                if not (is_sure and call.lineno < node.lineno) and (stated := listed(shape)):
                    shape = Seq([Unknown() for _ in stated])  # only the rank holds
                return _node(ApiName("ensure_shape"), call, {"x": value, "shape": shape})
        return value


def _of_python(op: Op | ApiName, site: ast.expr, operands: dict[str, Value]) -> Node:
    """With no tensor among its operands, the result may be a Python number, which has no dtype of its own."""
    node = _node(op, site, operands)
    if not any(getattr(value, "value_kind", None) is ValueKind.TENSOR for value in operands.values()):
        node.value_kind = ValueKind.SHAPE
    return node


def _node(op: Op | ApiName, site: ast.expr, arguments: dict[str, Value], kind: Kind = Kind.PURE) -> Node:
    return Node(op, ValueKind.TENSOR, kind, site, _NOWHERE, _NOWHERE, 0, _NOWHERE, arguments, {}, [])
