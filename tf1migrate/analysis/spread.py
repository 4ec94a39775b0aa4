"""Work on one module at a time, which the engine may spread over processes.

Each process keeps the syntax trees of its own share of the modules. It can parse any other, but that
costs time and memory, so what many modules need to know about one should be a `summary`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from tf1migrate.analysis.memory import sweep_recent
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project, import_words, imported_paths, taken_names
from tf1migrate.core.edits import Plan
from tf1migrate.core.guard import failed, guarded
from tf1migrate.core.options import Options

P = ParamSpec("P")
T = TypeVar("T")


def survey(project: Project, modules: Iterable[Module], *summaries: Callable[[Project, Module], Any]) -> None:
    """Work out summaries now, each in the process that has its module's tree. This changes no result."""
    names = [work_out.__qualname__ for work_out in summaries]
    unknown = (m for m in modules if any((name, m.path) not in project.summaries for name in names))
    for found in for_each(project, _summarise, [(module, (summaries,)) for module in unknown]):
        project.summaries.update(() if isinstance(found, Exception) else found)


def survey_imports(project: Project, modules: Iterable[Module]) -> None:
    survey(project, modules, imported_paths, import_words, taken_names)


def plans_of_each(
    project: Project,
    modules: Iterable[Module],
    work: Callable[Concatenate[Project, Module, P], Iterable[Plan]],
    *args: P.args,
    **_: P.kwargs,
) -> list[Plan]:
    """The plans of a top-level function for each module, in order, each call guarded.

    The calls must not depend on one another, and `args` must be plain data.
    """
    units = [(module, (work, *args)) for module in modules]
    plans = []
    for (module, _args), found in zip(units, for_each(project, _plans, units), strict=True):
        plans += [failed(module.path, found)] if isinstance(found, Exception) else found
    return plans


def where_trees_are(
    stage: Callable[[Project, Options], Iterable[Plan]],
) -> Callable[[Project, Options], list[Plan]]:
    """Have a stage that cannot be spread run in one worker, which has parsed much of what it will read."""

    @wraps(stage)
    def run(project: Project, options: Options) -> list[Plan]:
        if project.runner:
            [plans] = for_each(
                project, _whole_stage, [(next(iter(project.modules.values())), (stage, options))]
            )
            if not isinstance(plans, Exception):
                return plans
        return list(stage(project, options))

    return run


def for_each(
    project: Project, work: Callable[..., T], units: list[tuple[Module, tuple[Any, ...]]]
) -> list[T | Exception]:
    """`work(project, module, *args)` for each unit; an exception in its place if that killed a process."""
    if project.runner is None:
        return [work(project, module, *args) for module, args in units]
    return project.runner(project, work, units)


def _plans(project: Project, module: Module, work: Callable[..., Iterable[Plan]], *args: Any) -> list[Plan]:
    sweep_recent()
    return guarded(module.path, work, project, module, *args)


def _whole_stage(
    project: Project, _: Module, stage: Callable[[Project, Options], Iterable[Plan]], options: Options
) -> list[Plan]:
    return list(stage(project, options))


def _summarise(
    project: Project, module: Module, summaries: Iterable[Callable[[Project, Module], Any]]
) -> dict[Any, Any]:
    found = {}
    for work_out in summaries:
        with suppress(Exception):  # it is raised again, under a guard, when a rule asks
            found[work_out.__qualname__, module.path] = work_out(project, module)
    return found
