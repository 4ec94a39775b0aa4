"""The transformer that makes every edit. It goes down only the paths that lead to one."""

from __future__ import annotations

import ast
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import libcst

from tf1migrate.core.edits import (
    HOLE,
    Address,
    Append,
    Edit,
    Insert,
    InsertAfter,
    Remove,
    Rename,
    Replace,
    Unwrap,
    address,
    hole_address,
)
from tf1migrate.cst import items, lines, pairing
from tf1migrate.cst.brackets import bare, fitted
from tf1migrate.cst.fragments import Fragment, SourceText
from tf1migrate.cst.lines import Line
from tf1migrate.cst.printing import LINE_LENGTH, code_of, width, wrapped
from tf1migrate.cst.templates import Template, hanging_indent
from tf1migrate.source.syntax import ancestors, block_of, parent, statement_of

_MUCH_LONGER = 30  # a line that grows by less is not broken, however long it is
_OF_LINES = (Replace, Remove, Unwrap, Insert, InsertAfter)


class Conflict(Exception):
    """An edit is in code that another drops, or does not fit its node."""


class Editor(libcst.CSTTransformer):
    def __init__(self, source: SourceText, nodes: Iterable[ast.AST], edits: Sequence[Edit]) -> None:
        super().__init__()
        self.source = source
        self._nodes = _by_address(nodes, {at for edit in edits for at in (edit.at, *edit.holes)})
        self._edits: dict[ast.AST, list[Edit]] = defaultdict(list)
        for edit in edits:
            self._edits[self.node(edit.at)].append(edit)
        holes = (hole for edit in edits for hole in HOLE.finditer(edit.code))
        self.moved = {self.node(hole_address(hole)) for hole in holes if hole[1] == "move"}
        self.targets = [*self._edits, *self.moved]
        self.on_path = {above for node in self.targets for above in (node, *ancestors(node))}
        self.on_path |= {node.args for node in self.targets if isinstance(node, ast.FunctionDef)}
        self._unmade = {id(edit): edit for edit in edits}
        self._open: set[int] = set()  # the edits whose holes are being filled
        self._node_of: dict[libcst.CSTNode, ast.AST] = {}
        self._twin_of: dict[ast.AST, Any] = {}
        self._blocks: dict[libcst.CSTNode, list[ast.stmt]] = {}
        self._above: list[libcst.CSTNode | None] = [None]

    def node(self, at: Address) -> Any:
        if at not in self._nodes:
            raise Conflict(f"there is no {at.kind} on line {at.start[0]}")
        return self._nodes[at]

    def edits_of(self, node: ast.AST, *kinds: type[Edit]) -> list[Edit]:
        return [e for e in self._edits.get(node, ()) if isinstance(e, kinds) and id(e) not in self._open]

    def changes_lines(self, node: ast.AST) -> bool:
        return isinstance(node, ast.stmt) and (node in self.moved or bool(self.edits_of(node, *_OF_LINES)))

    def check_all_made(self) -> None:
        for edit in self._unmade.values():
            raise Conflict(f"an edit of the {edit.at.kind} on line {edit.at.start[0]} was covered by another")

    # Fragments

    def rewritten(self, fragment: Fragment) -> str:
        module = self.source.parse(fragment)
        twins, below = self._lines_of(fragment, module)
        block = block_of(fragment.statements[0])
        if fragment.is_header:
            new = self._block(fragment.statements, twins, header_only=True)
        else:
            starts, ends = fragment.statements[0] is block[0], fragment.statements[-1] is block[-1]
            new = lines.closed_up([*self._block(fragment.statements, twins), *below], starts, ends)
            if (
                starts
                and ends
                and block is not self.source.tree.body
                and not any(map(lines.is_statement, new))
            ):
                new.append(lines.PASS)
        indent = self.source.indent(fragment.statements[0])
        wrapper = lines.as_block(libcst.IndentedBlock([], indent=indent or None), [*new, lines.PASS])
        code = (
            module.code_for_node(wrapper)[1:] if indent else "".join(map(module.code_for_node, wrapper.body))
        )
        return "".join(f"{line}\n" for line in code.split("\n")[: -2 - fragment.is_header])

    def _lines_of(self, fragment: Fragment, module: libcst.Module) -> tuple[list[Any], list[Line]]:
        """The fragment's statements, and the comments and blank lines below the last."""
        last: Any = module.body[-1]
        found = [*(last.body.body if self.source.indent(fragment.statements[0]) else module.body[2:])]
        return (found, []) if fragment.is_header else (found[:-1], [*found[-1].leading_lines])

    # Old code, for the holes of templates

    def expression(self, node: ast.expr) -> libcst.BaseExpression:
        self._above.append(None)
        new: libcst.BaseExpression = bare(self._twin(node).visit(self))
        self._above.pop()
        return new

    def statements(self, nodes: Sequence[ast.stmt], are_moved: bool) -> list[Line]:
        found: list[Line] = []
        for index, node in enumerate(nodes):
            twin, above = self._parsed(node)
            gap, own = lines.split_comments(above, node is self.source.tree.body[0])
            block = block_of(node)
            if index and block[block.index(node) - 1] is nodes[index - 1]:
                found += [line for line in gap if lines.is_blank(line)][:2] if are_moved else gap
            is_replaced = any(id(edit) in self._open for edit in self._edits.get(node, ()))
            if are_moved or is_replaced:
                found += [*(own if are_moved else ()), *self._made(node, twin)]
            else:
                found += self._in_place(node, twin, own)
        return lines.closed_up(found, True, True)

    def _parsed(self, node: ast.stmt) -> tuple[Any, list[Line]]:
        """A statement as a line of its own, and the lines above it."""
        fragment = self.source.around(node, with_gaps=True)
        twins, _ = self._lines_of(fragment, self.source.parse(fragment))
        statements = fragment.statements
        while True:
            for statement, line in zip(statements, (p for twin in twins for p in _split(twin)), strict=True):
                if statement is node:
                    return line.with_changes(leading_lines=()), [*line.leading_lines]
                if statement in ancestors(node):
                    break
            clauses = [(statement, line), *pairing.children(statement, line)]
            suites = (pair for clause in clauses for pair in pairing.blocks(*clause))
            statements, suite = next(
                (b, s) for b, s in suites if any(n in b for n in (node, *ancestors(node)))
            )
            twins = [suite] if isinstance(suite, libcst.If) else _as_block(suite).body

    def _twin(self, node: ast.AST) -> Any:
        if node not in self._twin_of:
            if isinstance(node, ast.stmt):
                line, _ = self._parsed(node)
                self._pair(node, line.body[0] if isinstance(line, libcst.SimpleStatementLine) else line)
            else:
                # libcst has no node for the tuple in `x[a, b]`, nor for the format in `f"{x:{y}}"`.
                for above in ancestors(node):
                    if not _has_no_twin(above):
                        self._pair_children(above, self._twin(above))
                        break
        if node not in self._twin_of:
            return libcst.parse_expression(ast.unparse(node))
        return self._twin_of[node]

    def _pair(self, node: ast.AST, twin: Any) -> None:
        self._node_of[twin], self._twin_of[node] = node, twin

    def _pair_children(self, node: ast.AST, twin: Any) -> None:
        for child, child_twin in pairing.children(node, twin):
            self._pair(child, child_twin)

    # Statements

    def _block(
        self, statements: Sequence[ast.stmt], twins: Sequence[Any], header_only: bool = False
    ) -> list[Line]:
        found: list[Line] = []
        remaining = list(statements)
        for twin in twins:
            count = len(twin.body) if isinstance(twin, libcst.SimpleStatementLine) else 1
            own, remaining = remaining[:count], remaining[count:]
            if self.on_path.isdisjoint(own):
                found += lines.flattened([twin])
                continue
            gap, comments = lines.split_comments(twin.leading_lines, own[0] is self.source.tree.body[0])
            made: list[list[Line]] = []
            for node, line in zip(own, _split(twin), strict=True):
                made.append(
                    self._in_place(
                        node, line.with_changes(leading_lines=()), [] if made else comments, header_only
                    )
                )
            new = [line for some in made for line in some]
            found += [
                *gap,
                *(
                    _rejoined(new, twin)
                    if count > 1 and all(sum(map(lines.is_statement, m)) <= 1 for m in made)
                    else new
                ),
            ]
        return found

    def _in_place(
        self, node: ast.stmt, twin: Any, comments: list[Line], header_only: bool = False
    ) -> list[Line]:
        before, after = (
            [line for e in self.edits_of(node, kind) for line in self._inserted(e, node)]
            for kind in (Insert, InsertAfter)
        )
        own = [None] if node in self.moved else [*comments, *self._made(node, twin, header_only)]
        return [*before, *own, *after]

    def _inserted(self, edit: Edit, node: ast.stmt) -> list[Line]:
        """Blank lines at its edges merge with those that are there."""
        new = self._template_lines(edit, node)
        return [*[None] * lines.is_blank(new[0]), *new, *[None] * lines.is_blank(new[-1])]

    def _made(self, node: ast.stmt, twin: Any, header_only: bool = False) -> list[Line]:
        """A statement with its edits, below any comment that they would drop."""
        if node not in self.on_path:
            return [twin]
        is_simple = isinstance(twin, libcst.SimpleStatementLine)
        self._pair(node, twin.body[0] if is_simple else twin)
        edit = next(iter(self.edits_of(node, Replace, Remove, Unwrap)), None)
        if edit is None:
            if not header_only and not is_simple:
                self._note_blocks(node, twin)
            new = [twin.visit(self)]
        elif isinstance(edit, Unwrap):
            self._unmade.pop(id(edit), None)
            suite = _as_block(twin.body)
            new = [None, *self._block(node.body, suite.body), *suite.footer]  # type: ignore[attr-defined]
        else:
            new = self._template_lines(edit, node) if edit.code else []
            self._unmade.pop(id(edit), None)
            if (
                is_simple
                and len(new) == 1
                and isinstance(new[0], libcst.SimpleStatementLine)
                and not new[0].trailing_whitespace.comment
            ):
                new = [new[0].with_changes(trailing_whitespace=twin.trailing_whitespace)]
        return [*lines.as_lines(self._lost_comments(node, twin, new)), *new] or [None]

    def _note_blocks(self, node: ast.AST, twin: Any) -> None:
        for statements, suite in pairing.blocks(node, twin):
            self._blocks[suite] = statements

    def _lost_comments(self, node: ast.stmt, twin: Any, new: list[Line]) -> Counter[str]:
        if not any("#" in line for line in self.source.lines[node.lineno : (node.end_lineno or 0) + 2]):
            return Counter()
        lost = lines.comments_of([twin]) - lines.comments_of(new)
        for inner in self.moved if lost else ():
            if node in ancestors(inner):
                line, above = self._parsed(inner)
                lost -= lines.comments_of([*lines.split_comments(above, False)[1], line])
        return lost

    def _template_lines(self, edit: Edit, node: ast.AST) -> list[Line]:
        self._begin(edit)
        new = self._template(node).lines(edit.code)
        self._open.remove(id(edit))
        return new

    def _begin(self, edit: Edit) -> None:
        self._open.add(id(edit))
        self._unmade.pop(id(edit), None)

    def _template(self, node: ast.AST) -> Template:
        quote = self.source.quote
        for above in ancestors(node):
            if isinstance(above, ast.JoinedStr) and not _has_no_twin(above):
                quote = "'" if code_of(bare(self._twin(above))).endswith('"') else '"'
        return Template(self, quote, self.source.indent_unit, len(self.source.indent(statement_of(node))))

    # The walk

    def on_visit(self, node: libcst.CSTNode) -> bool:
        self._above.append(node)
        if isinstance(node, libcst.If) and node in self._blocks:  # an `elif`
            self._pair(self._blocks.pop(node)[0], node)
            self._note_blocks(self._node_of[node], node)
        own = self._node_of.get(node)
        if own is None:
            return not isinstance(
                node, libcst.BaseSuite | libcst.BaseParenthesizableWhitespace | libcst.Name | libcst.Dot
            )
        if own not in self.on_path or isinstance(own, ast.expr) and self.edits_of(own, Replace):
            return False
        if self._is_removed_item(own):
            return False
        self._pair_children(own, node)
        if isinstance(own, ast.ExceptHandler | ast.match_case):
            self._note_blocks(own, node)
        return True

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        self._above.pop()
        if original_node in self._blocks and not self.on_path.isdisjoint(self._blocks[original_node]):
            return self._suite(self._blocks[original_node], original_node)
        node = self._node_of.get(original_node)
        if node is None or node not in self.on_path or self._is_removed_item(node):
            return updated_node
        if isinstance(node, ast.expr) and (edits := self.edits_of(node, Replace)):
            return self._replaced(edits[0], node, original_node)
        return self._with_items(node, self._renamed(node, updated_node))

    def _suite(self, statements: list[ast.stmt], suite: Any) -> Any:
        block = _as_block(suite)
        new = lines.closed_up([*self._block(statements, block.body), *block.footer], True, True)
        if block is not suite and len(new) == 1 and isinstance(new[0], libcst.SimpleStatementLine):
            return suite.with_changes(body=new[0].body, trailing_whitespace=new[0].trailing_whitespace)
        return lines.as_block(block, new)

    # Expressions and items

    def _replaced(self, edit: Edit, node: ast.expr, twin: Any) -> Any:
        self._twin_of[node] = twin
        self._begin(edit)
        template = self._template(node)
        if isinstance(node, ast.Call) and node.lineno != node.end_lineno:
            template.break_before = _Breaks(node, twin)
        new = template.expression(edit.code)
        self._open.remove(id(edit))
        if isinstance(node, ast.Starred):
            raise Conflict(f"the starred item on line {node.lineno} can only be removed")
        if not isinstance(new, libcst.Name | libcst.Attribute):
            new = self._within_line(node, new)
        if twin.lpar and not isinstance(twin, libcst.Tuple | libcst.GeneratorExp):
            return bare(new).with_changes(lpar=twin.lpar, rpar=twin.rpar)
        return fitted(new, twin, self._above[-1]) if self._above[-1] else new

    def _within_line(self, node: ast.expr, new: Any) -> Any:
        line = self.source.lines[node.lineno]
        if node.lineno != node.end_lineno or any(isinstance(a, ast.JoinedStr) for a in ancestors(node)):
            return new
        growth = width(new) - ((node.end_col_offset or 0) - node.col_offset)
        if growth < _MUCH_LONGER or len(line) + growth <= LINE_LENGTH or "\n" in code_of(new):
            return new
        margin = len(self.source.indent(statement_of(node)))
        return wrapped(
            new,
            line[margin : len(line) - len(line.lstrip())],
            hanging_indent(self.source.indent_unit),
            margin,
        )

    def _renamed(self, node: ast.AST, twin: Any) -> Any:
        field = {ast.Attribute: "attr", ast.keyword: "keyword"}.get(type(node), "name")
        is_named = isinstance(node, ast.Attribute | ast.keyword | ast.arg | ast.FunctionDef | ast.ClassDef)
        for edit in self.edits_of(node, Rename) if is_named else ():
            if not edit.code.endswith("="):
                self._unmade.pop(id(edit), None)
                twin = twin.with_changes(**{field: libcst.Name(edit.code)})
        return twin

    def _is_removed_item(self, node: ast.AST) -> bool:
        return not isinstance(node, ast.stmt) and bool(self.edits_of(node, Remove))

    def _with_items(self, node: ast.AST, twin: Any) -> Any:
        if (found := items.items_of(node)) is None:
            return twin
        children, field, pattern = found
        appended = self.edits_of(parent(node) if isinstance(node, ast.arguments) else node, Append)  # type: ignore[arg-type]
        if not appended and not any(self.edits_of(c, Remove, Insert, InsertAfter, Rename) for c in children):
            return twin

        def parsed(edits: list[Edit]) -> list[tuple[int | None, Any]]:
            made = (
                self._template_lines(
                    _as_statement(edit, pattern), node if hasattr(node, "lineno") else statement_of(node)
                )
                for edit in edits
            )
            for edit in edits:
                self._unmade.pop(id(edit), None)
            return [(None, item) for [line] in made for item in items.items_in(line, field)]

        old, new = list(getattr(twin, field)), []
        for index, (child, item) in enumerate(zip(children, old, strict=True)):
            new += parsed(self.edits_of(child, Insert))
            for edit in self.edits_of(child, Remove, Rename):
                if isinstance(edit, Remove) or edit.code.endswith("="):
                    self._unmade.pop(id(edit), None)
                    item = None if isinstance(edit, Remove) else items.with_keyword(item, edit.code[:-1])
            new += [(index, item)] * (item is not None) + parsed(self.edits_of(child, InsertAfter))
        return twin.with_changes(**{field: items.rejoined(old, new + parsed(appended))})


