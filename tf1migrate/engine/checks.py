"""Distrust new text: it must compile, define the names that it uses and keep every comment."""

from __future__ import annotations

import ast
import builtins
import re
import warnings
from collections import Counter

from tf1migrate.analysis.module import Module
from tf1migrate.core.imports import PREFIX
from tf1migrate.source.document import CELL_MARK, MARK_LINE
from tf1migrate.source.tokens import comments

_COMMENT = re.compile("#.*")  # or the end of a line with `#` in a string
_ALWAYS_DEFINED = {*vars(builtins), "__file__", "__path__", "__class__", "__builtins__"}


class BadOutput(Exception):
    """Text that a rule made failed a check."""


def check_step(old: Module, new: Module, untouched: Counter[str]) -> None:
    """Check what one stage did to one file. Stand-ins may still be in it.

    `untouched` has the dumps of the statements that libcst printed again though no edit names them.
    """
    error = _compile_error(new)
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
    kinds = {dump.partition("(")[0] for dump in untouched}
    if untouched - Counter(ast.dump(node) for node in new.nodes if type(node).__name__ in kinds):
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


def _compile_error(module: Module) -> str | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if module.path.suffix == ".ipynb":  # each cell is compiled on its own, and may await
                for cell in MARK_LINE.split(module.text)[::2]:
                    compile(cell, "<cell>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
            else:
                compile(module.text, "<file>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{error.msg} in `{(error.text or '').strip()[:60]}`"
    except (ValueError, RecursionError, MemoryError) as error:
        return repr(error)
    return None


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
