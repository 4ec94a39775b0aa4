"""Write blocks anew: drop what moved, open up the blocks that go, and put the new functions in."""

from __future__ import annotations

import ast
import re
from collections import defaultdict

from tf1migrate.analysis.interpreter.expressions import truth
from tf1migrate.analysis.interpreter.values import nodes_in
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import ancestors, function_of, statement_of
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.sessions import layout
from tf1migrate.codemods.sessions.blocked import agreed
from tf1migrate.codemods.sessions.emit.expressions import ResidueWriter
from tf1migrate.codemods.sessions.layout import (
    Clause,
    Lines,
    blocks_of,
    contains,
    indented,
    is_code,
    joined,
    split_lead,
    trimmed,
)
from tf1migrate.codemods.sessions.plan import signatures
from tf1migrate.codemods.sessions.plan.shared import Hoist
from tf1migrate.codemods.sessions.runs.iterators import Drain
from tf1migrate.codemods.sessions.runs.tracings import build_lines
from tf1migrate.codemods.sessions.translators.sessions import SAVE_IF_DUE, managed_block
from tf1migrate.core.imports import TF
from tf1migrate.source.syntax import block_of

_OPENED = (
    "session",
    "default_session",
    "default_graph",
    "variable_scope",
    "control_dependencies",
    "arg_scope",
)
GAP = "\ue002"  # stands for the blank lines around a definition, until its depth is known


