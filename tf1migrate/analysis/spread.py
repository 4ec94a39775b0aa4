"""Work on one module at a time, which may be spread over processes.

Every process runs the same stages on the same text, but keeps the syntax trees of only its share of the
modules. So a stage must reach each call of this file in all processes or in none: never put one inside a
`fact`, or under a test of what happens to be known. A process can parse any other module too, but that costs
time and memory, so what many modules need to know about one should be a `summary`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from tf1migrate.analysis.memory import sweep_recent
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.outline import separable_bodies
from tf1migrate.analysis.project import Project, Summary
from tf1migrate.core.edits import Plan
from tf1migrate.core.guard import failed, guarded

P = ParamSpec("P")
T = TypeVar("T")

_WORTH_AN_OUTLINE = 8000  # characters


def for_each(
    project: Project, modules: list[Module], work: Callable[[Module], T], helps_out: bool = False
) -> list[T]:
    """The result for each module, which must be plain data. Uneven work should be done with `helps_out`."""
    queue = _longest_first(modules) if helps_out else modules
    results = _gathered(project, "results", project.share.work_on(queue, work, queue * helps_out))
    return [results[module] for module in modules]


def first_look(project: Project, modules: list[Module], work: Callable[[Module], T]) -> list[T]:
    """As `for_each`, for the first parse. Files without TensorFlow go to whichever process is free."""
    spare = _longest_first(module for module in modules if not module.names_tensorflow)
    own = project.share.work_on([m for m in modules if m.names_tensorflow] + spare, work, spare)
    project.share.take_over(module.path for module in own if not module.names_tensorflow)
    results = _gathered(project, "results", own)
    return [results[module] for module in modules]


def share_outlines(project: Project, modules: Iterable[Module]) -> None:
    """Spare each process most of the parsing of the others' libraries."""
    if project.share.has_company:
        libraries = [
            m for m in modules if len(m.text) > _WORTH_AN_OUTLINE and m.parses and project.importers(m)
        ]
        found = for_each(project, libraries, lambda module: list(separable_bodies(module.index, module.line)))
        for module, bodies in zip(libraries, found, strict=True):
            module.bodies = () if project.share.owns(module.path) else bodies


def select(project: Project, test: Callable[[Module], object]) -> list[Module]:
    """The modules that pass a test of their text, and that parse: the cheap first step of a stage."""
    own = project.share.work_on(project.modules.values(), lambda module: bool(test(module)) and module.parses)
    passed = _gathered(project, "selection", {module: True for module in own if own[module]})
    return [module for module in project.modules.values() if module in passed]


def search_ahead(project: Project, patterns: Sequence[str]) -> None:
    """Settle `project.says` for patterns that every process would otherwise look for in all the text."""
    if project.share.has_company:
        own = [module for module in project.modules.values() if project.share.owns(module.path)]
        found = [p for p in patterns if any(module.matches(re.compile(p)) for module in own)]
        said = set().union(*project.share.exchange("patterns", found))
        for pattern in patterns:
            project.fact(pattern, partial(said.__contains__, pattern))


def survey(project: Project, modules: Iterable[Module], *summaries: Summary[Any]) -> None:
    """Work out summaries now, each in the process that has its module's tree. This changes no result."""

    def summarise(module: Module) -> dict[int, Any]:
        found = {}
        for number, work_out in enumerate(summaries):
            if module not in project.surveyed[work_out]:
                with suppress(Exception):  # it is raised again, under a guard, when a rule asks
                    found[number] = work_out(project, module)
        return found

    done = set.intersection(*(project.surveyed[work_out] for work_out in summaries))
    if not (pending := [module for module in modules if module not in done]):
        return
    own = project.share.work_on(pending, summarise)
    for module, found in _gathered(project, summaries[0].__name__, own).items():
        for number, value in found.items():
            project.summaries[summaries[number]].setdefault(module, value)
            project.surveyed[summaries[number]].add(module)


def plans_of_each(
    project: Project,
    modules: Iterable[Module],
    work: Callable[Concatenate[Project, Module, P], Iterable[Plan]],
    *args: P.args,
    **keywords: P.kwargs,
) -> list[Plan]:
    """The plans of a function for each module, in order. Each must keep to its module.

    A process gets only those of its own modules, so it goes on to edit them without waiting for the others.
    """

    def plans(module: Module) -> list[Plan]:
        found = plans_of(project, module, work, *args, **keywords)
        if _keep_to(module.path, found):
            return found
        return [failed(module.path, ValueError("a plan that reaches further needs `wide_plans_of_each`"))]

    return list(chain.from_iterable(project.share.work_on(modules, plans).values()))


def wide_plans_of_each(
    project: Project,
    modules: list[Module],
    work: Callable[Concatenate[Project, Module, P], Iterable[Plan]],
    *args: P.args,
    **keywords: P.kwargs,
) -> list[Plan]:
    """The same for plans that may reach into any file, or make the stage run again. All processes get all."""
    found = for_each(project, modules, lambda module: plans_of(project, module, work, *args, **keywords))
    return list(chain.from_iterable(found))


def plans_of(
    project: Project,
    module: Module,
    work: Callable[Concatenate[Project, Module, P], Iterable[Plan]],
    *args: P.args,
    **keywords: P.kwargs,
) -> list[Plan]:
    sweep_recent()
    return guarded(module.path, work, project, module, *args, **keywords)


def _longest_first(modules: Iterable[Module]) -> list[Module]:
    """So that small ones are left for the end, and all processes finish at about the same time."""
    return sorted(modules, key=lambda module: -len(module.text))


def _gathered(project: Project, topic: str, own: dict[Module, T]) -> dict[Module, T]:
    if not project.share.has_company:
        return own
    modules, numbers = project.numbered  # a path takes many times as long to send and to look up
    messages = project.share.exchange(topic, {numbers[module]: result for module, result in own.items()})
    return {modules[number]: result for message in messages for number, result in message.items()}


def _keep_to(path: Path, plans: list[Plan]) -> bool:
    places = [finding.location.path for plan in plans for finding in (*plan.findings, *plan.if_skipped)]
    places += [edited for plan in plans for edited in plan.edits]
    return not any(plan.prepares for plan in plans) and places.count(path) == len(places)
