"""Distrust new text: it must compile, define the names that it uses and keep every comment."""

from __future__ import annotations

import ast
import builtins
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.nodes import unlink
from tf1migrate.analysis.project import Project, read_names
from tf1migrate.core.edits import Edit
from tf1migrate.core.imports import PREFIX
from tf1migrate.engine.renaming import renamed
from tf1migrate.engine.sketch import Sketch, can_sketch, declaring_functions
from tf1migrate.engine.versions import draft, free_tree
from tf1migrate.source.document import CELL_MARK, MARK_LINE
from tf1migrate.source.tokens import comments

_COMMENT = re.compile("#.*")  # or the end of a line with `#` in a string
_ALWAYS_DEFINED = {*vars(builtins), "__file__", "__path__", "__class__", "__builtins__"}


class BadOutput(Exception):
    """Text that a rule made failed a check."""


def step_fault(project: Project, old: Module, text: str, edits: Sequence[Edit]) -> BadOutput | None:
    """Check what one stage did to one file. Stand-ins may still be in it."""
    if project.original.modules[old.path] is old:
        read_names(project.original, old)  # later stages ask, when this tree has gone
    try:
        return _fault(old, draft(project, old.path, text), edits)
    finally:
        free_tree(project, old)


def _fault(old: Module, new: Module, edits: Sequence[Edit]) -> BadOutput | None:
    is_compiled, keeps_comments = _take_tree(old, new, edits) if can_sketch(old) else (False, False)
    if not is_compiled:
        error = _compile_error(new)
        if error and (not new.parses or (old.parses and not _compile_error(old))):
            return BadOutput(f"the new code does not compile: {error}")
    if old.parses and (fresh := _newly_undefined(old, new)):
        return BadOutput(f"the new code leaves `{min(fresh)}` undefined")
    if CELL_MARK in old.text + new.text and MARK_LINE.findall(old.text) != MARK_LINE.findall(new.text):
        return BadOutput("the new code does not keep the notebook's cells")
    if not keeps_comments and (comment := _lost_comment(old.text, new.text)):
        return BadOutput(f"the new code loses the comment {comment[:60]!r}")
    return None


def _take_tree(old: Module, new: Module, edits: Sequence[Edit]) -> tuple[bool, bool]:
    """Give `new` a tree that is made from the old one. Says if it surely compiles, and keeps all comments."""
    declaring = declaring_functions(old)
    between, edited = renamed(old, edits)
    if between.text == new.text:
        new.nodes = between.nodes
        return True, True
    sketch = Sketch(between, new.text, edited, declaring)
    nodes = sketch.nodes()
    if between is not old:
        unlink(between.nodes)
    if nodes is None:
        return False, False
    new.nodes = nodes
    return True, _COMMENT.findall(sketch.old_text) == _COMMENT.findall(sketch.text)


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
            elif not _tree_compiles(module):
                compile(module.text, "<file>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{error.msg} in `{(error.text or '').strip()[:60]}`"
    except (ValueError, RecursionError, MemoryError) as error:
        return repr(error)
    return None


def _tree_compiles(module: Module) -> bool:
    """Quicker than compiling the text, which gives the better message, and takes deeper nesting."""
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return module.parses and bool(compile(module.tree, "<file>", "exec", dont_inherit=True))
    return False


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
