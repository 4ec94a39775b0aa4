"""Record what an original program does, and check the migrated one against that."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass, field, replace

from tf1migrate.report.words import count
from tf1migrate.verify.outcome import Check, Difference, NotComparable, Outcome, Tolerance
from tf1migrate.verify.printed import compare_printed, kept_lines
from tf1migrate.verify.side import Run, Side
from tf1migrate.verify.written import compare_written, read_written

_QUANTILE = 0.43
_RESEEDED_RUNS = 4


@dataclass(frozen=True)
class Behaviour:
    status: int
    printed: str
    records: dict[str, list[bytes]]
    error: str | None = None


@dataclass
class ProgramRecording:
    command: list[str]
    skip_lines: str | None = None
    behaviour: Behaviour | None = None
    quantile: float | None = None  # set if random numbers had to be pinned
    notes: list[str] = field(default_factory=list)
    reason: str | None = None  # why there is no behaviour

    @property
    def name(self) -> str:
        return shlex.join(self.command)

    @property
    def skip(self) -> re.Pattern[str] | None:
        return re.compile(self.skip_lines) if self.skip_lines else None


def record(side: Side, command: list[str], skip_lines: str | None, tolerance: Tolerance) -> ProgramRecording:
    recording = ProgramRecording(command, skip_lines)
    try:
        _settle(recording, side, tolerance)
    except NotComparable as problem:
        recording.reason = str(problem)
    return recording


def check(recording: ProgramRecording, side: Side, tolerance: Tolerance) -> Check:
    result = Check(recording.name, Outcome.NOT_COMPARED, reason=recording.reason, notes=list(recording.notes))
    original = recording.behaviour
    if original is None:
        return result
    try:
        migrated, _ = _observe(recording, side)
    except NotComparable as problem:
        return replace(result, reason=str(problem))
    if difference := _compare(recording, original, migrated, tolerance):
        return replace(result, outcome=Outcome.DIFFERENT, difference=difference)
    lines = len(kept_lines(original.printed, recording.skip))
    records = sum(map(len, original.records.values()))
    if not lines and not records:
        reason = f"both exit with {original.status}, but print nothing on stdout and write no records"
        return replace(result, reason=reason)
    compared = f"exit status {original.status}, {count(lines, 'printed line')}"
    compared += f", {count(records, 'record')} in {count(len(original.records), 'file')}" if records else ""
    return replace(result, outcome=Outcome.AGREED, compared=compared)


def _settle(recording: ProgramRecording, side: Side, tolerance: Tolerance) -> None:
    """Find a way to run the original in which it agrees with itself: as it is, or else pinned."""

    def observe(seed_shift: int = 0) -> tuple[Behaviour, Run]:
        behaviour, run = _observe(recording, side, seed_shift)
        if run.error:
            raise side.failure(run)
        return behaviour, run

    first, run = observe()
    is_random = run.result.get("draws") or run.result.get("shuffles")
    reruns = (observe(shift + 1)[0] for shift in range(_RESEEDED_RUNS if is_random else 1))
    unsteady = next(filter(None, (_compare(recording, first, rerun, tolerance) for rerun in reruns)), None)
    if unsteady and is_random:
        recording.quantile = _QUANTILE
        recording.notes.append(
            "its output depends on random numbers: compared with shuffling held still and the same draws on"
            " both sides"
        )
        first = observe()[0]
        unsteady = _compare(recording, first, observe()[0], tolerance)
    if unsteady and unsteady.line:
        raise NotComparable(
            f"the original differs from itself at printed line {unsteady.line} ({unsteady.original});"
            " leave such lines out with --skip-lines"
        )
    if unsteady:
        raise NotComparable(f"the original differs from itself in {unsteady.file or 'its exit status'}")
    recording.behaviour = first


def _observe(recording: ProgramRecording, side: Side, seed_shift: int = 0) -> tuple[Behaviour, Run]:
    job = {"task": "program", "command": recording.command, "quantile": recording.quantile}
    run = side.run({**job, "seed_shift": seed_shift}, {})
    records = read_written(side.copy.root, side.copy.written(), run.result.get("record_files", []))
    return Behaviour(run.status, run.printed, records, run.error), run


def _compare(
    recording: ProgramRecording, original: Behaviour, migrated: Behaviour, tolerance: Tolerance
) -> Difference | None:
    if migrated.error:
        return Difference("error", f"exit status {original.status}", migrated.error)
    if original.status != migrated.status:
        return Difference("status", f"exit status {original.status}", f"exit status {migrated.status}")
    printed = compare_printed(original.printed, migrated.printed, tolerance, recording.skip)
    return printed or compare_written(original.records, migrated.records, tolerance)
