"""What stays wrong where a plan is not applied. The findings may leave it out, but a verdict must not."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tf1migrate.codemods.file_rules import OUTSIDE_PATH
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.findings import Finding, Level, Location

UNAPPLIED = "change not made"  # the topic of these findings

# Without these changes the code raises on TF2.
_NEEDED = {
    "arguments",
    "case-pairs",
    "dimension-value",
    "element-spec",
    "graph-iterator",
    "graph-mode",
    "keras",
    "legacy-keras",
    "libraries",
    "name-scope",
    "numpy-2",
    "python2",
    "slim",
}
# Without these it stays on a lower rung, which the later stages see to and report.
_OPTIONAL = {
    "input-function",
    "output-signature",
    "queue-pipeline",
    "queue-threads",
    "requirements",
    "sessions",
}


def left_by(plan: Plan) -> Iterator[Finding]:
    if not plan.edits or plan.if_skipped:
        yield from plan.if_skipped if plan.edits else plan.findings
        return
    if plan.rule in _OPTIONAL:
        return
    levels = {finding.level for finding in plan.findings}
    if plan.rule == "graph-mode" and levels == {Level.MIGRATED}:  # a switch that is no longer needed
        return
    level = Level.BLOCKED if plan.rule in _NEEDED or Level.REPAIRED in levels else Level.REVIEW
    effect = "fails on TF2" if level is Level.BLOCKED else "may fail or behave otherwise on TF2"
    for place in [finding.location for finding in plan.findings] or _first_edits(plan):
        message = f"the {plan.rule} change was not made, so this {effect}"
        yield Finding(plan.rule, level, place, message, topic=UNAPPLIED)


def out_of_path(finding: Finding) -> Finding:
    """The same, of a file that the run may not write."""
    if finding.level is not Level.BLOCKED:
        return finding
    message = (
        "this file does not run on TF2 as it is, and this run may not write it; run again with it in PATH"
    )
    return OUTSIDE_PATH.finding(Level.BLOCKED, finding.location, message, topic=finding.location.path.name)


def _first_edits(plan: Plan) -> Iterator[Location]:
    for path, (edit, *_) in plan.edits.items():
        yield _place(path, edit) if isinstance(edit, Edit) else Location(path)


def _place(path: Path, edit: Edit) -> Location:
    return Location(path, edit.at.start[0], edit.at.start[1] + 1)
