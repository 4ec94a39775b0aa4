"""Leave a searchable comment above each leftover."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from tf1migrate.core.findings import Finding
from tf1migrate.cst.comments import LogicalLines

_TAG = "# TODO(tf1migrate): "


def with_todos(text: str, findings: Iterable[Finding]) -> str:
    lines = LogicalLines(text)
    notes: dict[int, list[str]] = defaultdict(list)
    for finding in (finding for finding in findings if finding.level.is_leftover):
        start, note = lines.start_of(finding.location.line), _note(finding)
        if start and note not in notes[start] and not _has_note(lines.comments_above(start), finding.rule):
            notes[start].append(note)
    return lines.with_comments(notes)


def _note(finding: Finding) -> str:
    """Messages hold places and quote code, so the comment points to the rule instead."""
    topic = " ".join(finding.topic.encode("ascii", "replace").decode().split())
    topic = topic and f" ({topic.replace('coding', 'Coding')})"  # never an encoding declaration
    return f"{_TAG}{finding.level.label}{topic}; see `tf1migrate explain {finding.rule}`"


def _has_note(comments: list[str], rule: str) -> bool:
    return any(comment.startswith(_TAG) and comment.endswith(f" {rule}`") for comment in comments)