class _Breaks:
    """The line breaks between the arguments of a call that is replaced, each to be used once."""

    def __init__(self, node: ast.Call, twin: libcst.Call) -> None:
        spaces = [
            twin.whitespace_before_args,
            *(getattr(a.comma, "whitespace_after", None) for a in twin.args),
        ]
        self._spaces = {
            getattr(argument, "value", argument) if isinstance(argument, ast.keyword) else argument: (
                space,
                argument.col_offset,
            )
            for argument, space in zip(pairing.arguments(node), spaces, strict=False)
            if isinstance(space, libcst.ParenthesizedWhitespace)
        }
        self._bracket, self._width = (node.func.end_col_offset or 0) + 1, width(twin.func)

    def __call__(self, argument: ast.AST, call: libcst.Call) -> Any:
        space, column = self._spaces.pop(argument, (None, 0))
        if space is None or column != self._bracket:
            return space
        aligned = " " * (len(space.last_line.value) + width(call.func) - self._width)
        return space.with_changes(last_line=libcst.SimpleWhitespace(aligned))


def _as_statement(edit: Edit, pattern: str) -> Edit:
    whole = object.__new__(Insert)
    whole.at, whole.code = edit.at, pattern.replace("{}", edit.code)
    return whole


def _by_address(nodes: Iterable[Any], wanted: set[Address]) -> dict[Address, Any]:
    starts = {at.start[0] for at in wanted}
    near = (node for node in nodes if getattr(node, "lineno", 0) in starts or isinstance(node, ast.withitem))
    return {at: node for node in near if (at := address(node)) in wanted}


