"""The stage that keeps what Python 2 code meant, once all of it parses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import filterfalse
from pathlib import Path

from tf1migrate.analysis.origins import given
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.file_rules import PYTHON2
from tf1migrate.codemods.project.python2 import callbacks, division, generators, lists, names, strings, text
from tf1migrate.codemods.project.python2.code import Code
from tf1migrate.codemods.project.python2.evidence import python2_files, shebang
from tf1migrate.codemods.project.python2.numbers import Numbers
from tf1migrate.core.edits import Append, Edit, Plan, drops
from tf1migrate.core.findings import Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.imports import stand_in
from tf1migrate.core.options import Options
from tf1migrate.core.splices import Splice

Mend = Callable[[Code], Iterator[Plan]]


def keep_meaning(converted: Collection[Path], project: Project, options: Options) -> Iterator[Plan]:
    codes = python2_files(project, converted)
    flooring = {code.module for code in codes if code.is_sure and not code.has_future("division")}
    for code in (code for code in codes if code.module.path in project.writable):
        yield from guarded(code.module.path, _plans, code, Numbers(code.origins, flooring))


def _plans(code: Code, numbers: Numbers) -> list[Plan]:
    """Of two replacements of one node, the first is the outer."""
    plans = [plan for mend in (_IF_SURE if code.is_sure else ()) for plan in mend(code)]
    plans += [plan for mend in _ALWAYS for plan in mend(code)]
    plans += division.divisions(code, numbers)
    edits = [edit for plan in plans for edit in plan.edits.get(code.module.path, ())]
    plans += [_without_covered(plan, edits) for plan in names.modules(code)]
    if shebang(code.module) == "2":
        message = "this line starts Python 2; make it python3"
        plans.append(
            Plan(PYTHON2.name, findings=[PYTHON2.finding(Level.REVIEW, Location(code.module.path), message)])
        )
    return plans


def _without_covered(plan: Plan, others: Sequence[Edit | Splice]) -> Plan:
    """`cPickle.load` needs no new module if another edit replaces all of it."""

    def is_covered(edit: Edit | Splice) -> bool:
        return isinstance(edit, Edit) and any(isinstance(o, Edit) and drops(o, edit) for o in others)

    plan.edits = {path: list(filterfalse(is_covered, edits)) for path, edits in plan.edits.items()}
    return plan


def _old_resampling(code: Code) -> Iterator[Plan]:
    """Python 2's last Pillow took the nearest pixel by default, and later ones interpolate."""
    for call, method in code.method_calls("resize"):
        makers = [package for package in ("PIL", "numpy") if code.origins.comes_from(method.value, package)]
        if makers == ["PIL"] and not given(call, 1, "resample"):
            edit = Append(call, f"resample={stand_in('PIL.Image')}.NEAREST")
            yield code.change(call, "the default filter of resize has changed", edit)


_ALWAYS: list[Mend] = [lists.lists, lists.dict_methods, names.builtins, callbacks.strings]
_IF_SURE: list[Mend] = [
    generators.endings,
    strings.record_strings,
    strings.fetched_strings,
    strings.byte_lists,
    text.files,
    text.codecs,
    division.roundings,
    names.protocols,
    names.relative_imports,
    _old_resampling,
]
