"""Mark a migrated file as TF2 where a later run would otherwise take it for TF1 and change it again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace as changed

from tf1migrate.analysis.dialect import TF1_MARK, TF2_MARK, has_tf1_names, own_dialect, reads_as_tf1
from tf1migrate.analysis.mentions import tensorflow_modules
from tf1migrate.analysis.modes import survey_graph_mode
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.spread import plans_of_each, survey
from tf1migrate.codemods.calls.stage import file_of, plan_file
from tf1migrate.codemods.imports.placing import first_code
from tf1migrate.codemods.imports.stage import IMPORTS
from tf1migrate.codemods.statements import before
from tf1migrate.core.edits import Plan, Span, insert, replace
from tf1migrate.core.options import Options


def mark_dialects(project: Project, options: Options) -> Iterator[Plan]:
    if options.select or options.ignore:
        return  # the rules that were left out still have TF1 code to find
    edited = [m for m in project.modules.values() if m is not project.original.modules[m.path] and m.parses]
    survey(project, [*edited, *tensorflow_modules(project)] if edited else (), own_dialect, has_tf1_names)
    if doubtful := [m for m in edited if reads_as_tf1(project, m) and not has_tf1_names(project, m)]:
        survey_graph_mode(project)
        yield from plans_of_each(project, doubtful, _plan, options)


def _plan(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    if old := re.search(TF1_MARK, module.text):
        yield Plan(IMPORTS.name, {module.path: [replace(Span(*old.span()), TF2_MARK)]})
    elif any(plan.edits for plan in plan_file(changed(file_of(project, module, options), is_tf1=True))):
        yield Plan(IMPORTS.name, {module.path: [insert(before(module, first_code(module)), f"{TF2_MARK}\n")]})
