"""The transformer that makes every edit. It goes down only the paths that lead to one."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import libcst

from tf1migrate.core.edits import Append, Copy, Remove, Replace
from tf1migrate.cst.brackets import bare
from tf1migrate.cst.expressions import ExpressionEdits
from tf1migrate.cst.fragments import Fragment, SourceText
from tf1migrate.cst.ledger import Ledger
from tf1migrate.cst.lines import Line
from tf1migrate.cst.statements import StatementEdits
from tf1migrate.cst.twins import Twins
from tf1migrate.cst.visiting import Transformer, holds_code

_ITEMS = {libcst.Arg, libcst.Element}


class Editor(Transformer):
    def __init__(self, source: SourceText, ledger: Ledger, twins: Twins | None = None) -> None:
        super().__init__()
        self.source, self.ledger, self.twins = source, ledger, twins or Twins(source)
        self._above: list[libcst.CSTNode | None] = [None]

    # Made on demand: kept, they would form a cycle that holds all the parsed code until the collector runs.
    @property
    def _statements(self) -> StatementEdits:
        return StatementEdits(self)

    @property
    def _expressions(self) -> ExpressionEdits:
        return ExpressionEdits(self)

    def rewritten(self, fragment: Fragment) -> str:
        return self._statements.rewritten(fragment)

    def expression(self, node: ast.expr) -> libcst.BaseExpression:
        """Old code with its edits, for a hole."""
        self._above.append(None)
        new: libcst.BaseExpression = bare(self.twins.of(node).visit(self))
        self._above.pop()
        return new

    def statements(self, nodes: Sequence[ast.stmt], are_moved: bool) -> list[Line]:
        return self._statements.for_holes(nodes, are_moved)

    def copied(self, copy: Copy) -> Any:
        """An expression, or the lines of a statement."""
        node = self.ledger.node(copy.at)
        root = self.source.tree if any(edit.copies for edit in copy.edits) else node
        editor = Editor(self.source, Ledger(root, copy.edits), self.twins)
        new = editor._statements.copied(node) if isinstance(node, ast.stmt) else editor.expression(node)
        editor.ledger.check_all_made()
        return new

    def on_visit(self, node: libcst.CSTNode) -> bool:
        self._above.append(node)
        twins = self.twins
        if type(node) is libcst.If and node in twins.blocks:  # an `elif`
            twins.pair(twins.blocks.pop(node)[0], node)
            twins.pair_blocks(twins.node_of[node], node)
        own = twins.node_of.get(node)
        if own is None:
            item = twins.node_of.get(node.value) if type(node) in _ITEMS else None  # type: ignore[attr-defined]
            return item in self.ledger.on_path if item else holds_code(type(node), libcst.BaseSuite)
        if self._is_removed_item(own):
            return False
        if own not in self.ledger.on_path:
            return isinstance(own, ast.arg)  # libcst keeps a default in its parameter
        if isinstance(own, ast.expr) and self.ledger.edits_of(own, Replace):
            return False
        twins.pair_children(own, node)
        if isinstance(own, ast.ExceptHandler | ast.match_case):
            twins.pair_blocks(own, node)
        return True

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        self._above.pop()
        statements = self.twins.blocks.get(original_node)
        if statements and not self.ledger.on_path.isdisjoint(statements):
            return self._statements.suite(statements, original_node)
        node = self.twins.node_of.get(original_node)
        if node is None or node not in self.ledger.on_path or self._is_removed_item(node):
            return updated_node
        if isinstance(node, ast.expr) and (edits := self.ledger.edits_of(node, Replace)):
            return self._expressions.replaced(edits[0], node, original_node, self._above)
        if isinstance(node, ast.If) and (edits := self.ledger.edits_of(node, Append)):
            return updated_node.with_changes(orelse=self._statements.else_clause(edits[0], node))
        return self._expressions.with_items(node, self._expressions.renamed(node, updated_node))

    def _is_removed_item(self, node: ast.AST) -> bool:
        return not isinstance(node, ast.stmt) and bool(self.ledger.edits_of(node, Remove))
