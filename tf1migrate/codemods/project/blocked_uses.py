"""Make what stays blocked fail only where it is used, so that the rest of its module can run."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.dialect import is_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.origins import call_of
from tf1migrate.analysis.project import Project, names_read_before
from tf1migrate.analysis.scopes import Function, ancestors, parent, statement_of
from tf1migrate.analysis.tf_references import (
    Mention,
    Route,
    classify,
    is_version_guarded,
    mentions,
    tensorflow_modules,
)
from tf1migrate.catalog.symbols import Needs
from tf1migrate.codemods.calls.constants import bindings
from tf1migrate.codemods.calls.constants import mentions as reads_of
from tf1migrate.codemods.calls.generic import compat_code
from tf1migrate.codemods.calls.stage import file_of, is_left_to_its_alias, plan_mention
from tf1migrate.codemods.calls.use import File
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports.exports import is_exported
from tf1migrate.codemods.project.imports.importable import REMOVED_MODULE, is_importable
from tf1migrate.codemods.rules import REMOVED
from tf1migrate.core.edits import Edit, Insert, Plan, Replace
from tf1migrate.core.imports import TF, support
from tf1migrate.core.options import Options

_DISPLAYS = (ast.Dict, ast.List, ast.Tuple, ast.Set)


def defer_blocked_uses(project: Project, options: Options) -> list[Plan]:
    modules = (module for module in tensorflow_modules(project) if module.path in project.writable)
    return plans_of_each(project, modules, _plans, options)


def _plans(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    for mention in mentions(project, module):
        if not is_importable(mention.name, options.target):
            file = file_of(project, module, options)
            if _is_blocked(file, mention) and (edits := _edits(file, mention)):
                yield Plan(REMOVED.name, {module.path: edits})


def _is_blocked(file: File, mention: Mention) -> bool:
    """Not if a rule that was left out has a form for it, or the code sees to its absence."""
    name = mention.name
    if name.symbol and (name.symbol.native or compat_code(name.symbol, file.options.target)):
        return False
    if name.symbol is None and name.route is Route.PRIVATE and not is_tf1(file.names.project, file.module):
        return False  # a private module that only TF2 has
    places = [mention.node, *(b for b in bindings(file, mention.root) if not _loads(file, mention))]
    if any(is_version_guarded(place) or _is_tried_on_import(place) for place in places):
        return False
    return not is_left_to_its_alias(file, mention) and not plan_mention(file, mention)


def _edits(file: File, mention: Mention) -> list[Edit]:
    node = mention.node
    while isinstance(above := parent(node), ast.Attribute) and isinstance(above.ctx, ast.Load):
        node = above
    path = classify(file.names.resolve(node) or "").written
    # A later run for TF 2.15 must still find the names that it can keep.
    is_lost = not mention.name.symbol or mention.name.symbol.needs is not Needs.TF_2_15
    may_stand_in = is_lost and file.options.adds_files and _runs_on_import(node)
    if may_stand_in and (edits := _placeholder(file, node, path)):
        return edits
    return [] if _loads(file, mention) else [Replace(node, f"{TF}.{path}")]


def _loads(file: File, mention: Mention) -> bool:
    """Whether the import or the alias that the name starts with works."""
    return is_importable(classify(file.names.resolve(mention.root) or ""), file.options.target)


def _placeholder(file: File, node: ast.expr, path: str) -> list[Edit]:
    call, name = call_of(node), f'"tf.{path}"'
    whole = call or node
    if whole in getattr(parent(whole), "decorator_list", ()):
        function = f"{support(REMOVED_MODULE)}.decorator"
    elif call:
        function = f"{support(REMOVED_MODULE)}.call"
        if not _is_kept_for_later(call):
            return []
    elif _is_spare_alias(file, node):
        return []
    else:
        function = f"{support(REMOVED_MODULE)}.symbol"
    if call and (arguments := [*call.args, *call.keywords]):
        return [Replace(node, function), Insert(arguments[0], name)]
    return [Replace(whole, f"{function}({name})")]


def _is_kept_for_later(call: ast.Call) -> bool:
    """A default, a class's attribute or an entry of a table. Any other call may be made for its effect."""
    for above in ancestors(call):
        if isinstance(above, ast.stmt):
            return isinstance(above, ast.Assign) and (
                isinstance(parent(above), ast.ClassDef) or isinstance(above.value, _DISPLAYS)
            )
        if isinstance(above, ast.arguments):
            return True
    return False


def _is_spare_alias(file: File, node: ast.expr) -> bool:
    """As `rnn = tf.contrib.rnn`, which goes with the imports once its members are spelled out."""
    statement = statement_of(node)
    targets = statement.targets if isinstance(statement, ast.Assign) and statement.value is node else []
    if len(targets) != 1 or not isinstance(target := targets[0], ast.Name):
        return False
    project, reads = file.names.project, reads_of(file, target)
    if isinstance(parent(statement), ast.ClassDef) or is_exported(project, file.module, target.id):
        return False
    rewritten = {m.root for m in mentions(project, file.module) if not is_left_to_its_alias(file, m)}
    was_read = target.id in names_read_before(project, file.module)
    return bool(reads or was_read) and rewritten.issuperset(reads)


def _runs_on_import(node: ast.AST) -> bool:
    for above in ancestors(node):
        is_body = isinstance(above, Function) and node in above.body
        if is_body or isinstance(above, ast.Lambda) and node is above.body:
            return False
        node = above
    return True


def _is_tried_on_import(node: ast.AST) -> bool:
    """Directly under a `try` that has a fallback for it."""
    statement = statement_of(node)
    above = parent(statement)
    is_named = isinstance(statement, ast.Import | ast.ImportFrom | ast.Assign) and _runs_on_import(statement)
    return is_named and isinstance(above, ast.Try) and bool(above.handlers) and statement in above.body
