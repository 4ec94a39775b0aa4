"""Plan one module at a time, so that a bug in a rule costs only that module's plans."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Concatenate, ParamSpec

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.edits import Plan
from tf1migrate.core.guard import guarded

P = ParamSpec("P")


def plans_of_each(
    project: Project,
    modules: Iterable[Module],
    work: Callable[Concatenate[Project, Module, P], Iterable[Plan]],
    *args: P.args,
    **keywords: P.kwargs,
) -> list[Plan]:
    return [plan for m in modules for plan in guarded(m.path, work, project, m, *args, **keywords)]
