"""Findings and the summary, as styled lines for a terminal."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from pathlib import Path

from click import style

from tf1migrate.codemods import all_rules
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.imports import SUPPORT
from tf1migrate.core.result import Proposal, Result
from tf1migrate.report import diff, programs, screen, tally
from tf1migrate.report.words import COLOURS, MEANINGS, WIDTH, count, message, place, printable, relative

_BOLD = style("{}", bold=True)
_COLOURED = {level: style("{}", fg=colour) for level, colour in COLOURS.items()}


def finding_line(finding: Finding, base: Path) -> str:
    where = _BOLD.format(printable(place(finding.location, base)))
    coloured = _COLOURED[finding.level].format
    said = printable(message(finding, base))
    return f"{where}: {coloured(finding.rule)} {said} {coloured(f'[{finding.level.label}]')}"


def findings(result: Result, base: Path, *, verbose: bool) -> Iterator[str]:
    """What needs doing, and the repairs; if verbose, every finding."""
    if verbose:
        yield from (finding_line(finding, base) for finding in result.findings)
        return
    groups, notes = screen.fold(result.findings)
    for first, *others in groups:
        yield finding_line(first, base) + (f" (and {len(others):,} more like it)" if others else "")
    if notes or any(len(group) > 1 for group in groups):
        yield from paragraphs(" ".join([*notes, "--verbose lists every finding."]))


def proposal(offered: Proposal, base: Path) -> Iterator[str]:
    rule = all_rules().get(offered.rule)
    yield ""
    yield f"{style(offered.rule, bold=True)}: {rule.summary if rule else ''}"
    yield from (finding_line(finding, base) for finding in offered.findings)
    for change in offered.changes:
        yield from diff.for_terminal(diff.text_patch(change, base))
    yield from (f"comes with {SUPPORT}/{name}.py" for name in offered.support)


def pending(result: Result, base: Path) -> Iterator[str]:
    for file in result.files:
        if file.changed:
            yield f"would {'create' if file.is_new else 'change'} {printable(relative(file.path, base))}"


def statistics(result: Result) -> Iterator[str]:
    for group in tally.by_rule(result.findings):
        yield f"{len(group.findings):>6}  {_label(group.level)}  {group.rule}"


def problems(result: Result) -> Iterator[str]:
    for warning in result.warnings:
        yield f"{style('warning:', fg='yellow', bold=True)} {printable(warning)}"
    for error in result.errors:
        yield f"{style('error:', fg='red', bold=True)} {printable(error)}"


def summary(result: Result, base: Path, *, verbose: bool = False) -> Iterator[str]:
    if result.programs:
        yield ""
        yield style(programs_title(result), bold=True)
        yield from screen.program_rows(result.programs, base, verbose=verbose)
    if programs.spares_all(result):
        yield "  No program needs the code that is blocked."
    if verbose:
        yield from _by_rule_and_file(result)
    if result.programs or verbose:
        yield ""
    for note in tally.notes(result):
        yield f"note: {printable(message(note, base))}"
    yield style(headline(result), bold=True)


def programs_title(result: Result) -> str:
    is_pending = not result.written and any(file.changed for file in result.files)
    census = programs.census(map(programs.status, result.programs))
    return f"Programs{', once migrated' if is_pending else ''}: {census}"


def _by_rule_and_file(result: Result) -> Iterator[str]:
    if causes := tally.causes(result):
        yield ""
        yield style("Left for a person", bold=True)
        for cause in causes:
            yield from _cause(cause)
        yield "  `tf1migrate explain RULE` says more about each."
    if verdicts := {level: files for level, files in tally.verdict_counts(result).items() if files}:
        yield ""
        yield style("Files by verdict", bold=True)
        for level, files in verdicts.items():
            yield f"  {_label(level)} {files:>5}  {MEANINGS[level]}"


def headline(result: Result) -> str:
    if not result.files:
        return "No file was migrated." if result.errors else "No Python file or notebook was found."
    changed = sum(file.changed for file in result.files)
    counts = tally.finding_counts(result)
    left = sum(number for level, number in counts.items() if level.is_leftover)
    if not changed and not left:
        return f"Nothing to change in {count(len(result.files), 'file')}."
    verb = "Changed" if result.written else "Would change"
    repairs = f", with {count(counts[Level.REPAIRED], 'repair')}" if counts[Level.REPAIRED] else ""
    rest = what_is_left(left, counts[Level.COMPAT])
    new = sum(file.is_new for file in result.files)
    added = f" ({new:,} new, in {SUPPORT})" if new else ""
    return f"{verb} {changed:,} of {count(len(result.files), 'file')}{added}{repairs}. {rest}"


def what_is_left(left: int, compat: int) -> str:
    if compat and compat == left:
        return f"Only compat is left, in {count(compat, 'place')}."
    mending = left - compat
    rest = f"{count(mending, 'finding is', 'findings are') if mending else 'Nothing is'} left for a person"
    return f"{rest}, besides {compat:,} on compat." if compat else f"{rest}."


def paragraphs(text: str, indent: str = "") -> Iterator[str]:
    """Wrap prose, and leave indented lines, which are code, as they are."""
    for line in text.strip().splitlines():
        if not line or line[0].isspace():
            yield f"{indent}{line}".rstrip()
        else:
            yield from textwrap.wrap(
                line,
                WIDTH,
                initial_indent=indent,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )


def _cause(cause: tally.Cause) -> Iterator[str]:
    yield f"  {_label(cause.level)}  {style(cause.rule, bold=True)}: {cause.extent}"
    for detail in (printable(cause.commonest_topics), cause.recipe):
        yield from paragraphs(detail, " " * 12)


def _label(level: Level) -> str:
    return style(f"{level.label:<8}", fg=COLOURS[level])
