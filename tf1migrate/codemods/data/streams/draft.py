"""The edits of one plan. Code goes in and out with no indentation, so it can move between blocks."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from itertools import chain, count

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.scopes import parent, statement_of
from tf1migrate.codemods import statements
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.streams.lines import separated
from tf1migrate.codemods.operands import is_atom
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding
from tf1migrate.core.imports import TF
from tf1migrate.core.splices import Span, Splice, insert, render, replace
from tf1migrate.source.syntax import block_of
from tf1migrate.source.tokens import STRING, comments

_LINE_START = re.compile(rf"{STRING}|#[^\n]*|\n([ \t]*)(?=[^ \t\n])", re.DOTALL)
_LINE_BREAK = re.compile(rf"{STRING}|((?:[ \t]*(?:#[^\n]*|\\)?\n[ \t]*)+)", re.DOTALL)
_LONGEST_JOINED = 90


def shifted(code: str, old: str = "", new: str = "") -> str:
    """Change the indentation of every line but the first. Strings that span lines stay as they are."""

    def shift(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return f"\n{new}{found[1][len(old) :] if found[1].startswith(old) else ''}"

    return _LINE_START.sub(shift, code)


class Draft:
    def __init__(self, module: Module, taken: set[tuple[ast.AST, str]]) -> None:
        self.module = module
        self._taken = taken  # new names by scope, shared with the stage's other plans
        self._replaced: dict[Span, tuple[str, ast.stmt]] = {}
        self._inserted: dict[int, list[str]] = defaultdict(list)
        self._moved: dict[ast.stmt, Span] = {}
        self._cut: list[Splice] = []
        self._dropped: dict[ast.stmt, None] = {}
        self._unwrapped: list[ast.For | ast.Try] = []
        self.crowded: list[ast.stmt] = []  # share their lines, which spoils every edit here

    def blocked(self, node: ast.AST, reason: str) -> Blocked:
        return Blocked(self.module.location(node), reason)

    def claim_lines(self, statement: ast.stmt) -> None:
        if not statements.has_its_lines(self.module, statement):
            self.crowded.append(statement)

    def new_name(self, near: ast.AST, *wishes: str) -> str:
        """A name that hides nothing, for a variable of the function that `near` is in."""
        index = self.module.index
        scope = index.scope_of(near)
        has_star = "*" in index.top.bindings
        for name in chain(wishes, (f"{wishes[0]}_{number}" for number in count(2))):
            is_used = (
                scope.owner(name) or has_star and any(not s.owner(name) for _, s in index.reads.get(name, ()))
            )
            if not is_used and (scope.node, name) not in self._taken:
                break
        self._taken.add((scope.node, name))
        return name

    def code(self, node: ast.AST) -> str:
        """An expression with the edits made so far, on one line if it is short."""
        code = shifted(self._rendered(self.module.span(node)), self.module.indent_of(statement_of(node)))

        def joined(found: re.Match[str]) -> str:
            is_tight = code[found.start() - 1] in "([{" or code[found.end() : found.end() + 1] in ")]}"
            return found[0] if found[1] is None else "" if is_tight else " "

        line = _LINE_BREAK.sub(joined, code) if "\n" in code else code
        is_closed = isinstance(node, ast.Call) and "\n" not in self.module.source(getattr(node, "func", node))
        is_closed |= isinstance(node, ast.List | ast.Dict | ast.ListComp | ast.stmt)
        if "\n" not in code or len(line.replace(TF, "tf")) <= _LONGEST_JOINED:
            return line
        return code if is_closed else f"({code})"

    def operand(self, node: ast.AST) -> str:
        return self.code(node) if is_atom(node) else f"({self.code(node)})"

    def replace(self, node: ast.AST, code: str, span: Span | None = None) -> None:
        statement, span = statement_of(node), span or self.module.span(node)
        if node is statement or "\n" in code:
            self.claim_lines(statement)
        self._forget(span)
        self._replaced[span] = shifted(code, new=self.module.indent_of(statement)), statement

    def move(self, statement: ast.stmt) -> str:
        """Remove a statement, and return it with its comments and the blank line before it."""
        module = self.module
        self.claim_lines(statement)
        start = top = statements.before(module, statement)
        line = module.line_of(start)
        while line > 1 and not module.line(line - 1).strip() and statement is not block_of(statement)[0]:
            line -= 1
            top = module.line_starts[line - 1]
        top = start if start in self._inserted else top
        span = self._moved[statement] = Span(top, statements.after(module, statement))
        code = shifted("\n" + self._rendered(Span(start, span.end)), module.indent_of(statement)).strip("\n")
        self._forget(span)
        return "\n" * (top < start) + code

    def drop(self, statement: ast.stmt) -> None:
        """Remove a statement, and leave its comments."""
        self.claim_lines(statement)
        self._forget(self.module.span(statement))
        self._dropped[statement] = None

    def cut(self, lines: Span, block: ast.stmt) -> None:
        """Remove a clause of a block, and leave its comments."""
        kept = comments(self.module.text[lines.start : lines.end]).elements()
        self._cut.append(replace(lines, *(f"{self.module.indent_of(block)}{comment}\n" for comment in kept)))

    def unwrap(self, block: ast.For | ast.Try) -> None:
        """Remove a header of one line, and let the body take its place."""
        self.claim_lines(block.body[0])
        self._unwrapped.append(block)

    def put_before(self, statement: ast.stmt, code: str, above_comments: bool = False) -> None:
        module = self.module
        self.claim_lines(statement)
        own_line = module.line_starts[statement.lineno - 1]
        offset = statements.before(module, statement) if above_comments else own_line
        if code.startswith("def "):
            code = self._spaced(statement, code, offset)
        self._inserted[offset].append(shifted(f"\n{code}\n", new=module.indent_of(statement))[1:])

    def put_after(self, statement: ast.stmt, code: str) -> None:
        self.claim_lines(statement)
        offset = statements.after(self.module, statement)
        start = "" if self.module.text[offset - 1] == "\n" else "\n"
        code = "\n" * code.startswith("def ") + code
        self._inserted[offset].insert(
            0, start + shifted(f"\n{code}\n", new=self.module.indent_of(statement))[1:]
        )

    def edits(self) -> list[Splice]:
        module = self.module
        edits = [*self._cut, *(replace(span, code) for span, (code, _) in self._replaced.items())]
        edits += [insert(offset, *pieces) for offset, pieces in self._inserted.items()]
        gone = self._moved | {
            s: Span(module.line_starts[s.lineno - 1], statements.after(module, s))
            for s in self._dropped
            if s not in self._moved
        }
        for statement, span in gone.items():
            block = block_of(statement)
            is_emptied = statement is block[-1] and all(other in gone for other in block)
            is_refilled = any(module.span(block[0]).start < at <= span.end for at in self._inserted)
            if is_emptied and not is_refilled and parent(statement) not in (module.tree, *self._unwrapped):
                edits.append(replace(span, f"{module.indent_of(statement)}pass\n"))
            else:
                edits.append(replace(span))
        places = [
            *((span, held[1]) for span, held in self._replaced.items()),
            *((v, k) for k, v in gone.items()),
        ]
        edits = self._with_lost_comments(edits, places)
        for outer in sorted(self._unwrapped, key=lambda block: -block.lineno):
            edits = self._without_header(outer, edits)
        return edits

    def _without_header(self, block: ast.For | ast.Try, edits: list[Splice]) -> list[Splice]:
        module, indent = self.module, self.module.indent_of(block.body[0])
        start, body = module.line_starts[block.lineno - 1 : block.lineno + 1]
        end = statements.after(module, block.body[-1])
        inside = [edit for edit in edits if body <= edit.span.start < end]
        moved = [replace(Span(span.start - body, span.end - body), *parts) for span, parts in inside]
        text = "".join(f"{indent}{comment}\n" for comment in comments(module.text[start:body]))
        code = shifted(f"\n{text}{render(module.text[body:end], moved)}", indent, module.indent_of(block))
        return [*(edit for edit in edits if edit not in inside), replace(Span(start, end), code[1:])]

    def _with_lost_comments(self, edits: list[Splice], places: list[tuple[Span, ast.stmt]]) -> list[Splice]:
        """A comment inside rewritten code goes on a line of its own before the statement."""
        module = self.module
        lost = comments(module.text) - comments(render(module.text, edits))
        kept = []
        for span, statement in sorted(places, key=lambda place: place[0]) if lost else ():
            here = comments(module.text[span.start : span.end]) & lost
            lost -= here
            offset = min(span.start, module.line_starts[statement.lineno - 1])
            if lines := [f"{module.indent_of(statement)}{comment}\n" for comment in here.elements()]:
                kept.append(insert(offset, *lines))
        return edits + kept

    def _spaced(self, statement: ast.stmt, code: str, offset: int) -> str:
        """A definition with as many blank lines before it as are usual."""
        wanted = 1 if self.module.indent_of(statement) else 2
        above = self.module.text[:offset]
        block = block_of(statement)
        if all(other in self._moved or other in self._dropped for other in block[: block.index(statement)]):
            return code
        return "\n" * max(0, wanted + 1 - above[len(above.rstrip()) :].count("\n")) + code

    def _rendered(self, span: Span) -> str:
        inside = [
            replace(Span(start - span.start, end - span.start), code)
            for (start, end), (code, _) in self._replaced.items()
            if span.start <= start and end <= span.end
        ]
        return render(self.module.text[span.start : span.end], inside)

    def _forget(self, span: Span) -> None:
        for inner in [s for s in self._replaced if span.start <= s.start and s.end <= span.end]:
            del self._replaced[inner]


class Drafts(dict[Module, Draft]):
    def __init__(self, taken: set[tuple[ast.AST, str]]) -> None:
        self.taken = taken

    def __missing__(self, module: Module) -> Draft:
        draft = self[module] = Draft(module, self.taken)
        return draft

    def plan(self, rule: str, findings: list[Finding]) -> Plan:
        """Where statements share a line, the plan only separates them, and the stage starts again."""
        if breaks := {m.path: separated(m, draft.crowded) for m, draft in self.items() if draft.crowded}:
            return Plan(rule, breaks, prepares=True)
        return Plan(rule, {module.path: draft.edits() for module, draft in self.items()}, findings)
