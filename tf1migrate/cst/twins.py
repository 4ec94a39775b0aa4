"""The libcst twin of each `ast` node that is needed. Its statement is parsed on demand."""

from __future__ import annotations

import ast
from typing import Any

import libcst

from tf1migrate.core.edits import address
from tf1migrate.cst import lines, pairing
from tf1migrate.cst.fragments import SourceText
from tf1migrate.cst.lines import Line
from tf1migrate.source.syntax import ancestors, parent


class Twins:
    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._twin_of: dict[ast.AST, Any] = {}
        self.node_of: dict[libcst.CSTNode, ast.AST] = {}
        self.blocks: dict[libcst.CSTNode, list[ast.stmt]] = {}  # the statements of each suite

    def pair(self, node: ast.AST, twin: Any) -> None:
        self.node_of[twin], self._twin_of[node] = node, twin

    def pair_children(self, node: ast.AST, twin: Any) -> None:
        for child, child_twin in pairing.children(node, twin):
            self.pair(child, child_twin)

    def pair_blocks(self, node: ast.AST, twin: Any) -> None:
        for statements, suite in pairing.blocks(node, twin):
            self.blocks[suite] = statements

    def of(self, node: ast.AST) -> Any:
        if node not in self._twin_of:
            if isinstance(node, ast.stmt):
                line, _ = self.line_of(node)
                self.pair(node, line.body[0] if isinstance(line, libcst.SimpleStatementLine) else line)
            else:
                above = next(above for above in ancestors(node) if not has_no_twin(above))
                self.pair_children(above, self.of(above))
        if node not in self._twin_of:
            return libcst.parse_expression(ast.unparse(node))
        return self._twin_of[node]

    def line_of(self, node: ast.stmt) -> tuple[Any, list[Line]]:
        """A statement as a line of its own, and the lines above it."""
        fragment = self._source.around(node, with_gaps=True)
        statements, twins = fragment.statements, self._source.parse(fragment).statements
        while True:
            parts = (part for twin in twins for part in lines.split(twin))
            for statement, line in zip(statements, parts, strict=True):
                if statement is node:
                    return line.with_changes(leading_lines=()), [*line.leading_lines]
                if statement in ancestors(node):
                    break
            clauses = [(statement, line), *pairing.children(statement, line)]
            suites = (pair for clause in clauses for pair in pairing.blocks(*clause))
            statements, suite = next(
                (b, s) for b, s in suites if any(n in b for n in (node, *ancestors(node)))
            )
            twins = [suite] if isinstance(suite, libcst.If) else lines.indented(suite).body


def has_no_twin(node: ast.AST) -> bool:
    """libcst has no node for the tuple in `x[a, b]`, nor for the format in `f"{x:{y}}"`."""
    above = parent(node)
    if isinstance(above, ast.FormattedValue):
        return node is above.format_spec
    if not (
        isinstance(node, ast.Tuple) and isinstance(above, ast.Subscript) and node is above.slice and node.elts
    ):
        return False
    return address(node).start == address(node.elts[0]).start or isinstance(node.elts[0], ast.Slice)
