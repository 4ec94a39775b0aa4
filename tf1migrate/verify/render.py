"""A verification as text and as JSON."""

from __future__ import annotations

import dataclasses
import json
import textwrap
from collections import Counter
from collections.abc import Iterator

import click

from tf1migrate.report.words import count, printable
from tf1migrate.verify.outcome import Check, Difference, Outcome, Verification

JSON_VERSION = 1
_LABELS = {
    Outcome.AGREED: ("agreed", "green"),
    Outcome.DIFFERENT: ("different", "red"),
    Outcome.NOT_COMPARED: ("could not be compared", "yellow"),
}
_SUBJECTS = {
    "structure": "the structure differs",
    "dtype": "the dtype differs",
    "shape": "the shape differs",
    "value": "a value differs",
    "end": "the data ends at different places",
    "shuffle": "the shuffling differs",
    "error": "the migrated code fails",
    "status": "the exit status differs",
    "output": "what is printed differs",
    "log": "what is logged differs",
    "text": "the text differs",
    "name": "the names differ",
    "training": "the training differs",
    "file": "only one side writes a file",
}
NOTHING_FOUND = "no input function was found; name one with --pipeline, or a whole program with --run"


def as_text(result: Verification) -> Iterator[str]:
    release = f"TensorFlow {result.baseline.tensorflow}"
    baseline = f"real {release}"
    if result.baseline.kind == "compat":
        baseline = f"tf.compat.v1 in graph mode on {release}, not real TF1"
    yield printable(f"baseline: {baseline}" + (f", as recorded in {result.golden}" if result.golden else ""))
    yield printable(f"migrated: {result.migrated}, on TensorFlow {result.tensorflow}")
    yield from (printable(f"prepared on the baseline: {command}") for command in result.prepared)
    for check in result.checks:
        label, colour = _LABELS[check.outcome]
        yield ""
        yield f"{click.style(label, fg=colour, bold=True)}: {printable(check.name)}"
        yield from (f"  {printable(line)}" for line in _details(check))
    yield ""
    yield from (f"warning: {printable(warning)}" for warning in result.warnings)
    if result.not_run:
        yield "not run, so nothing is shown of them (use --run):"
        yield from textwrap.wrap(
            printable(", ".join(result.not_run)),
            100,
            initial_indent="  ",
            subsequent_indent="  ",
            break_long_words=False,
            break_on_hyphens=False,
        )
    counts = Counter(check.outcome for check in result.checks)
    tally = ", ".join(
        f"{counts[outcome]} {label}" for outcome, (label, _) in _LABELS.items() if counts[outcome]
    )
    if tally and result.not_run:
        tally += f"; {count(len(result.not_run), 'entry point')} not run"
    yield tally or f"could not be compared: {NOTHING_FOUND}"


def as_json(result: Verification) -> str:
    document = {"version": JSON_VERSION, "outcome": result.outcome, **dataclasses.asdict(result)}
    if not result.checks:
        document["warnings"] = [*result.warnings, NOTHING_FOUND]
    return json.dumps(document, indent=2, default=lambda outcome: outcome.value)


def _details(check: Check) -> Iterator[str]:
    yield from filter(None, (check.compared, check.reason))
    if found := check.difference:
        yield _SUBJECTS[found.kind] + _place(found)
        yield f"  original: {found.original}"
        yield f"  migrated: {found.migrated}"
        yield from filter(None, [found.hint])
    yield from check.notes


def _place(found: Difference) -> str:
    steps = {
        "batch": found.batch,
        "file": found.file,
        "record": found.record,
        "line": found.line,
        "component": found.component,
        "index": list(found.index) if found.index else None,
    }
    place = ", ".join(f"{name} {value}" for name, value in steps.items() if value is not None)
    return f" at {place}" if place else ""
