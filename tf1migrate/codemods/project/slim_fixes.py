"""Apply `tf1_support.slim_fixes` in each module that uses a part of tf-slim which needs it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.handed_modules import is_followed_alias
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import Names, names_of
from tf1migrate.analysis.project import Project, per_module
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.analysis.tf_references import Mention, Route, mentions, tensorflow_modules
from tf1migrate.catalog.slim import needs_fixes
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports.placing import first_code, is_import
from tf1migrate.codemods.rules import SLIM
from tf1migrate.core.edits import Insert, InsertAfter, Plan
from tf1migrate.core.imports import support
from tf1migrate.core.options import Options

FIXES = "slim_fixes"


def apply_slim_fixes(project: Project, options: Options) -> Iterator[Plan]:
    modules = (m for m in tensorflow_modules(project) if m.path in project.writable and options.adds_files)
    yield from plans_of_each(project, modules, _plan)


@per_module
def unfixed_uses(project: Project, module: Module) -> list[ast.expr]:
    """Where the module uses a part of tf-slim that fails as things stand."""
    found = mentions(project, module)
    if any(m.name.route is Route.SUPPORT and m.name.spelling.startswith(FIXES) for m in found):
        return []
    return [
        m.node for m in found if m.name.route is Route.SLIM and _needs_fixes(names_of(project, module), m)
    ]


def _needs_fixes(names: Names, mention: Mention) -> bool:
    """An alias of a module, as `slim = tf_slim`, is judged where it is used."""
    symbol, is_alias = mention.name.symbol, is_followed_alias(names, mention.node)
    return not (is_alias and symbol and symbol.is_module) and needs_fixes(mention.name.written)


def _plan(project: Project, module: Module) -> Iterator[Plan]:
    uses = unfixed_uses(project, module)
    if not uses:
        return
    body, call = module.tree.body, f"{support(FIXES)}.apply()"
    first = next(above for above in ancestors(uses[0]) if parent(above) is module.tree)
    assert isinstance(first, ast.stmt)
    imports = [statement for statement in body[: body.index(first)] if is_import(statement)]
    edit = InsertAfter(imports[-1], f"\n{call}") if imports else Insert(first_code(module), call)
    yield Plan(SLIM.name, {module.path: [edit]})
