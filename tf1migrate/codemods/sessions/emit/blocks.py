"""Edit blocks: drop what moved, open up the blocks that go, and put the new functions in."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tf1migrate.analysis.interpreter.expressions import truth
from tf1migrate.analysis.interpreter.ops import Op
from tf1migrate.analysis.interpreter.values import Node, nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, function_of, statement_of
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.facts import is_managed
from tf1migrate.codemods.sessions.obstacles import Obstacle
from tf1migrate.codemods.sessions.plan.kept import Hoist, self_in
from tf1migrate.codemods.sessions.refusals import Gathering, agreed
from tf1migrate.codemods.sessions.syntax import blocks_of, contains, owner_of
from tf1migrate.codemods.sessions.templates import Lines, clause, commented
from tf1migrate.codemods.sessions.translators.sessions import SAVE_IF_DUE, managed_block
from tf1migrate.core.edits import Edit, Insert, InsertAfter, Remove, Replace, Unwrap, block
from tf1migrate.source.syntax import block_of, end_of, is_elif, start_of

_OPENED = (
    Op.SESSION,
    Op.DEFAULT_SESSION,
    Op.DEFAULT_GRAPH,
    Op.VARIABLE_SCOPE,
    "control_dependencies",
)


@dataclass
class Rewrite:
    """What becomes of some statements."""

    edits: list[Edit] = field(default_factory=list)
    has_work: bool = True  # more than `pass` is left of them


def joined(rewrites: Iterable[Rewrite]) -> Rewrite:
    parts = list(rewrites)
    return Rewrite([edit for part in parts for edit in part.edits], any(part.has_work for part in parts))


class BlockWriter:
    def __init__(self, writer: ResidueWriter, module: Module, obstacles: Gathering) -> None:
        self.writer, self.program, self.module, self._obstacles = writer, writer.program, module, obstacles
        self.copies = writer.program.copies
        self.plan, self.iterators = writer.plan, writer.plan.iterators
        self.hoists: dict[ast.stmt, list[Hoist]] = defaultdict(list)
        for hoist in sorted(
            self.program.kept.hoists.values(),
            key=lambda h: (end_of(h.expression), -start_of(h.expression)[1]),
        ):
            self.hoists[hoist.statement].append(hoist)
        self.placed: dict[tuple[ast.AST, bool], list[Lines]] = defaultdict(list)

    def function(self, function: ast.FunctionDef) -> Rewrite:
        raise NotImplementedError

    def drained(self, statement: ast.stmt) -> Rewrite:
        raise NotImplementedError

    def inserted(self, kind: type[Insert | InsertAfter], place: ast.stmt, lines: Lines) -> Rewrite:
        return Rewrite([self.copies.edit(kind, place, lines)] if lines else [], bool(lines))

    def replaced(self, statement: ast.stmt, lines: Lines, *inner: Rewrite) -> Rewrite:
        """`inner` is what becomes of the blocks for which the lines have holes."""
        if not lines:
            return Rewrite([Remove(statement)], False)
        return Rewrite([self.copies.edit(Replace, statement, lines), *joined(inner).edits])

    def block(self, statements: Sequence[ast.stmt]) -> Rewrite:
        found = []
        for statement in statements:
            self.writer.before = []
            with self._obstacles:
                found.append(self._definitions(Insert, statement))
                found += [self._statement(statement), self._definitions(InsertAfter, statement)]
        return joined(found)

    def _definitions(self, kind: type[Insert | InsertAfter], place: ast.stmt) -> Rewrite:
        definitions = self.placed.get((place, kind is Insert), [])
        is_top = definitions and all(map(self._is_opened, list(ancestors(place))[:-1]))
        return self.inserted(kind, place, spaced(definitions, 2 if is_top else 1))

    def _statement(self, statement: ast.stmt) -> Rewrite:
        program, writer = self.program, self.writer
        hoisted = [line for hoist in self.hoists.get(statement, ()) for line in writer.hoisted(hoist)]
        if statement in program.placement.moved and not writer.is_pure:
            return self.replaced(statement, [*hoisted, *self._remains(statement)])
        if not blocks_of(statement) and not isinstance(statement, ast.Match):
            return self._simple(statement, hoisted)
        if statement in self.iterators.drains:
            own = self.drained(statement)
        elif isinstance(statement, ast.FunctionDef):
            own = self.function(statement)
        elif isinstance(statement, ast.Match | ast.AsyncFunctionDef):
            own = Rewrite()
        else:
            own = self._compound(statement)
        after = self.kept_on_self(statement) if isinstance(statement, ast.FunctionDef) else []
        return joined(
            [self.inserted(Insert, statement, hoisted), own, self.inserted(InsertAfter, statement, after)]
        )

    def _simple(self, statement: ast.stmt, hoisted: Lines) -> Rewrite:
        is_reached = statement in self.program.trace.steps
        own = self.writer.statement(statement) if is_reached else self.writer.simple(statement)
        if own[-1:] == ["return"] and _is_final(statement):
            own.pop()
        after = [*self.kept_on_self(statement), *[SAVE_IF_DUE] * (statement in self.plan.timed_steps)]
        if own == [self.copies.of(statement)] and not hoisted:
            rewrite = Rewrite([], not isinstance(statement, ast.Pass))
        else:
            stays = statement not in self.program.placement.moved
            rewrite = self.replaced(statement, commented(statement if stays else None, [*hoisted, *own]))
        return joined([rewrite, self.inserted(InsertAfter, statement, after if is_reached else [])])

    def _remains(self, statement: ast.stmt) -> Lines:
        """Of a moved statement: any settings that it made, and any jump."""
        made = (node for step in self.program.trace.steps.get(statement, ()) for node in step.nodes)
        has_settings = not blocks_of(statement) and any(node.op in (Op.CONFIG, Op.CONFIGURE) for node in made)
        lines = self.writer.calls_in(statement) if has_settings else []
        return lines + ["return"] * (isinstance(statement, ast.Return) and not _is_final(statement))

    def kept_on_self(self, statement: ast.stmt) -> Lines:
        """`self.x = x`, for a local that was not simply renamed."""
        function = function_of(statement)
        scope = self.module.index.scopes.get(function or statement)
        return [
            f"{self_in(owner)}.{new} = {name}"
            for (owner, name), new in self.program.kept.fields.items()
            if scope and owner is function and not self.program.kept.is_renamed(owner, name)
            if any(
                not isinstance(b, ast.arg) and statement_of(b) is statement
                for b in scope.bindings.get(name, ())
            )
        ]

    def _compound(self, statement: ast.stmt) -> Rewrite:
        if isinstance(statement, ast.With):
            return self._with(statement)
        if isinstance(statement, ast.If):
            return self._if(statement)
        bodies = [self.block(body) for body in blocks_of(statement)]
        if isinstance(statement, ast.Try):
            return self._try(statement, bodies)
        if isinstance(statement, ast.For):
            bodies.append(self.inserted(Insert, statement.body[0], self.kept_on_self(statement)))
        if self._is_emptied(statement, joined(bodies)) and not isinstance(statement, ast.ClassDef):
            return self.replaced(statement, [])
        return joined([self._header(statement), *bodies])

    def _is_emptied(self, statement: ast.stmt, inside: Rewrite) -> bool:
        was_filled = any(not isinstance(inner, ast.Pass) for body in blocks_of(statement) for inner in body)
        header = (part for part in ast.iter_child_nodes(statement) if isinstance(part, ast.expr))
        return was_filled and not inside.has_work and all(map(self.program.purity.of_expression, header))

    def _header(self, statement: ast.stmt) -> Rewrite:
        changes = self.writer.changes(statement)
        self._check_header(statement)
        return Rewrite(self.copies.replacing(changes))

    def _check_header(self, statement: ast.stmt) -> None:
        if self.writer.before:
            raise Obstacle.MIXED_STATEMENT.at(
                self.program.at(statement), "this header needs statements of its own"
            )

    def _if(self, statement: ast.If) -> Rewrite:
        """A chain of `elif`s loses the clauses at its end that have nothing left to do."""
        chain = [statement]
        while chain[-1].orelse and is_elif(inner := chain[-1].orelse[0]) and isinstance(inner, ast.If):
            chain.append(inner)
        otherwise, last = chain[-1].orelse, self.block(chain[-1].orelse)
        bodies, length = [self.block(link.body) for link in chain], len(chain)
        while chain and not last.has_work and self._is_emptied(chain[-1], bodies[-1]):
            del chain[-1], bodies[-1]
        if not chain:
            return self.replaced(statement, [])
        if any((link, before) in self.placed for link in chain[1:] for before in (True, False)):
            raise Obstacle.OUT_OF_SCOPE.at(
                self.program.at(statement), "there is no place to define this step"
            )
        if any(self._known_branch(link) is not None for link in chain[length == 1 :]):
            raise Obstacle.MIXED_STATEMENT.at(
                self.program.at(statement), "this `elif` tests something that no longer exists"
            )
        if (taken := self._known_branch(statement)) is not None:
            kept, inside = (statement.body, bodies[0]) if taken else (otherwise, last)
            return self.replaced(statement, [block(kept)] * inside.has_work, inside)
        if len(chain) == length and (last.has_work or not last.edits):
            return joined([*map(self._header, chain), *bodies, last])
        heads = (f"{'el' * (link is not statement)}if {self.writer.text(link.test)}" for link in chain)
        lines = [
            line for head, link in zip(heads, chain, strict=True) for line in clause(head, [block(link.body)])
        ]
        self._check_header(statement)
        return self.replaced(statement, lines, *bodies)

    def _known_branch(self, statement: ast.If) -> bool | None:
        """The outcome of a test that only asked about things that are gone."""
        parts = [node for node in ast.walk(statement.test) if isinstance(node, ast.expr)]
        if any(node.op == Op.SHOULD_STOP for part in parts for node in self.writer.nodes(part)):
            return {"True": True, "False": False}.get(self.writer.text(statement.test))
        if self.writer.is_pure or not any(
            self.program.staging.is_gone_at(p)
            for p in parts
            if not any(contains(call, p) for call in parts if call in self.program.staging.runs_at)
        ):
            return None
        outcomes = [truth(value) for value in self.program.trace.values(statement.test)]
        return outcomes[0] if len(set(outcomes)) == 1 else None

    def _try(self, statement: ast.Try, bodies: list[Rewrite]) -> Rewrite:
        """A `finally` goes if it only closed the Session."""
        if not statement.finalbody or bodies[-1].has_work or not bodies[-1].edits:
            return Rewrite(joined(bodies).edits)
        if not statement.handlers:
            return Rewrite([Unwrap(statement), *bodies[0].edits], bodies[0].has_work)
        lines = clause("try", [block(statement.body)])
        for handler in statement.handlers:
            caught = f" {self.copies.of(handler.type)}" if handler.type else ""
            lines += clause(
                f"except{caught}{f' as {handler.name}' * bool(handler.name)}", [block(handler.body)]
            )
        lines += clause("else", [block(statement.orelse)]) if statement.orelse else []
        return self.replaced(statement, lines, *bodies[:-1])

    def _opened(self, item: ast.withitem) -> list[Node]:
        """What an item entered, if that has no counterpart in eager code."""
        nodes = [
            node for node in nodes_in(*self.program.trace.values(item.context_expr)) if node.op in _OPENED
        ]
        return [] if self.writer.is_pure and nodes and nodes[0].op == "control_dependencies" else nodes

    def _is_opened(self, statement: ast.AST) -> bool:
        found = list(map(self._opened, statement.items)) if isinstance(statement, ast.With) else [[]]
        return all(nodes and not is_managed(nodes[0]) for nodes in found)

    def _with(self, statement: ast.With) -> Rewrite:
        body, before = self.block(statement.body), []
        items = [self._item(item, body.has_work) for item in statement.items]
        if all(item is None for item in items):
            return joined([self._header(statement), body])
        kept = []
        for item, code in zip(statement.items, items, strict=True):
            before += self.writer.calls_in(item.context_expr) if self._opened(item) else []
            kept += [self.writer.with_item(item)] if code is None else [code] * bool(code)
        self._check_header(statement)
        if kept:
            own = self.replaced(statement, clause(f"with {', '.join(kept)}", [block(statement.body)]), body)
        else:
            own = Rewrite([Unwrap(statement), *body.edits]) if body.has_work else self.replaced(statement, [])
        return joined([self.inserted(Insert, statement, before), own])

    def _item(self, item: ast.withitem, has_work: bool) -> str | None:
        """What takes its place: "" for nothing, and None if it stays."""
        writer, nodes = self.writer, self._opened(item)
        if nodes:
            return agreed((managed_block(writer, node) for node in nodes), nodes[0], "the Session")
        entered = nodes_in(*self.program.trace.values(item.context_expr))
        return "" if not has_work and any(node.op in ("name_scope", "device") for node in entered) else None


def spaced(definitions: Iterable[Lines], blank_lines: int) -> Lines:
    gap = [""] * blank_lines
    lines = [line for definition in definitions for line in (*gap, *definition)]
    return lines and [*lines, *gap, ""]


def _is_final(statement: ast.stmt) -> bool:
    """Whether its function ends right after a statement in any case."""
    owner = owner_of(statement)
    if block_of(statement)[-1] is not statement:
        return False
    return isinstance(owner, ast.FunctionDef) or isinstance(owner, ast.With | ast.If) and _is_final(owner)
