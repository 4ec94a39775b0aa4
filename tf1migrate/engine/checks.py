"""Distrust new text: it must compile, define the names that it uses and keep every comment."""

from __future__ import annotations

import ast
import builtins
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from copy import copy

from tf1migrate.analysis.module import Module
from tf1migrate.core.imports import PREFIX
from tf1migrate.source.document import CELL_MARK, MARK_LINE
from tf1migrate.source.syntax import first_line
from tf1migrate.source.tokens import comments

_COMMENT = re.compile("#.*")  # or the end of a line with `#` in a string
_ALWAYS_DEFINED = {*vars(builtins), "__file__", "__path__", "__class__", "__builtins__"}


class BadOutput(Exception):
    """Text that a rule made failed a check."""


def check_step(old: Module, new: Module, untouched: Counter[str]) -> None:
    """Check what one stage did to one file. Stand-ins may still be in it.

    `untouched` has the dumps of the statements that libcst printed again though no edit names them.
    """
    error = _compile_error(new, old)
    if error and (not new.parses or (old.parses and not _compile_error(old))):
        raise BadOutput(f"the new code does not compile: {error}")
    if old.parses and (fresh := _newly_undefined(old, new)):
        raise BadOutput(f"the new code leaves `{min(fresh)}` undefined")
    if CELL_MARK in old.text + new.text and MARK_LINE.findall(old.text) != MARK_LINE.findall(new.text):
        raise BadOutput("the new code does not keep the notebook's cells")
    if _COMMENT.findall(old.text) != _COMMENT.findall(new.text) and (
        lost := _lost_comment(old.text, new.text)
    ):
        raise BadOutput(f"the new code loses the comment {lost[:60]!r}")
    kinds = {getattr(ast, dump.partition("(")[0]) for dump in untouched}
    if untouched - Counter(map(ast.dump, new.nodes_of(*kinds))):
        raise BadOutput("the new code changes a statement that no edit names")


def _lost_comment(old: str, new: str) -> str | None:
    before, after = comments(old), comments(new)
    for comment in before - after:
        # Comments of lines that were joined may now share one line.
        if sum(count * other.count(comment) for other, count in after.items()) < before[comment]:
            return comment
    return None


def check_finished(old: str, new: str) -> None:
    if PREFIX in new and new.count(PREFIX) > old.count(PREFIX):
        line = next(line for line in new.split("\n") if PREFIX in line)
        raise BadOutput(f"the new code lacks an import for `{line.strip()[:100]}`")


def _compile_error(module: Module, old: Module | None = None) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if module.path.suffix == ".ipynb":  # each cell is compiled on its own, and may await
                for cell in MARK_LINE.split(module.text)[::2]:
                    compile(cell, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            else:
                code = _changed(module, old) if old and module.parses else module.text
                compile(code, "<file>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{error.msg} in `{(error.text or module.line(error.lineno or 0)).strip()[:60]}`"
    except (ValueError, RecursionError, MemoryError) as error:
        return repr(error)
    return None


def _changed(new: Module, old: Module) -> ast.Module:
    """A function that keeps its text compiles as it did, so `pass` stands for it."""
    kept = {_text_of(old, function) for function in (_functions(old.tree.body) if old.parses else ())}

    def shortened(statement: ast.stmt) -> ast.stmt:
        if isinstance(statement, ast.ClassDef):
            statement = copy(statement)
            statement.body = list(map(shortened, statement.body))
        elif isinstance(statement, ast.FunctionDef) and _text_of(new, statement) in kept:
            return ast.copy_location(ast.Pass(), statement)
        return statement

    return ast.Module(list(map(shortened, new.tree.body)), [])


def _functions(block: list[ast.stmt]) -> Iterator[ast.FunctionDef]:
    for statement in block:
        if isinstance(statement, ast.FunctionDef):
            yield statement
        elif isinstance(statement, ast.ClassDef):
            yield from _functions(statement.body)


def _text_of(module: Module, function: ast.FunctionDef) -> str:
    return module.text[module.offset(first_line(function), 0) : module.span(function).end]


def _newly_undefined(old: Module, new: Module) -> set[str]:
    names = _undefined(new)
    fresh = names and names - _undefined(old)
    if "*" in new.index.top.bindings:  # it may supply any name that the file did not define itself
        return set(filter(old.index.is_taken, fresh))
    return fresh


def _undefined(module: Module) -> set[str]:
    found, top = set(), module.index.top
    for name, reads in module.index.reads.items():
        if name not in _ALWAYS_DEFINED and name not in top.bindings and not name.startswith(PREFIX):
            for _, scope in reads:
                if name not in scope.bindings and scope.owner(name) is None:
                    found.add(name)
    return found
