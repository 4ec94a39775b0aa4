"""One queue call in the text, with the nodes that it made."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from tf1migrate.analysis.interpreter.values import Node, ValueKind, nodes_in
from tf1migrate.analysis.origins import called_word, is_none
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.streams.module_edits import ModuleEdits
from tf1migrate.codemods.data.streams.variables import Variables, between, home_of, shared


@dataclass
class QueueCall:
    call: ast.Call
    nodes: list[Node]
    edits: ModuleEdits

    def __post_init__(self) -> None:
        if any(isinstance(a, ast.Starred) for a in self.call.args) or any(
            not k.arg for k in self.call.keywords
        ):
            raise self.blocked("hides its arguments behind `*` or `**`")
        if self.argument("shared_name"):
            raise self.blocked("shares its queue with other sessions")

    @property
    def op(self) -> str:
        return self.nodes[0].op

    def blocked(self, reason: str) -> Blocked:
        return self.edits.blocked(self.call, reason)

    def argument(self, parameter: str) -> ast.expr | None:
        """None also where the call passes None."""
        found = self.nodes[0].sources.get(parameter)
        return None if is_none(found) else found

    def required(self, *parameters: str) -> ast.expr:
        if found := next(filter(None, map(self.argument, parameters)), None):
            return found
        raise self.blocked(f"lacks the argument `{parameters[0]}`")

    def code(self, parameter: str) -> str:
        found = self.argument(parameter)
        return self.edits.code(found) if found else ""

    def whole_number(self, parameter: str) -> str:
        """Code for a size. A queue cut a float down to an integer, and a dataset refuses one."""
        found = self.required(parameter)
        is_known = all(type(node.constant(parameter)) is int for node in self.nodes)
        return self.code(parameter) if is_known or self._is_whole(found) else f"int({self.code(parameter)})"

    def _is_whole(self, node: ast.AST | None, seen: tuple[ast.AST, ...] = ()) -> bool:
        size = self.argument("batch_size")
        if node is None or node in seen or size and ast.dump(node) == ast.dump(size):
            return node is not None and node not in seen
        if isinstance(node, ast.BinOp) and not isinstance(node.op, ast.Div | ast.Pow):
            return self._is_whole(node.left, seen) and self._is_whole(node.right, seen)
        if isinstance(node, ast.Name) and (scope := self.edits.module.index.scope_of(node).owner(node.id)):
            statements = [parent(binding) for binding in scope.bindings[node.id]]
            values = (s.value if isinstance(s, ast.Assign) else None for s in statements)
            return all(self._is_whole(value, (*seen, node)) for value in values)
        return (
            called_word(node) in ("int", "len") or isinstance(node, ast.Constant) and type(node.value) is int
        )

    def has_tensor(self, parameter: str) -> bool:
        given = nodes_in(*(node.arguments[parameter] for node in self.nodes if parameter in node.arguments))
        return any(node.value_kind is not ValueKind.SHAPE for node in given)

    def is_set(self, parameter: str, default: int) -> bool:
        """Whether the call passes anything but this default."""
        found = self.argument(parameter)
        return found is not None and not (isinstance(found, ast.Constant) and found.value == default)

    def flag(self, parameter: str, default: bool) -> bool | None:
        """None if it is decided when the program runs."""
        found = self.nodes[0].sources.get(parameter)
        return default if found is None else bool(found.value) if isinstance(found, ast.Constant) else None


def means_the_same(here: QueueCall, there: QueueCall, *expressions: ast.expr) -> bool:
    """Whether some arguments of one call can be evaluated at a later call instead."""
    home, statement, end = home_of(here.call), statement_of(here.call), statement_of(there.call)
    if home is not home_of(there.call):
        return here.edits is there.edits and all(isinstance(node, ast.Constant) for node in expressions)
    variables = Variables(here.edits.module, home)
    return not shared(variables.reads(*expressions), variables.written(*between(statement, end)))
