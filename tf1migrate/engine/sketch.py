"""Parse only what an edit touched, and take the rest of the tree from the version before.

A sketch is the new text with each run of untouched statements replaced by an empty pair of brackets that
starts and ends where the run does. Python's parser then places all else rightly, and the runs are put back.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.nodes import Nodes, compact, compact_class, last_below, move_down, parse, unlink
from tf1migrate.analysis.scopes import Function, ancestors
from tf1migrate.codemods.statements import first_line
from tf1migrate.core.edits import Span

_SHORTEST_RUN = 60  # characters; a shorter one is as quickly parsed
_GAP_NODES = 2  # a statement, and its empty tuple
_DECLARATIONS = {compact_class(ast.Global), compact_class(ast.Nonlocal)}

Context = tuple[tuple[type, str], ...]  # the statements around a block, each with the field that leads to it
Declaring = set[ast.AST | None]


class _Run(NamedTuple):
    statements: list[ast.stmt]
    context: Context
    line: int  # its first, in the old text
    end_line: int
    shift: int  # how many lines further down it now stands

    @property
    def place(self) -> tuple[int, int, int, int | None]:
        column, end_column = self.statements[0].col_offset, self.statements[-1].end_col_offset
        return self.line + self.shift, column, self.end_line + self.shift, end_column


class Sketch:
    def __init__(self, old: Module, text: str, edited: Iterable[Span], declaring: Declaring) -> None:
        self._old = old
        self._runs: dict[int, _Run] = {}  # by first line in the new text
        old_pieces, pieces = [], []
        old_done = done = line = 0
        for statements, context in _untouched(old, edited, declaring):
            first, last = first_line(statements[0]), statements[-1].end_lineno or 0
            start, end = old.offset(first, statements[0].col_offset), old.span(statements[-1]).end
            lines = old.text[old.line_starts[first - 1] : old.line_starts[last]]
            if end - start < _SHORTEST_RUN or (at := _find_lines(text, lines, done)) < 0:
                continue
            line += text.count("\n", done, at)
            run = self._runs[line + 1] = _Run(statements, context, first, last, line + 1 - first)
            moved = at - old.line_starts[first - 1]
            old_pieces.append(old.text[old_done:start])
            pieces += [text[done : start + moved], _brackets(*run.place)]
            old_done, done, line = end, end + moved, line + last - first
        self.old_text = "()".join([*old_pieces, old.text[old_done:]])  # with the same runs left out
        self.text = "".join([*pieces, text[done:]])

    def nodes(self) -> Nodes | None:
        """The new text's tree, which uses up the old one. None unless the new text is sure to compile."""
        try:
            tree = parse(self.text)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                compile(tree, "<sketch>", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        nodes = compact(tree)
        gaps = {
            statement.lineno: (block, statement)
            for block, context in _blocks(nodes[0], ())
            for statement in block
            if (run := self._runs.get(statement.lineno))
            and run.context == context
            and _is_gap(statement, run)
        }
        # An edit may have put a run in a string, say, or taken it out of its loop.
        if len(gaps) < len(self._runs) or _declares_beside([gap for _, gap in gaps.values()], nodes):
            unlink(nodes)
            return None
        return self._filled(nodes, [gaps[line] for line in self._runs])

    def _filled(self, sketched: Nodes, gaps: list[tuple[list[ast.stmt], Any]]) -> Nodes:
        old, nodes, spare = self._old.nodes, [], []
        done = old_done = 0
        for run, (block, gap) in zip(self._runs.values(), gaps, strict=True):
            at, start = sketched.index(gap, done), old.index(run.statements[0], old_done)
            end = old.index(last_below(run.statements[-1]), start) + 1
            kept = old[start:end]
            move_down(kept, run.shift)
            position = block.index(gap)
            block[position : position + 1] = run.statements
            for statement in run.statements:
                statement.parent = gap.parent  # type: ignore[attr-defined]
            nodes += sketched[done:at] + kept
            spare += old[old_done:start] + sketched[at : at + _GAP_NODES]
            done, old_done = at + _GAP_NODES, end
        self._old.nodes = spare + old[old_done:]  # for `free_tree`
        return nodes + sketched[done:]


def can_sketch(old: Module) -> bool:
    """A notebook's cells compile one by one, and a `global x` at the top depends on all of its file."""
    return old.path.suffix != ".ipynb" and old.parses and None not in declaring_functions(old)


def declaring_functions(module: Module) -> Declaring:
    """The functions that must be parsed whole or not at all, as `global x` depends on all that they hold."""
    scopes = (scope for scope in module.index.scopes.values() if scope.declared_outside)
    return {_outermost_function(scope.node) for scope in scopes}


def _declares_beside(gaps: list[ast.stmt], nodes: Nodes) -> bool:
    """Whether the compiler saw a `global x` without all the code that it depends on."""
    declaring = {_outermost_function(node) for node in nodes if type(node) in _DECLARATIONS}
    return bool(declaring) and not declaring.isdisjoint([None, *map(_outermost_function, gaps)])


def _outermost_function(node: ast.AST) -> ast.AST | None:
    functions = [above for above in (node, *ancestors(node)) if isinstance(above, Function)]
    return functions[-1] if functions else None


def _untouched(
    module: Module, edited: Iterable[Span], declaring: Declaring
) -> list[tuple[list[ast.stmt], Context]]:
    """The longest runs of statements that share no line with an edit, in the order of the text."""
    touched = bytearray(len(module.line_starts)) + b"\1"  # the last ends every search
    # Nothing may come before such an import, so the compiler has to see it.
    header = Span(0, module.text.rfind("__future__"))
    for start, end in [*edited, header] if header.end >= 0 else edited:
        first, last = module.line_of(start), module.line_of(end)
        touched[first : last + 1] = b"\1" * (last + 1 - first)

    runs: list[tuple[list[ast.stmt], Context]] = []

    def search(node: ast.AST, around: Context) -> None:
        for block, context in _own_blocks(node, around):
            run: list[ast.stmt] = []
            next_touched = 0
            for statement in block:
                line = first_line(statement)
                if run and line > next_touched:  # the edit lies between two statements
                    runs.append((run, context))
                    run = []
                if line > next_touched:
                    next_touched = touched.find(1, line)
                if statement.end_lineno < next_touched and not _is_elif(module, statement):
                    run.append(statement)
                    continue
                if run:
                    runs.append((run, context))
                    run = []
                if hasattr(statement, "body") and statement not in declaring:
                    search(statement, context)
            if run:
                runs.append((run, context))

    search(module.tree, ())
    return runs


def _is_elif(module: Module, statement: ast.stmt) -> bool:
    """It cannot be left out, as it goes on with the statement around it."""
    return isinstance(statement, ast.If) and module.text.startswith("elif", module.span(statement).start)


def _own_blocks(node: Any, around: Context) -> Iterator[tuple[list[Any], Context]]:
    for field in ("body", "handlers", "orelse", "finalbody") if hasattr(node, "body") else ():
        block = getattr(node, field, None)
        for statements in [handler.body for handler in block] if block and field == "handlers" else [block]:
            if statements:
                yield statements, (*around, (type(node), field))


def _blocks(node: ast.AST, around: Context) -> Iterator[tuple[list[ast.stmt], Context]]:
    for block, context in _own_blocks(node, around):
        yield block, context
        for statement in block:
            if hasattr(statement, "body"):
                yield from _blocks(statement, context)


def _find_lines(text: str, lines: str, start: int) -> int:
    if start == 0 and text.startswith(lines):
        return 0
    at = text.find("\n" + lines, start)
    return at + (at >= 0)


def _brackets(line: int, column: int, end_line: int, end_column: int | None) -> str:
    taken = column + 1 if line == end_line else 0
    return "(" + "\n" * (end_line - line) + ")".rjust((end_column or 0) - taken)


def _is_gap(statement: ast.stmt, run: _Run) -> bool:
    place = statement.lineno, statement.col_offset, statement.end_lineno, statement.end_col_offset
    return isinstance(statement, ast.Expr) and place == run.place
