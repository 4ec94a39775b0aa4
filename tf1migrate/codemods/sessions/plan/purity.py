"""Whether host code may run later, and more often, than it did."""

from __future__ import annotations

import ast
import re

from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.tensorflow import PACKAGES, symbol_of
from tf1migrate.analysis.interpreter.values import (
    Class,
    Const,
    Container,
    External,
    Frame,
    Function,
    Instance,
    Method,
    NamedTuple,
    Node,
    Partial,
    Value,
    ValueKind,
    is_data,
)
from tf1migrate.catalog.symbols import Kind
from tf1migrate.codemods.sessions.plan.binding_time import Staging
from tf1migrate.codemods.sessions.syntax import own_expressions

STATE_KINDS = (
    ValueKind.VARIABLE,
    ValueKind.LAYER,
    ValueKind.METRIC,
    ValueKind.OPTIMIZER,
    ValueKind.TABLE,
    ValueKind.SAVER,
    ValueKind.WRITER,
)
_PURE_FUNCTIONS = re.compile(
    r"builtins\.(?!print|open|input|next|exec|eval|setattr|exit|quit)\w+$|math\.|os\.path\.join|functools\.|operator\."
    r"|numpy\.(?!random|load|save|from|gen|mem)|collections\.|six\.(moves\.)?(x?range|zip|iter\w+)$"
)
_CHANGING_TABLES = ("os.environ", "sys.argv", "collections.defaultdict")
_PURE_METHODS = (
    *("format", "join", "lower", "upper", "split", "strip", "startswith", "endswith", "replace"),
    *("get", "items", "keys", "values", "reshape", "astype", "tolist", "sum", "mean", "std", "max", "min"),
)


class Purity:
    def __init__(self, staging: Staging) -> None:
        self.staging, self.trace = staging, staging.trace
        self._frames: dict[Frame, bool] = {}

    def of_expression(self, expression: ast.AST) -> bool:
        """No state is made, and no unknown code is called. A lambda's body is not run here."""
        pending = [expression]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Call) and not self._of_call(node, None) or self._reads_outside(node):
                return False
            if not isinstance(node, ast.Lambda):
                pending += ast.iter_child_nodes(node)
        return True

    def of_frame(self, frame: Frame) -> bool:
        if frame not in self._frames:
            statements = dict.fromkeys(step.statement for step in frame.steps)
            nodes = [
                node
                for s in statements
                if not isinstance(s, ast.Raise | ast.Assert)
                for node in own_expressions(s)
            ]
            self._frames[frame] = True  # for recursion
            self._frames[frame] = (
                not any(isinstance(statement, ast.Global | ast.Nonlocal) for statement in statements)
                and not any(
                    isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) for node in nodes
                )
                and not any(self._stores_outside(node, frame) or self._reads_outside(node) for node in nodes)
                and all(self._of_call(node, frame) for node in nodes if isinstance(node, ast.Call))
            )
        return self._frames[frame]

    def _reads_outside(self, node: ast.AST) -> bool:
        """`os.environ[key]` may change unseen, and reading a `defaultdict` adds to it."""
        if not isinstance(node, ast.Subscript):
            return False
        owners = (getattr(value, "origin", None) or value for value in self.trace.values(node.value))
        return any(getattr(owner, "name", "") in _CHANGING_TABLES for owner in owners)

    def _stores_outside(self, node: ast.AST, frame: Frame) -> bool:
        """`counts[name] = 1`, on a list or dict of plain data that was there before the call."""
        if not isinstance(node, ast.Subscript) or isinstance(node.ctx, ast.Load):
            return False
        return any(
            s.frame is frame and s.binding and s.binding.owner.born < frame.born and is_data(s.value)
            for s in self.trace.evaluations.get(node.value, ())
        )

    def _of_call(self, call: ast.Call, within: Frame | None) -> bool:
        made = self.staging.made_at.get(call, ())
        if call in self.staging.runs_at or any(
            node.value_kind in STATE_KINDS or node.op == Op.REUSE for node in made
        ):
            return False
        if not all(self.of_frame(frame) for frame in self.staging.called_at.get(call, ())):
            return False
        return all(self._of_callee(callee, within) for callee in self.trace.values(call.func))

    def _of_callee(self, callee: Value, within: Frame | None) -> bool:
        if isinstance(callee, External):
            if not callee.name.startswith(PACKAGES):
                return bool(_PURE_FUNCTIONS.match(callee.name))
            symbol = symbol_of(callee.name)
            return not (
                symbol
                and symbol.kind is Kind.HOST
                and re.search(r"gfile|logging|_io\.|seed|checkpoint|Writer", symbol.name)
            )
        if isinstance(callee, Method) and isinstance(callee.function, str):
            owner = callee.receiver
            if isinstance(owner, Container) and callee.function not in _PURE_METHODS:
                is_own = within is not None and any(b.value is owner and b.steps for b in within.history)
                return is_own or self.staging.is_gone(owner)
            return isinstance(owner, Node) or callee.function in _PURE_METHODS
        if isinstance(callee, Partial):
            return self._of_callee(callee.function, within)
        return isinstance(
            callee, Function | Method | NamedTuple | Node | Const | Instance
        ) and not isinstance(callee, Class)
