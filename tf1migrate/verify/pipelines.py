"""Record what an original input function yields, and check the migrated one against that."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from tf1migrate.report.words import count
from tf1migrate.verify.arrays import shorten
from tf1migrate.verify.data import VOCABULARY, Data
from tf1migrate.verify.discovery import Target
from tf1migrate.verify.outcome import Check, NotComparable, Outcome, Tolerance
from tf1migrate.verify.side import Execution, Side
from tf1migrate.verify.streams import Pass, compare_passes

# Low, middle and high, so that each branch of a random choice is taken.
QUANTILES = (0.43, 0.07, 0.93)
_GRAPH_MODE = r"disable_(v2_behavior|eager_execution)|Graph\(\)\.as_default"


@dataclass
class PipelineRecording:
    file: str
    function: str
    arguments: dict[str, str] = field(default_factory=dict)  # the text of literals
    files: dict[str, bytes] = field(default_factory=dict)  # the generated data
    passes: list[Pass] = field(default_factory=list)
    racing: bool = False  # several readers fed one queue, so the original had no order of its own
    notes: list[str] = field(default_factory=list)
    reason: str | None = None  # why there are no passes

    @property
    def name(self) -> str:
        arguments = ", ".join(f"{name}={shorten(text)}" for name, text in self.arguments.items())
        return f"{self.file}:{self.function}({arguments})"


def record(
    side: Side, target: Target, given: dict[str, str], data: Data, batches: int
) -> Iterator[PipelineRecording]:
    """One recording, or several if the function has switches such as `is_training` that were not given."""
    case, cases = 0, 1
    while case < cases:
        recording = PipelineRecording(target.file, target.function)
        job = {"task": "fit", "arguments": given, "hints": target.hints, "case": case}
        try:
            fitted = _run(
                side, recording, data, {**job, "generate": not data.links, "quantile": QUANTILES[0]}
            )
            cases = max(cases, fitted.result.get("cases", 1))
            _adopt(recording, fitted, side, data)
            _take_passes(recording, side, data, batches)
        except NotComparable as problem:
            recording = replace(recording, reason=str(problem), passes=[], files={})
        yield recording
        case += 1


def check(recording: PipelineRecording, side: Side, data: Data, tolerance: Tolerance) -> Check:
    result = Check(recording.name, Outcome.NOT_COMPARED, reason=recording.reason, notes=list(recording.notes))
    try:
        for original in recording.passes:
            migrated = _migrated_pass(recording, original, side, data, result.notes)
            result.difference = compare_passes(original, migrated, tolerance)
            if result.difference is None:
                continue
            if recording.racing and result.difference.kind in ("value", "shape"):
                raise NotComparable(
                    "several readers race to fill the original's queue, and the migrated code does not yield"
                    " the order of a single reader"
                )
            return replace(result, outcome=Outcome.DIFFERENT)
    except NotComparable as problem:
        return replace(result, reason=str(problem))
    if recording.passes:
        result.outcome, result.compared = Outcome.AGREED, recording.passes[0].extent
    return result


def _run(side: Side, recording: PipelineRecording, data: Data, job: dict[str, Any]) -> Execution:
    call = {"file": recording.file, "function": recording.function, "arguments": recording.arguments}
    run = side.run({**call, "places": data.places, **job}, {**recording.files, **data.links})
    if not run.result and not run.error:
        return replace(run, error=f"it ends the process, with status {run.status}")
    return run


def _adopt(recording: PipelineRecording, fitted: Execution, side: Side, data: Data) -> None:
    """Keep the arguments and the data that the first run settled on."""
    recording.arguments = fitted.result.get("arguments", {})
    if fitted.result.get("generating"):
        raise NotComparable(f"no generated data suits the original; give some with --data. {fitted.error}")
    if fitted.error:
        raise side.failure(fitted)
    marks = " ".join(recording.arguments.values())
    if data.links and not re.search(r"\{(files?|folder|pattern)\}", marks):
        raise NotComparable("no argument is known to take the --data files; name it with --arg NAME={files}")
    if data.links:
        given = (
            1
            if "{file}" in marks and not re.search(r"\{(files|folder|pattern)\}", marks)
            else len(data.links)
        )
        recording.notes.append(f"data: {count(given, 'file')} of the {len(data.links)} from --data")
        return
    for name in (*fitted.result["files"], VOCABULARY):
        recording.files[name] = (side.copy.root / name).read_bytes()
    if fitted.result["data"]:
        recording.notes.append(f"data: {fitted.result['data']}")


def _take_passes(recording: PipelineRecording, side: Side, data: Data, batches: int) -> None:
    def take(quantile: float) -> tuple[Pass, Execution]:
        job = {"task": "drain", "quantile": quantile, "batches": batches, "budget": True}
        run = _run(side, recording, data, job)
        if run.error:
            raise side.failure(run)
        return _pass_of(run, quantile), run

    first, run = take(QUANTILES[0])
    if not first.batches:
        raise NotComparable("the original yields no batch from this data")
    if found := compare_passes(first, take(QUANTILES[0])[0], Tolerance()):
        raise NotComparable(
            f"the original differs from itself at batch {found.batch}, even with its random numbers pinned"
        )
    recording.passes = [first, *(take(quantile)[0] for quantile in QUANTILES[1:] if run.result["draws"])]
    recording.racing = run.result["racing"]
    if shuffled := sorted(kind for kind, size in first.shuffles.items() if size != 1):
        recording.notes.append(
            f"shuffles {' and '.join(shuffled)}: the batches are compared with shuffling held still on both"
            " sides, and then what each side shuffles"
        )
    if run.result["draws"]:
        recording.notes.append(
            "draws random numbers: compared with the same low, middle and high draws on both sides"
        )


def _migrated_pass(
    recording: PipelineRecording, original: Pass, side: Side, data: Data, notes: list[str]
) -> Pass:
    job = {"task": "drain", "quantile": original.quantile, "batches": len(original.batches), "budget": False}
    run = _run(side, recording, data, job)
    if run.error and not run.result.get("batches") and _may_expect_graph_mode(side, recording):
        in_graph = _run(side, recording, data, {**job, "graph_mode": True})
        note = "the migrated function works in graph mode only, and was run so"
        if in_graph.result.get("batches"):
            run = in_graph
            notes += [note] if note not in notes else []
    if run.result.get("error", {}).get("unusable"):
        raise NotComparable(f"in the migrated code, {run.error}")
    return _pass_of(run, original.quantile)


def _may_expect_graph_mode(side: Side, recording: PipelineRecording) -> bool:
    """Whether its callers turn eager execution off, or are out of sight and might."""
    is_called = side.tree.mentions(rf"(?<!def )\b{re.escape(recording.function.rpartition('.')[2])}\(")
    return side.tree.mentions(_GRAPH_MODE) or (not is_called and side.tree.mentions(r"compat\.v1"))


def _pass_of(run: Execution, quantile: float) -> Pass:
    found = run.result
    return Pass(
        quantile, found.get("batches", []), found.get("ended", False), found.get("shuffles", {}), run.error
    )
