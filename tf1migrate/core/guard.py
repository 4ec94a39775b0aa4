"""Keep a bug in one rule from costing more than the plan that it was making."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import ParamSpec

from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.rules import Rule

P = ParamSpec("P")

INTERNAL_ERROR = Rule(
    "internal-error",
    "A rule failed, or its output failed a check, so its change was not made.",
    "New code must compile, define every name that it uses and keep every comment. A change that "
    "does not is dropped in all of its files, and the rest of the run goes on.",
    recipe="Migrate this place by hand. TF1MIGRATE_DEBUG=1 shows the traceback for a bug report.",
)


def guarded(
    place: Path | Location, work: Callable[P, Iterable[Plan]], *args: P.args, **kwargs: P.kwargs
) -> list[Plan]:
    """The plans of one unit of work or, if it raises, a plan that only reports so at `place`.

    A stage writes `yield from guarded(module.path, plan_module, project, module)`.
    """
    try:
        return list(work(*args, **kwargs))
    except Exception as error:
        return [failed(place, error)]


def is_debugging() -> bool:
    return os.environ.get("TF1MIGRATE_DEBUG") == "1"


def failed(place: Path | Location, error: Exception) -> Plan:
    return Plan(INTERNAL_ERROR.name, findings=[failure(place, error)])


def failure(place: Path | Location, error: Exception, what: str = "a rule") -> Finding:
    """The finding for a bug. With TF1MIGRATE_DEBUG=1 the error is raised instead."""
    if is_debugging():
        raise error
    reason = " ".join(f"{type(error).__name__}: {error}".split())[:200]
    return INTERNAL_ERROR.finding(
        Level.BLOCKED,
        Location(place) if isinstance(place, Path) else place,
        f"{what} failed ({reason}), so its change was not made; migrate this by hand",
    )
