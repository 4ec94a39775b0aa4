"""Fit findings and verdicts on one screen of a terminal. `--verbose` leaves nothing out."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from click import style

from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.programs import Program
from tf1migrate.report import programs as wording
from tf1migrate.report.words import COLOURS, WIDTH, count, printable, relative

FINDINGS_SHOWN = 7
_PROGRAM_LINES = 20
_CAUSES_SHOWN = 2  # of each program
_PATHS_SHOWN = 6  # of programs that share a row
_INDENT = " " * (4 + max(map(len, wording.STATUSES)))
_GRAPH_RULES = ("sessions", "graph-mode")


class Folded(NamedTuple):
    groups: list[list[Finding]]  # each is told by its first finding
    notes: list[str]  # on the rest


def fold(findings: Sequence[Finding]) -> Folded:
    """Repairs and leftovers. A few are all told; of many, one of each kind, the worst kinds first."""
    told = [finding for finding in findings if finding.level > Level.MIGRATED]
    compat = [finding for finding in told if finding.level is Level.COMPAT]
    is_graph = any(finding.rule in _GRAPH_RULES for finding in compat)
    notes = []
    if compat and (is_graph or len(told) > FINDINGS_SHOWN):
        told = [finding for finding in told if finding.level is not Level.COMPAT]
        notes.append(_compat_note(compat))
    if len(told) <= FINDINGS_SHOWN:
        return Folded([[finding] for finding in told], notes)
    kinds: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in told:
        kinds[finding.rule, finding.level, finding.topic].append(finding)
    groups = sorted(kinds.values(), key=lambda group: (-group[0].level, -len(group)))
    if rest := Counter(finding.level for group in groups[FINDINGS_SHOWN:] for finding in group):
        numbers = ", ".join(f"{number:,} {level.label}" for level, number in rest.items())
        notes.insert(0, f"Not shown: {numbers}.")
    return Folded(groups[:FINDINGS_SHOWN], notes)


def _compat_note(findings: Sequence[Finding]) -> str:
    files = count(len({finding.location.path for finding in findings}), "file")
    rules = ", ".join(f"{rule} ({n:,})" for rule, n in Counter(f.rule for f in findings).most_common())
    return f"On compat in {files}, with nothing to mend: {rules}."


def program_rows(programs: Sequence[Program], base: Path, *, verbose: bool) -> Iterator[str]:
    ordered = wording.worst_first(programs)
    if verbose:
        for program in ordered:
            yield from _row([program], [wording.reason(cause, base) for cause in program.causes], base)
        return
    # Where room is short, the last of the programs that surely run give up their causes.
    in_doubt = sum(wording.status(program) in (wording.BLOCKED, wording.UNLESS) for program in ordered)
    for others in (len(ordered), 8, 4, 2, 1, 0):
        rows = _rows(ordered, base, in_doubt + others)
        if sum(len(lines) for _, lines in rows) <= _PROGRAM_LINES:
            break
    room = _PROGRAM_LINES
    for number, (_, lines) in enumerate(rows):
        if (room := room - len(lines)) < 0:
            rest = (wording.status(program) for group, _ in rows[number:] for program in group)
            yield f"  Of the others, {wording.census(rest)}."
            return
        yield from lines


def _rows(programs: Sequence[Program], base: Path, explained: int) -> list[tuple[list[Program], list[str]]]:
    """Programs of which the same is said share a row. Only the first `explained` get their causes."""
    groups: dict[tuple[str, str, tuple[str, ...]], list[Program]] = defaultdict(list)
    for number, program in enumerate(programs):
        status, needs = wording.status(program), wording.needs(program)
        row = status, needs, _reasons(program, base)
        groups[row if number < explained or row in groups else (status, needs, ())].append(program)
    return [(group, list(_row(group, reasons, base))) for (_, _, reasons), group in groups.items()]


def _reasons(program: Program, base: Path) -> tuple[str, ...]:
    """Those that decide the verdict."""
    causes = [cause for cause in program.causes if cause.level is program.verdict]
    causes = [cause for cause in causes if cause.unless] or causes
    reasons = [wording.reason(cause, base) for cause in causes[:_CAUSES_SHOWN]]
    if len(causes) > _CAUSES_SHOWN:
        reasons[-1] += f"; and {count(len(causes) - _CAUSES_SHOWN, 'other cause')}"
    return tuple(reasons)


def _row(group: Sequence[Program], reasons: Sequence[str], base: Path) -> Iterator[str]:
    first = group[0]
    paths = ", ".join(relative(program.path, base) for program in group[:_PATHS_SHOWN])
    paths += f" and {len(group) - _PATHS_SHOWN:,} more" if len(group) > _PATHS_SHOWN else ""
    needs = wording.needs(first)
    title, *rest = _wrapped(f"{paths} ({needs})" if needs else paths, "")
    label = f"  {wording.status(first)}".ljust(len(_INDENT))
    yield style(label, fg=COLOURS[first.verdict]) + title.lstrip()
    yield from rest
    for reason in reasons:
        yield from _wrapped(reason, "- ")


def _wrapped(text: str, bullet: str) -> list[str]:
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=_INDENT + bullet,
        subsequent_indent=_INDENT + " " * len(bullet),
        break_long_words=False,
        break_on_hyphens=False,
    )
