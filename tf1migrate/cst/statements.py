"""Make the edits of whole statements: replace, remove, insert, move and unwrap."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import libcst

from tf1migrate.core.edits import Annotate, Edit, Insert, InsertAfter, Remove, Replace, Unwrap
from tf1migrate.cst import lines
from tf1migrate.cst.brackets import bare
from tf1migrate.cst.fragments import Fragment
from tf1migrate.cst.lines import Line
from tf1migrate.cst.templates import Editing, template_at
from tf1migrate.source.syntax import ancestors, block_of


class StatementEdits:
    def __init__(self, editor: Editing) -> None:
        self._editor = editor
        self._source, self._ledger, self._twins = editor.source, editor.ledger, editor.twins

    def rewritten(self, fragment: Fragment) -> str:
        parsed = self._source.parse(fragment)
        new = self._block(fragment.statements, parsed.statements, fragment.is_header)
        if not fragment.is_header:
            block = block_of(fragment.statements[0])
            starts, ends = fragment.statements[0] is block[0], fragment.statements[-1] is block[-1]
            new = lines.closed_up([*new, *parsed.below], starts, ends)
            is_emptied = starts and ends and not any(map(lines.is_statement, new))
            if is_emptied and block is not self._source.tree.body:
                new.append(lines.PASS)
        return self._source.printed(fragment, parsed, new)

    def suite(self, statements: list[ast.stmt], suite: Any) -> Any:
        block = lines.indented(suite)
        new = lines.closed_up([*self._block(statements, block.body), *block.footer], True, True)
        if block is not suite and len(new) == 1 and isinstance(new[0], libcst.SimpleStatementLine):
            return suite.with_changes(body=new[0].body, trailing_whitespace=new[0].trailing_whitespace)
        return lines.as_block(block, new)

    def else_clause(self, edit: Edit, node: ast.If) -> libcst.Else:
        return libcst.Else(lines.as_block(libcst.IndentedBlock([]), self._filled(edit, node)))

    def for_holes(self, nodes: Sequence[ast.stmt], are_moved: bool) -> list[Line]:
        found: list[Line] = []
        for index, node in enumerate(nodes):
            twin, above = self._twins.line_of(node)
            gap, own = lines.split_comments(above, node)
            block = block_of(node)
            if index and are_moved:
                found += takewhile(lines.is_blank, reversed(gap))
            elif index and block[block.index(node) - 1] is nodes[index - 1]:
                found += gap
            if are_moved or self._ledger.is_being_edited(node):
                found += [*(own if are_moved else ()), *self._made(node, twin)]
            else:
                found += self._in_place(node, twin, own)
        return lines.closed_up(found, True, True)

    def copied(self, node: ast.stmt) -> list[Line]:
        return self._made(node, self._twins.line_of(node)[0])

    def _block(
        self, statements: Sequence[ast.stmt], twins: Sequence[Any], header_only: bool = False
    ) -> list[Line]:
        found: list[Line] = []
        remaining = iter(statements)
        for twin in twins:
            parts = lines.split(twin)
            own = [next(remaining) for _ in parts]
            if self._ledger.on_path.isdisjoint(own):
                found += lines.flattened([twin])
                continue
            gap, comments = lines.split_comments(twin.leading_lines, own[0])
            made: list[list[Line]] = []
            for node, part in zip(own, parts, strict=True):
                line = lines.below(part, ())
                made.append(self._in_place(node, line, [] if made else comments, header_only))
            new = [line for some in made for line in some]
            share_a_line = len(parts) > 1 and all(sum(map(lines.is_statement, some)) <= 1 for some in made)
            found += [*gap, *(lines.rejoined(new, twin) if share_a_line else new)]
        return found

    def _in_place(
        self, node: ast.stmt, twin: Any, comments: list[Line], header_only: bool = False
    ) -> list[Line]:
        before, after = (
            [line for edit in self._ledger.edits_of(node, kind) for line in self._inserted(edit, node)]
            for kind in (Insert, InsertAfter)
        )
        comments = [] if node in self._ledger.commented else comments
        for edit in self._ledger.edits_of(node, Annotate):
            self._ledger.mark_made(edit)
            comments = [*comments, libcst.EmptyLine(comment=libcst.Comment(edit.code))]
        own = [None] if node in self._ledger.moved else [*comments, *self._made(node, twin, header_only)]
        return [*before, *own, *after]

    def _inserted(self, edit: Edit, node: ast.stmt) -> list[Line]:
        """Blank lines at its edges merge with those that are there."""
        new = self._filled(edit, node)
        return [*[None] * lines.is_blank(new[0]), *new, *[None] * lines.is_blank(new[-1])]

    def _filled(self, edit: Edit, node: ast.stmt) -> list[Line]:
        with self._ledger.making(edit):
            return template_at(self._editor, node).lines(edit.code) if edit.code else []

    def _made(self, node: ast.stmt, twin: Any, header_only: bool = False) -> list[Line]:
        """A statement with its edits, below any comment that they would drop."""
        if node not in self._ledger.on_path:
            return [twin]
        is_simple = isinstance(twin, libcst.SimpleStatementLine)
        self._twins.pair(node, twin.body[0] if is_simple else twin)
        edit = next(iter(self._ledger.edits_of(node, Replace, Remove, Unwrap)), None)
        earlier = self._ledger.placed_comments.copy()
        if edit is None:
            if not header_only and not is_simple:
                self._twins.pair_blocks(node, twin)
            new = [twin.visit(self._editor)]
        elif isinstance(edit, Unwrap):
            self._ledger.mark_made(edit)
            suite = lines.indented(twin.body)
            new = [None, *self._block(node.body, suite.body), *suite.footer]  # type: ignore[attr-defined]
        else:
            new = self._filled(edit, node)
            stays_a_line = is_simple and len(new) == 1 and isinstance(new[0], libcst.SimpleStatementLine)
            if stays_a_line and not new[0].trailing_whitespace.comment and node not in self._ledger.commented:
                new = [new[0].with_changes(trailing_whitespace=twin.trailing_whitespace)]
        lost = self._lost_comments(node, twin, new, earlier)
        return [*lines.as_lines(lost), *new] or [None]

    def _lost_comments(
        self, node: ast.stmt, twin: Any, new: list[Line], placed_earlier: Counter[str]
    ) -> Counter[str]:
        has_block = isinstance(twin, libcst.BaseCompoundStatement)  # which may end in comments
        around = self._source.lines[node.lineno : (node.end_lineno or 0) + 1 + has_block]
        if node in self._ledger.commented or not any("#" in line for line in around):
            return Counter()
        placed = self._ledger.placed_comments - placed_earlier  # for other statements, so not one of its own
        lost = lines.comments_of([twin]) - (lines.comments_of(new) - placed)
        for inner in self._ledger.moved | self._ledger.commented if lost else ():
            stays_inside = node in ancestors(self._ledger.destinations.get(inner, node))
            if node in ancestors(inner) and not stays_inside:
                line, above = self._twins.line_of(inner)
                lost -= lines.comments_of([*lines.split_comments(above, inner)[1], line])
        taken = [self._twins.of(n) for n in self._ledger.originals if lost and node in ancestors(n)]
        return lost - (lines.comments_of(map(bare, taken)) - lines.comments_of(new))
