"""Mark a migrated file as TF2 where a later run would otherwise take it for TF1 and change it again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace as changed

from tf1migrate.analysis.dialect import TF1_MARK, TF2_MARK, has_tf1_names, is_tf1, reads_as_tf1
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.calls.stage import file_of, plan_file
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.imports.placing import first_code
from tf1migrate.codemods.project.imports.stage import IMPORTS
from tf1migrate.codemods.statements import before
from tf1migrate.core.edits import Plan
from tf1migrate.core.options import Options
from tf1migrate.core.splices import Span, Splice, insert


def mark_dialects(project: Project, options: Options) -> Iterator[Plan]:
    edited = [m for m in project.modules.values() if m is not project.original.modules[m.path] and m.parses]
    if doubtful := [m for m in edited if reads_as_tf1(project, m) and not has_tf1_names(project, m)]:
        yield from plans_of_each(project, doubtful, _plan, options)


def _plan(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    plans = plan_file(changed(file_of(project, module, options), is_tf1=True))
    edits = [edit for plan in plans for edit in plan.edits.get(module.path, ()) if isinstance(edit, Splice)]
    if is_tf1(project, module) and any(_is_untouched(project, module, edit.span) for edit in edits):
        return  # a rule was left out or declined, and a later run must still find its work
    if old := re.search(TF1_MARK, module.text):
        yield Plan(IMPORTS.name, {module.path: [insert(old.end(), ", now tf2")]})
    elif edits:
        yield Plan(IMPORTS.name, {module.path: [insert(before(module, first_code(module)), f"{TF2_MARK}\n")]})


def _is_untouched(project: Project, module: Module, span: Span) -> bool:
    lines = module.lines[module.line_of(span.start) - 1 : module.line_of(span.end)]
    return "\n".join(["", *lines, ""]) in "\n" + project.original.modules[module.path].text
