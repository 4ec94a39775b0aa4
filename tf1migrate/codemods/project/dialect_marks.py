"""Mark a migrated file as TF2 where a later run would otherwise take it for TF1 and change it again."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace as changed

from tf1migrate.analysis.dialect import TF2_MARK, Dialect, dialect_mark, has_tf1_names, is_tf1, reads_as_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import ancestors, parent
from tf1migrate.codemods.calls.stage import file_of, plan_file
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports.placing import first_code
from tf1migrate.codemods.project.imports.stage import IMPORTS
from tf1migrate.core.edits import Edit, Insert, Plan, Remark, address
from tf1migrate.core.options import Options


def mark_dialects(project: Project, options: Options) -> Iterator[Plan]:
    edited = [m for m in project.modules.values() if m is not project.original.modules[m.path] and m.parses]
    if doubtful := [m for m in edited if reads_as_tf1(project, m) and not has_tf1_names(project, m)]:
        yield from plans_of_each(project, doubtful, _plan, options)


def _plan(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    plans = plan_file(changed(file_of(project, module, options), is_tf1=True))
    edits = [edit for plan in plans for edit in plan.edits.get(module.path, ()) if isinstance(edit, Edit)]
    if is_tf1(project, module) and any(_is_untouched(project, module, edit) for edit in edits):
        return  # a rule was left out or declined, and a later run must still find its work
    mark = dialect_mark(module)
    if mark and mark[1] is Dialect.TF1:
        yield Plan(IMPORTS.name, {module.path: [Remark(mark[0], ", now tf2")]})
    elif edits:
        yield Plan(IMPORTS.name, {module.path: [Insert(first_code(module), TF2_MARK)]})


def _is_untouched(project: Project, module: Module, edit: Edit) -> bool:
    """Whether the original has the very code that this edit would change."""
    node = next(n for n in module.nodes if type(n).__name__ == edit.at.kind and address(n) == edit.at)
    whole = next(n for n in (node, *ancestors(node)) if isinstance(parent(n), ast.stmt | ast.Module))
    before = project.original.modules[module.path]
    others = (n for n in (before.nodes if before.parses else ()) if type(n) is type(whole))
    return ast.dump(whole) in (ast.dump(n) for n in others if isinstance(parent(n), ast.stmt | ast.Module))