class BlockWriter:
    def __init__(self, writer: ResidueWriter, module: Module) -> None:
        self.writer, self.shared, self.module = writer, writer.shared, module
        self.source = self.shared.layout(module.tree)
        self.library, self.iterators = writer.runs.sites.library, writer.runs.iterators
        self.hoists: dict[ast.stmt, list[Hoist]] = defaultdict(list)
        for hoist in sorted(
            self.shared.hoists.values(),
            key=lambda h: (h.expression.end_lineno, h.expression.end_col_offset, -h.expression.col_offset),
        ):
            self.hoists[hoist.statement].append(hoist)
        self.placed: dict[tuple[ast.AST, bool], list[Lines]] = defaultdict(list)

    def function(self, function: ast.FunctionDef) -> Lines:
        raise NotImplementedError

    def block(self, statements: list[ast.stmt], follows: bool = False) -> Lines:
        lines: Lines = []
        has_started = follows
        for statement in statements:
            lead, own = self.source.lead(statement), self.statement(statement)
            if statement in self.shared.shown:
                lead = split_lead(lead)[0]
            if not has_started and statement is not statements[0]:
                lead = lead[
                    next((n for n, line in enumerate(lead) if not layout.is_blank(line)), len(lead)) :
                ]
                lines = lines if any(not layout.is_blank(line) for line in lines) else []
            before, after = (self.definitions(statement, is_before) for is_before in (True, False))
            lines = joined(
                lines,
                [*before, *lead, *own, *after]
                if not before
                else [*split_lead(lead)[0], *before, *split_lead(lead)[1], *own, *after],
            )
            has_started = has_started or any(not layout.is_blank(line) for line in lines)
        while lines and layout.is_blank(lines[-1]):
            lines.pop()
        return lines

    def definitions(self, place: ast.AST, is_before: bool = False) -> Lines:
        return [line for lines in self.placed.get((place, is_before), ()) for line in (GAP, *lines, GAP)]

    def statement(self, statement: ast.stmt) -> Lines:
        shared, writer = self.shared, self.writer
        hoisted = build_lines(writer, writer.runs.sites.tracings, statement)
        hoisted += [line for hoist in self.hoists.get(statement, ()) for line in writer.hoisted(hoist)]
        if statement in shared.roles.moved and not writer.is_pure:
            return [*hoisted, *self._remains(statement)]
        if statement in self.iterators.drains:
            return [*hoisted, *self._drain(self.iterators.drains[statement])]
        if isinstance(statement, ast.FunctionDef):
            return self.function(statement)
        if (
            statement not in shared.trace.steps
            and not isinstance(statement, ast.ClassDef)
            and not blocks_of(statement)
        ):
            return writer.simple(statement)
        if not blocks_of(statement):
            saving = [SAVE_IF_DUE] * (statement in shared.timed_steps)
            return [*hoisted, *writer.statement(statement), *self.kept_on_self(statement), *saving]
        if hasattr(statement, "cases") or isinstance(statement, ast.AsyncFunctionDef):
            return self.source.whole(statement)
        if isinstance(statement, ast.With):
            return [*hoisted, *self._with(statement)]
        return [*hoisted, *self._compound(statement)]

    def _remains(self, statement: ast.stmt) -> Lines:
        """Of a moved statement: its comments unless they went along, and any settings that it made."""
        lines = (
            self.writer.calls_in(statement)
            if not blocks_of(statement)
            and any(
                n.op in ("config", "configure")
                for step in self.shared.trace.steps.get(statement, ())
                for n in step.nodes
            )
            else []
        )
        if statement not in self.shared.shown:
            lines = [*layout.comments_of("\n".join(self.source.whole(statement))), *lines]
        if isinstance(statement, ast.Return) and not _is_final(statement):
            lines.append("return")
        return lines

    def kept_on_self(self, statement: ast.stmt) -> Lines:
        """`self.x = x`, for a local that was not simply renamed."""
        function = function_of(statement)
        scope = self.module.index.scopes.get(function or statement)
        names = [
            (name, new)
            for (owner, name), new in self.shared.promoted.items()
            if owner is function and not self.shared.is_renamed(owner, name)
        ]
        return [
            f"{signatures.self_in(self.shared, function)}.{new} = {name}"
            for name, new in names
            if scope
            and any(
                not isinstance(b, ast.arg) and statement_of(b) is statement
                for b in scope.bindings.get(name, ())
            )
        ]

    def _compound(self, statement: ast.stmt) -> Lines:
        shared, clauses = self.shared, self.source.clauses(statement)
        bodies = [self.block(clause.body) for clause in clauses]
        if isinstance(statement, ast.For):
            bodies[0] = [*self.kept_on_self(statement), *bodies[0]]
        start: Lines = []
        if names := list(shared.carried.get(statement, ())):
            frame = shared.trace.steps[statement][0].frame
            carrier = self.writer.local(frame, shared.carrier(statement))
            values = [self.writer.local(frame, name) for name in names]
            start = [f"{carrier} = []"]
            bodies[0].append(
                f"{carrier}.append({values[0] if len(values) == 1 else '(' + ', '.join(values) + ')'})"
            )
        was_filled = any(not isinstance(inner, ast.Pass) for clause in clauses for inner in clause.body)
        is_emptied = was_filled and not any(_has_work(body) for body in bodies)
        if isinstance(statement, ast.Try):
            return self._try(statement, clauses, bodies)
        is_header_pure = all(
            shared.purity.of_expression(n) for n in ast.iter_child_nodes(statement) if isinstance(n, ast.expr)
        )
        if is_emptied and is_header_pure and not isinstance(statement, ast.ClassDef):
            return self._comments_only(statement, clauses, bodies)
        if isinstance(statement, ast.If) and (taken := self._known_branch(statement)) is not None:
            return self._folded(statement, clauses, bodies, taken)
        return [*start, *self._assembled(statement, clauses, bodies)]

    def _known_branch(self, statement: ast.If) -> bool | None:
        """The outcome of a test that only asked about things that are gone."""
        parts = [node for node in ast.walk(statement.test) if isinstance(node, ast.expr)]
        if any(node.op == "should_stop" for part in parts for node in self.writer.nodes(part)):
            return {"True": True, "False": False}.get(self.writer.text(statement.test))
        threaded = self.shared.threaded.get(function_of(statement) or statement, ())
        if self.writer.is_pure or not any(
            self.shared.staging.is_gone_at(p) and getattr(p, "id", "") not in threaded
            for p in parts
            if not any(contains(call, p) for call in parts if call in self.shared.staging.runs_at)
        ):
            return None
        outcomes = [truth(value) for value in self.shared.trace.values(statement.test)]
        return outcomes[0] if len(set(outcomes)) == 1 else None

    def _folded(self, statement: ast.If, clauses: list[Clause], bodies: list[Lines], taken: bool) -> Lines:
        if not clauses[-1].step or self.source.source(statement).startswith("elif"):
            raise Blocked(self.shared.at(statement), "this `elif` tests something that no longer exists")
        kept = bodies[0] if taken else bodies[1] if len(bodies) > 1 else []
        lost = layout.lost_comments(self.source.source(statement) + self.source.trail(statement), kept)
        return [*lost, *kept]

    def _comments_only(self, statement: ast.stmt, clauses: list[Clause], bodies: list[Lines]) -> Lines:
        lines: Lines = []
        for clause, body in zip(clauses, bodies, strict=True):
            lines += [
                *clause.lead,
                *layout.comments_of(self.source.between(clause.start, clause.end, statement)),
                *body,
            ]
        return trimmed(
            [line for line in lines if line.strip() not in ("pass", "return")]
            if "return" not in map(str.strip, lines)
            else lines
        )

    def _assembled(self, statement: ast.stmt, clauses: list[Clause], bodies: list[Lines]) -> Lines:
        lines: Lines = []
        for number, (clause, body) in enumerate(zip(clauses, bodies, strict=True)):
            head = (
                self.writer.spliced(statement, (clause.start, clause.end))
                if not number
                else self.source.between(clause.start, clause.end, statement)
            )
            if self.writer.before:
                raise Blocked(self.shared.at(statement), "this header needs statements of its own")
            is_spare = number and head.startswith("else") and not any(map(is_code, body))
            if not clause.step or is_spare:
                lines += [*clause.lead, *layout.comments_of(head), *body]
            elif self.is_unchanged_one_liner(statement, clause, head, body):
                lines += [
                    *clause.lead,
                    *(
                        self.source.between(clause.start, self.module.span(clause.body[-1]).end, statement)
                        + self.source.trail(clause.body[-1])
                    ).split("\n"),
                ]
            else:
                lost = layout.lost_comments(self.source.between(clause.start, clause.end, statement), [head])
                lines += [*clause.lead, *lost, *head.split("\n"), *indented(filled(body), clause.step)]
        return lines

    def is_unchanged_one_liner(self, statement: ast.stmt, clause: Clause, head: str, body: Lines) -> bool:
        is_inline = "\n" not in self.source.text[clause.end : self.module.span(clause.body[0]).start]
        old = [line for inner in clause.body for line in self.source.whole(inner)]
        return is_inline and body == old and head == self.source.between(clause.start, clause.end, statement)

    def _try(self, statement: ast.Try, clauses: list[Clause], bodies: list[Lines]) -> Lines:
        if statement.finalbody and not any(map(is_code, bodies[-1])):
            closing = self._comments_only(statement, clauses[-1:], bodies[-1:])
            if not statement.handlers:
                return [*self._comments_only(statement, clauses[:1], [[]]), *bodies[0], *closing]
            return [*self._assembled(statement, clauses[:-1], bodies[:-1]), *closing]
        return self._assembled(statement, clauses, bodies)

    def _with(self, statement: ast.With) -> Lines:
        writer, [clause] = self.writer, self.source.clauses(statement)
        body = self.block(statement.body)
        kept: list[str] = []
        is_changed = False
        before: Lines = []
        for item in statement.items:
            values = self.shared.trace.values(item.context_expr)
            nodes = [node for node in nodes_in(*values) if node.op in _OPENED]
            if writer.is_pure and nodes and nodes[0].op == "control_dependencies":
                nodes = []
            is_scope = any(node.op in ("name_scope", "device") for node in nodes_in(*values))
            is_used = (
                item.optional_vars is not None
                and not self.shared.staging.is_gone_at(item.optional_vars)
                and getattr(item.optional_vars, "id", "") in self.module.index.reads
            )
            if nodes and nodes[0].op == "variable_scope" and self.shared.keeps_names and _has_work(body):
                kept.append(f"{TF}.name_scope({writer.argument(nodes[0], 'name_or_scope')})")
                is_changed = True
            elif nodes:
                is_changed = True
                before += writer.calls_in(item.context_expr)
                manager = agreed((managed_block(writer, node) for node in nodes), nodes[0], "the Session")
                kept += [manager] * bool(manager)
            elif not (is_scope and not _has_work(body)) or is_used and _has_work(body):
                target = f" as {writer.text(item.optional_vars)}" if item.optional_vars else ""
                kept.append(writer.text(item.context_expr) + target)
        old = self.source.between(clause.start, clause.end, statement)
        if len(kept) == len(statement.items) and not is_changed:
            return self._assembled(statement, [clause], [body])
        if not kept:
            return [*layout.comments_of(old), *before, *trimmed(body)]
        head = f"with {', '.join(kept)}:".split("\n")
        return [*layout.comments_of(old), *before, *head, *indented(filled(body), clause.step)]

    def _drain(self, drain: Drain) -> Lines:
        """`while True` until OutOfRangeError becomes `for`."""
        writer, step = self.writer, drain.step
        run, iterator = step.run, next(iter(step.request.iterators.values()))
        if iterator.expression not in self.iterators.elided:
            source = writer.reach(iterator, run.step.frame, run.time, run.call)
        else:
            source = (
                writer.runs.dataset(drain.reset, drain.reset.resets[0])
                if drain.reset
                else writer.reach(iterator.facts["dataset"], run.step.frame, run.time, run.call)
            )
            source = (
                self.iterators.started(iterator, source, run.call)
                if self.iterators.is_numpy(step)
                else source
            )
        start, writer.before = writer.before, []
        variables, body = self.iterators.loop_variables[run.call], trimmed(self.block(drain.body))
        first = next((n for n, line in enumerate(body) if is_code(line)), 0)
        match = re.fullmatch(rf"([\w, ()]+) = {re.escape(variables)}(\s*#.*)?", body[first]) if body else None
        if (
            match
            and isinstance(drain.body[0], ast.Assign)
            and drain.body[0].value is run.call
            and self.iterators.is_numpy(step)
        ):
            start, variables, body = (
                [*start, *body[:first], *layout.comments_of(match[2] or "")],
                match[1],
                trimmed(body[first + 1 :]),
            )
        elif body and body[first] == variables:
            del body[first]
        unit = self.source.clauses(drain.statement)[0].step
        lines = [*start, *f"for {variables} in {source}:".split("\n"), *indented(filled(body), unit)]
        ending = trimmed([line for line in self.block(drain.ending) if line != "pass"])
        has_break = any(
            isinstance(n, ast.Break)
            and next(a for a in ancestors(n) if isinstance(a, ast.For | ast.While)) is drain.loop
            for s in drain.body
            for n in ast.walk(s)
        )
        lines += ["else:", *indented(ending, unit)] if has_break and any(map(is_code, ending)) else ending
        if drain.guard.finalbody and any(map(is_code, closing := self.block(drain.guard.finalbody))):
            lines = ["try:", *indented(lines, unit), "finally:", *indented(closing, unit)]
        old = self.source.source(drain.statement) + self.source.trail(drain.statement)
        # The lines may hold an equal comment that came from elsewhere, so the old statements are asked too.
        kept = [*drain.body, *drain.ending, *drain.guard.finalbody]
        own = [line for s in kept for line in (*self.source.lead(s), *self.source.whole(s))]
        return [*max(layout.lost_comments(old, lines), layout.lost_comments(old, own), key=len), *lines]


def _is_final(statement: ast.stmt) -> bool:
    """Whether its function ends right after a statement in any case."""
    owner = layout.owner_of(statement)
    if block_of(statement)[-1] is not statement:
        return False
    return isinstance(owner, ast.FunctionDef) or isinstance(owner, ast.With | ast.If) and _is_final(owner)


def _has_work(body: Lines) -> bool:
    return any(is_code(line) and line.strip() not in ("pass", GAP) for line in body)


def filled(body: Lines) -> Lines:
    return body if any(map(is_code, body)) else [*body, "pass"]
