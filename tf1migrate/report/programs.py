"""How every report words a program's verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tf1migrate.core.findings import Level
from tf1migrate.core.programs import Cause, Program
from tf1migrate.core.result import Result
from tf1migrate.report.words import count, message, place

BLOCKED, UNLESS, COMPAT, REVIEW, NATIVE = STATUSES = (
    "will not run",
    "runs, unless",
    "runs on compat",
    "needs review",
    "native",
)
_OF_LEVEL = {Level.BLOCKED: BLOCKED, Level.COMPAT: COMPAT, Level.REVIEW: REVIEW}
_COUNTED = {
    BLOCKED: ("will not run", "will not run"),
    UNLESS: ("runs unless a condition holds", "run unless a condition holds"),
    COMPAT: ("runs on compat", "run on compat"),
    REVIEW: ("needs review", "need review"),
    NATIVE: ("is native", "are native"),
}


def status_of(verdict: Level, has_conditions: bool) -> str:
    return UNLESS if has_conditions and verdict is Level.REVIEW else _OF_LEVEL.get(verdict, NATIVE)


def status(program: Program) -> str:
    return status_of(program.verdict, bool(program.conditions))


def worst_first(programs: Iterable[Program]) -> list[Program]:
    return sorted(
        programs, key=lambda program: (STATUSES.index(status(program)), program.is_test, program.path)
    )


def census(statuses: Iterable[str]) -> str:
    """Such as "1 will not run, 2 are native"."""
    numbers = Counter(statuses)
    return ", ".join(count(numbers[name], *_COUNTED[name]) for name in STATUSES if numbers[name])


def spares_all(result: Result) -> bool:
    """Whether there is blocked code, and every program does without it."""
    reached = (cause.finding for program in result.programs for cause in program.causes)
    is_reached = any(finding.level is Level.BLOCKED for finding in reached)
    return bool(result.programs) and not is_reached and any(f.level is Level.BLOCKED for f in result.findings)


def checkpoints(program: Program) -> str:
    words = {None: "", True: "TF1 checkpoints load", False: "TF1 checkpoints do not load until it runs"}
    return words[program.checkpoints_load]


def needs(program: Program) -> str:
    install = f"install {', '.join(program.install)}" if program.install else ""
    return "; ".join(filter(None, [install, checkpoints(program)]))


def is_of_whole_program(cause: Cause) -> bool:
    """Its message names the line that matters, and its own place is only where the program starts."""
    return cause.finding.message.startswith("this program ") and cause.finding.cause is not None


def reason(cause: Cause, base: Path) -> str:
    """A cause in one line, without the advice that its finding gives."""
    finding = cause.finding
    if is_of_whole_program(cause):
        said = message(finding, base, stands_alone=True).removeprefix("this program ")
        return f"{said} [{finding.topic}]" if finding.topic else said
    where = place(finding.location, base).rpartition(":")[0]
    more = f" and {cause.places - 1:,} more" if cause.places > 1 else ""
    condition = f"unless {cause.unless}: " if cause.unless else ""
    return f"{condition}{where}{more}: {message(finding, base).partition('; ')[0]}"
