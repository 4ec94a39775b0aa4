"""Record what an original program does, and check the migrated one against that."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from tf1migrate.report.words import count
from tf1migrate.verify import training
from tf1migrate.verify.arrays import shorten
from tf1migrate.verify.behaviour import Behaviour, observe
from tf1migrate.verify.commands import Command
from tf1migrate.verify.outcome import Check, Difference, NotComparable, Outcome, Tolerance
from tf1migrate.verify.printed import Leeway, compare_printed, kept_lines
from tf1migrate.verify.request import Request
from tf1migrate.verify.result_differences import by_steady_name, compare_results
from tf1migrate.verify.side import Execution, Side
from tf1migrate.verify.times import without_durations
from tf1migrate.verify.written import compare_written

_QUANTILE = 0.43
_RESEEDED_RUNS = 4  # A coin can fall the same way twice.
_FILES_NAMED = 4


@dataclass
class ProgramRecording:
    command: Command
    skip_lines: str | None = None
    skip_files: list[str] = field(default_factory=list)
    behaviour: Behaviour | None = None
    quantile: float | None = None  # set if random numbers had to be pinned
    is_training: bool = False
    has_logs: bool = True  # and result files; golden files of format 1 have neither
    timed_files: list[str] = field(default_factory=list)  # in which the original's durations varied
    notes: list[str] = field(default_factory=list)
    reason: str | None = None  # why there is no behaviour

    @property
    def name(self) -> str:
        return self.command.name

    def leeway(self, tolerance: Tolerance, *runs: Behaviour) -> Leeway:
        skip = re.compile(self.skip_lines) if self.skip_lines else None
        return Leeway(tolerance, skip, tuple(run.started for run in runs))


def record(side: Side, command: Command, request: Request) -> ProgramRecording:
    recording = ProgramRecording(command, request.skip_lines, list(request.skip_files))
    try:
        recording.behaviour = _settle(recording, side, request.tolerance)
    except NotComparable as problem:
        recording.reason = str(problem)
    return recording


def check(recording: ProgramRecording, side: Side, tolerance: Tolerance) -> Check:
    result = Check(recording.name, Outcome.NOT_COMPARED, reason=recording.reason, notes=list(recording.notes))
    original = recording.behaviour
    if original is None:
        return result
    try:
        migrated, _ = _observe(recording, side, watch_losses=recording.is_training)
        if difference := _compare(recording, original, migrated, tolerance):
            return replace(result, outcome=Outcome.DIFFERENT, difference=difference)
    except NotComparable as problem:
        return replace(result, reason=str(problem))
    if original.status:
        result.notes.append(f"both exit with {original.status}: check that the original did its work")
    if recording.is_training:
        compared = training.extent(original, migrated)
        return replace(
            result, outcome=Outcome.AGREED, compared=compared, notes=[*result.notes, training.CAVEAT]
        )
    leeway = recording.leeway(tolerance, original)
    result.notes += _omissions(original, leeway)
    if extent := list(_extent(original, leeway)):
        compared = ", ".join([f"exit status {original.status}", *extent])
        return replace(result, outcome=Outcome.AGREED, compared=compared)
    return replace(result, reason=f"both exit with {original.status}, but print nothing and write no results")


def _settle(recording: ProgramRecording, side: Side, tolerance: Tolerance) -> Behaviour:
    """Find a way to run the original in which it agrees with itself: as it is, as training, or pinned."""

    def run_original(seed_shift: int = 0, watch_losses: bool = False) -> tuple[Behaviour, Execution]:
        behaviour, run = _observe(recording, side, seed_shift, watch_losses)
        if run.error:
            raise side.failure(run)
        return behaviour, run

    def unsteadiness(one: Behaviour, other: Behaviour) -> Difference | None:
        _note_timed_files(recording, one, other, tolerance)
        return _compare(recording, one, other, tolerance)

    first, run = run_original()
    is_random = run.result.get("draws") or run.result.get("shuffles")
    may_train = is_random and run.result.get("differentiates")
    if may_train and training.checkpoints(first):
        watched = run_original(1, watch_losses=True)[0]
        if watched.losses and (_is_outsize(first) or unsteadiness(first, watched)):
            return _as_training(recording, watched)
    # Building a model draws its initial values, even if a checkpoint then replaces them.
    shifts = range(1, 1 + (_RESEEDED_RUNS if is_random and not run.result.get("restores") else 1))
    unsteady = next(filter(None, (unsteadiness(first, run_original(shift)[0]) for shift in shifts)), None)
    if unsteady and is_random:
        recording.quantile = _QUANTILE
        first = run_original()[0]
        unsteady = unsteadiness(first, run_original()[0])
        if not unsteady:
            recording.notes.append(
                "its output depends on random numbers: compared with shuffling held still and the same draws"
                " on both sides"
            )
    if unsteady and may_train:
        recording.quantile = None
        if (watched := run_original(watch_losses=True)[0]).losses:
            return _as_training(recording, watched)
    if unsteady:
        raise NotComparable(f"the original differs from itself {_where(unsteady)}")
    return first


def _is_outsize(behaviour: Behaviour) -> bool:
    return any(array["data"] is None for file in behaviour.files.values() for array in file.arrays.values())


def _as_training(recording: ProgramRecording, watched: Behaviour) -> Behaviour:
    if flaw := training.flaw(watched):
        raise NotComparable(f"the original {flaw}")
    recording.is_training = True
    return training.outline(watched)


def _note_timed_files(
    recording: ProgramRecording, one: Behaviour, other: Behaviour, tolerance: Tolerance
) -> None:
    old, new = (by_steady_name(run.files, recording.leeway(tolerance, one, other)) for run in (one, other))
    varying = {name for name in old.keys() & new.keys() if old[name].text != new[name].text}
    timed = {name for name in varying if without_durations(old[name].text) != old[name].text}
    recording.timed_files = sorted({*recording.timed_files, *timed})


def _where(unsteady: Difference) -> str:
    if unsteady.file:
        flags = "lines with --skip-lines, or the file" if unsteady.kind == "text" else "a file"
        return f"in {unsteady.file}; leave out such {flags} with --skip-files"
    if unsteady.line:
        stream = "logged" if unsteady.kind == "log" else "printed"
        return (
            f"at {stream} line {unsteady.line} ({unsteady.original}); leave such lines out with --skip-lines"
        )
    return "in its exit status"


def _observe(
    recording: ProgramRecording, side: Side, seed_shift: int = 0, watch_losses: bool = False
) -> tuple[Behaviour, Execution]:
    settings = {
        "quantile": recording.quantile,
        "seed_shift": seed_shift,
        "logs": recording.has_logs,
        "losses": watch_losses,
    }
    return observe(side, recording.command, recording.skip_files, settings)


def _compare(
    recording: ProgramRecording, original: Behaviour, migrated: Behaviour, tolerance: Tolerance
) -> Difference | None:
    if migrated.error:
        return Difference("error", f"exit status {original.status}", migrated.error)
    if original.status != migrated.status:
        last_words = (migrated.logged.strip() or migrated.printed.strip()).rpartition("\n")[2]
        had, has = (f"exit status {run.status}" for run in (original, migrated))
        return Difference("status", had, has, hint=shorten(last_words) or None)
    if recording.is_training:
        return training.compare_training(original, migrated)
    leeway = recording.leeway(tolerance, original, migrated)
    if printed := compare_printed(original.printed, migrated.printed, leeway):
        return printed
    if logged := compare_printed(original.logged, migrated.logged, leeway):
        return replace(logged, kind="log")
    records = compare_written(original.records, migrated.records, tolerance)
    return records or compare_results(original.files, migrated.files, leeway, recording.timed_files)


def _extent(original: Behaviour, leeway: Leeway) -> Iterator[str]:
    for noun, text in (("printed line", original.printed), ("logged line", original.logged)):
        if lines := kept_lines(text, leeway.skip):
            yield count(len(lines), noun)
    if records := sum(map(len, original.records.values())):
        yield f"{count(records, 'record')} in {count(len(original.records), 'file')}"
    files = [name for name, content in original.files.items() if content.text or content.arrays]
    yield from (name.removesuffix(".index") for name in files[:_FILES_NAMED])
    if files[_FILES_NAMED:]:
        yield count(len(files) - _FILES_NAMED, "more file")


def _omissions(original: Behaviour, leeway: Leeway) -> Iterator[str]:
    lines = (
        line for text in (original.printed, original.logged) for _, line in kept_lines(text, leeway.skip)
    )
    if timed := next((leeway.timeless(line) for line in lines if leeway.timeless(line) != line), None):
        yield f"times are left out, as in: {shorten(timed.strip())}"
    if graphs := [name for name, content in original.files.items() if content.kind == "graph"]:
        yield f"both write {', '.join(graphs)}, but graphs are not compared"