def _has_no_twin(node: ast.AST) -> bool:
    above = parent(node)
    if isinstance(above, ast.FormattedValue):
        return node is above.format_spec
    if not (
        isinstance(node, ast.Tuple) and isinstance(above, ast.Subscript) and node is above.slice and node.elts
    ):
        return False
    return address(node).start == address(node.elts[0]).start or isinstance(node.elts[0], ast.Slice)


def _split(line: Any) -> list[Any]:
    """Statements that semicolons join, each on a line of its own."""
    if not isinstance(line, libcst.SimpleStatementLine) or len(line.body) == 1:
        return [line]
    found = [
        libcst.SimpleStatementLine([s.with_changes(semicolon=libcst.MaybeSentinel.DEFAULT)])
        for s in line.body
    ]
    found[0] = found[0].with_changes(leading_lines=line.leading_lines)
    return [*found[:-1], found[-1].with_changes(trailing_whitespace=line.trailing_whitespace)]


def _rejoined(new: list[Line], old: libcst.SimpleStatementLine) -> list[Line]:
    statements = [line for line in new if lines.is_statement(line)]
    if not statements or not all(isinstance(line, libcst.SimpleStatementLine) for line in statements):
        return new
    trailing = old.trailing_whitespace
    others = [
        line
        for line in new
        if isinstance(line, libcst.EmptyLine)
        and not (trailing.comment and line.comment and line.comment.value == trailing.comment.value)
    ]
    return [
        *others,
        libcst.SimpleStatementLine(
            [s for line in statements for s in line.body], trailing_whitespace=trailing
        ),
    ]


def _as_block(suite: Any) -> Any:
    if isinstance(suite, libcst.IndentedBlock):
        return suite
    return libcst.IndentedBlock(
        [libcst.SimpleStatementLine(suite.body, trailing_whitespace=suite.trailing_whitespace)]
    )
