"""Mark a migrated file as TF2 where a later run would otherwise take it for TF1 and change it again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace as changed

from tf1migrate.analysis.dialect import TF1_MARK, TF2_MARK, has_tf1_names, reads_as_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.calls.stage import file_of, plan_file
from tf1migrate.codemods.imports.placing import first_code
from tf1migrate.codemods.imports.stage import IMPORTS
from tf1migrate.codemods.statements import before
from tf1migrate.core.edits import Plan, Span, insert, replace
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options


def mark_dialects(project: Project, options: Options) -> Iterator[Plan]:
    if options.select or options.ignore:
        return  # the rules that were left out still have TF1 code to find
    for module in project.modules.values():
        if module is not project.original.modules[module.path] and module.parses:
            yield from guarded(module.path, _plan, project, module, options)


def _plan(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    if not reads_as_tf1(project, module) or has_tf1_names(project, module):
        return
    if old := re.search(TF1_MARK, module.text):
        yield Plan(IMPORTS.name, {module.path: [replace(Span(*old.span()), TF2_MARK)]})
    elif any(plan.edits for plan in plan_file(changed(file_of(project, module, options), is_tf1=True))):
        yield Plan(IMPORTS.name, {module.path: [insert(before(module, first_code(module)), f"{TF2_MARK}\n")]})
