"""What a batch tells: a row for each repository, and a commit message."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from click import style

from tf1migrate import __version__
from tf1migrate.batch import job as jobs
from tf1migrate.batch.manifest import ManifestEntry
from tf1migrate.batch.workdir import INDEX, REPOSITORIES, SUMMARY, State, Workdir
from tf1migrate.core.findings import Level
from tf1migrate.report import html, programs, tally
from tf1migrate.report.words import COLOURS, count, printable

LEFTOVERS = [level for level in reversed(Level) if level.is_leftover]


@dataclass
class SummaryRow:
    entry: ManifestEntry
    state: State | None = None
    counts: dict[str, Any] | None = None  # the `summary` of its JSON report
    failure: str | None = None
    reused: bool = False
    programs: list[dict[str, Any]] | None = None  # from its JSON report; an older one has none

    @property
    def entry_points(self) -> list[tuple[str, dict[str, Any]]]:
        """Each with its status, worst first."""
        found = [(_status(program), program) for program in self.programs or ()]
        return sorted(found, key=lambda pair: programs.STATUSES.index(pair[0]))

    @property
    def census(self) -> str:
        return programs.census(status for status, _ in self.entry_points)

    @property
    def findings(self) -> dict[Level, int]:
        return {level: self.counts["findings"][level.label] if self.counts else 0 for level in Level}

    @property
    def left(self) -> int:
        return sum(self.findings[level] for level in LEFTOVERS)

    @property
    def changed(self) -> int:
        return self.counts["files_changed"] if self.counts else 0

    @property
    def verdict(self) -> Level | None:
        return max((level for level, number in self.findings.items() if number), default=None)

    @property
    def status(self) -> str:
        if self.failure is not None or self.state is None:
            return "failed"
        if self.state.commit:
            return "pushed" if self.state.pushed else "committed"
        return "would-change" if self.changed else "unchanged"

    @property
    def exit_status(self) -> int:
        return 2 if self.status == "failed" else int(self.left > 0 or self.status == "would-change")

    def rank(self) -> tuple[object, ...]:
        """Failures first, then the most work left."""
        return (
            self.status != "failed",
            -self.left,
            [-self.findings[level] for level in LEFTOVERS],
            self.entry.name,
        )

    def as_data(self) -> dict[str, Any]:
        files = {"clone": jobs.CLONE, "patch": jobs.PATCH, "report": jobs.PAGE, "json_report": jobs.REPORT}
        return {
            "name": self.entry.name,
            "source": self.entry.public_source,
            "ref": self.entry.ref,
            "status": self.status,
            "reason": self.failure,
            "verdict": None if self.verdict is None else self.verdict.label,
            "files_changed": self.changed,
            "left": self.left if self.counts else None,
            "findings": tally.labelled(self.findings),
            "programs": self.programs,
            "base": self.state and self.state.base,
            "commit": self.state and self.state.commit,
            **{key: self.state and f"{REPOSITORIES}/{self.entry.name}/{name}" for key, name in files.items()},
        }


def _status(program: dict[str, Any]) -> str:
    has_conditions = any(cause["unless"] for cause in program["causes"])
    return programs.status_of(Level[program["verdict"].upper()], has_conditions)


def write(rows: Sequence[SummaryRow], workdir: Workdir) -> None:
    data = [row.as_data() for row in rows]
    workdir.write_json(workdir.path / SUMMARY, {"tool_version": __version__, "repositories": data})
    workdir.write(
        workdir.path / INDEX,
        html.render("batch.html", rows=zip(data, rows, strict=True), headline=headline(rows)),
    )


def headline(rows: Sequence[SummaryRow]) -> str:
    statuses = ", ".join(f"{n} {status}" for status, n in sorted(Counter(row.status for row in rows).items()))
    left = count(sum(row.left for row in rows), "finding is", "findings are")
    return f"{count(len(rows), 'repository', 'repositories')}: {statuses}. {left} left for a person."


def table(rows: Sequence[SummaryRow]) -> Iterator[str]:
    yield style(f"{'status':<12} {'verdict':<8} {'changed':>7} {'left':>6}  repository", bold=True)
    for row in rows:
        title = printable(row.entry.title)
        if row.failure is not None:
            yield f"{style('failed'.ljust(36), fg='red')}  {title}: {printable(row.failure)}"
        else:
            verdict = (
                " " * 8 if row.verdict is None else style(f"{row.verdict.label:<8}", fg=COLOURS[row.verdict])
            )
            census = f" (programs: {row.census})" if row.programs else ""
            yield f"{row.status:<12} {verdict} {row.changed:>7,} {row.left:>6,}  {title}{census}"
    if reused := sum(row.reused for row in rows):
        yield f"Kept from an earlier run: {reused} of {len(rows)}."
    yield style(headline(rows), bold=True)


def commit_message(report: dict[str, Any]) -> str:
    counts = Counter((finding["level"], finding["rule"]) for finding in report["findings"])
    blocks = [
        "Migrate from TensorFlow 1 to TensorFlow 2",
        f"tf1migrate {__version__} changed {count(report['summary']['files_changed'], 'file')}.",
    ]
    headings = {Level.MIGRATED: "Migrated", Level.REPAIRED: "Repaired"}
    for level in Level:
        if lines := [f"- {rule}: {n}" for (label, rule), n in counts.most_common() if label == level.label]:
            blocks.append(
                "\n".join([f"{headings.get(level, f'Left for a person ({level.label})')}:", *lines])
            )
    return "\n\n".join(blocks) + "\n"
