"""Whether a bare `tf.where` in a file has its TF1 or its TF2 meaning.

A file's own evidence decides. A file with none follows the modules that it runs with, and then its folder.
"""

from __future__ import annotations

import ast
import os
import re
import tokenize
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from tf1migrate.analysis.handed_modules import indirect_mentions
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import V1, names_of
from tf1migrate.analysis.project import Project, of_original, per_module
from tf1migrate.analysis.tf_programs import program_modules
from tf1migrate.analysis.tf_references import (
    Mention,
    Route,
    imported_names,
    is_version_guarded,
    iterator_calls,
    mentions,
    tensorflow_modules,
    uses_tensorflow,
)
from tf1migrate.catalog.symbols import Needs
from tf1migrate.source.tokens import logical_lines

TF2_MARK = "# tf1migrate: dialect=tf2"
_MARK = re.compile(r"#\s*tf1migrate:\s*dialect=(?:tf1\b.*, now )?(tf[12])\b")
_PIN = re.compile(r"(?i)\btensorflow(?:[-_][gc]pu)?\s*(?:(?:==?|~=|<=?)\s*[01]\.|<\s*2(?![.\d]*[1-9]))")


class Dialect(Enum):
    TF1 = "tf1"
    TF2 = "tf2"


@of_original
def is_tf1(project: Project, module: Module) -> bool:
    """Judged on the text as it was before any stage edited it, since stages remove the evidence."""
    return reads_as_tf1(project, module)


def reads_as_tf1(project: Project, module: Module) -> bool:
    """Judged on this version of the project."""

    def judge() -> bool:
        return (own_dialect(project, module) or _of_surroundings(project, module)) is Dialect.TF1

    return project.fact((reads_as_tf1, module), judge)


def dialect_mark(module: Module) -> tuple[int, Dialect] | None:
    """The line of the first comment that names a dialect, and that dialect."""
    for tokens in logical_lines(module.text) if _MARK.search(module.text) else ():
        for token in tokens:
            if token.type == tokenize.COMMENT and (mark := _MARK.search(token.string)):
                return token.start[0], Dialect(mark[1])
    return None


def shows_tf2(project: Project) -> bool:
    """Whether any module was plainly TF2 code, and not merely taken for it."""
    return any(_was_plainly_tf2(project, module) for module in program_modules(project))


@of_original
def _was_plainly_tf2(project: Project, module: Module) -> bool:
    return uses_tensorflow(project, module) and own_dialect(project, module) is Dialect.TF2


@per_module
def own_dialect(project: Project, module: Module) -> Dialect | None:
    if mark := dialect_mark(module):
        return mark[1]
    if not module.parses:
        return None
    found = mentions(project, module)
    imported = imported_names(module)
    if has_tf1_names(project, module):
        return Dialect.TF1
    if any(map(_needs_tf2, found)) or any(n.route in (Route.SLIM, Route.V2) for _, n in imported):
        return Dialect.TF2
    # A migration leaves contrib where it has no replacement, so this counts for less.
    uses: list[tuple[ast.AST, Route]] = [(alias, name.route) for alias, name in imported]
    uses += [(mention.node, mention.name.route) for mention in found]
    if any(route is Route.CONTRIB and not is_version_guarded(node) for node, route in uses):
        return Dialect.TF1
    return None


@per_module
def has_tf1_names(project: Project, module: Module) -> bool:
    """Whether a module has code that runs on TF1 only, and that a migration would not have left."""
    found = mentions(project, module) + indirect_mentions(project, module)
    if any(_needs_tf1(m) and not is_version_guarded(m.node) for m in found) or iterator_calls(
        project, module
    ):
        return True
    return names_of(project, module).meaning_at_top("tf") == V1 and _is_unmigrated(project, module)


def _is_unmigrated(project: Project, module: Module) -> bool:
    """A file that calls `compat.v1` `tf` may also import TensorFlow itself, which is then TF2."""
    return not any(m.name.route is Route.BARE and m.root.id != "tf" for m in mentions(project, module))


def _needs_tf1(mention: Mention) -> bool:
    symbol = mention.name.symbol
    if symbol and mention.name.spelling.startswith("python.pywrap_tensorflow."):
        return True  # TF2 has the module, but nothing in it
    if mention.name.route is not Route.BARE or symbol is None or symbol.name.startswith("keras"):
        return False
    if not symbol.survives:
        is_left = symbol.needs is Needs.TF_2_15 and mention.name.support is None
        return bool(symbol.native or symbol.compat) and not is_left
    return _has_keyword(mention, symbol.parameters, symbol.surviving_parameters)


def _needs_tf2(mention: Mention) -> bool:
    name, symbol = mention.name, mention.name.symbol
    if name.route in (Route.V1, Route.SUPPORT):
        return True  # whoever writes `compat.v1` sets it apart from the rest
    if name.route not in (Route.BARE, Route.V2):
        return False
    if name.is_new or symbol is None:
        return name.is_new
    return _has_keyword(mention, symbol.surviving_parameters, symbol.parameters)


def _has_keyword(mention: Mention, known: tuple[str, ...] | None, other: tuple[str, ...] | None) -> bool:
    """Whether a call uses a keyword of one signature that the other would refuse."""
    call = mention.call
    if call is None or not known or other is None or any(name.startswith("**") for name in other):
        return False
    return any(keyword.arg in known and keyword.arg not in other for keyword in call.keywords)


def _of_surroundings(project: Project, module: Module) -> Dialect:
    users = project.fact(_of_surroundings, lambda: set(tensorflow_modules(project)))

    def vote(modules: Iterable[Module]) -> Dialect | None:
        votes = Counter(own_dialect(project, other) for other in modules if other in users)
        if votes[Dialect.TF1] or votes[Dialect.TF2]:
            return Dialect.TF1 if votes[Dialect.TF1] >= votes[Dialect.TF2] else Dialect.TF2
        return None

    neighbours = [*project.imports(module), *project.importers(module)]
    if any(other in users and own_dialect(project, other) is Dialect.TF1 for other in neighbours):
        return Dialect.TF1  # they run in one process, and that one needs TF1
    if found := vote(neighbours):
        return found
    for folder in module.path.parents:
        start = os.path.join(folder, "")
        inside = (other for other in users if str(other.path).startswith(start))
        if found := project.fact((_of_surroundings, folder), lambda: vote(inside)):  # noqa: B023
            return found
        if folder == project.root:
            break
    is_pinned = any(_PIN.search(text) for text in project.side_files.values())
    return Dialect.TF1 if is_pinned else Dialect.TF2
