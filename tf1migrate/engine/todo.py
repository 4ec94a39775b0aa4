"""Leave a searchable comment above each leftover."""

from __future__ import annotations

import tokenize
from collections import defaultdict
from collections.abc import Iterable

from tf1migrate.core.findings import Finding
from tf1migrate.source.document import CELL_MARK
from tf1migrate.source.tokens import logical_lines

_TAG = "# TODO(tf1migrate): "


def with_todos(text: str, findings: Iterable[Finding]) -> str:
    """A comment goes above the logical line, so never into a string or a continuation."""
    lines = text.split("\n")
    starts: dict[int, int] = {}
    waiting: list[int] = []  # a finding on a comment goes to the next statement: `#!` must stay first
    for tokens in logical_lines(text):
        waiting += range(len(starts) + len(waiting), tokens[-1].start[0])
        if tokens[0].type not in (tokenize.COMMENT, tokenize.NL):
            first = tokens[0].start[0] - 1
            while first and lines[first - 1].strip() == "\\":
                first -= 1
            starts |= dict.fromkeys(waiting, first)
            waiting = []

    notes: dict[int, dict[str, None]] = defaultdict(dict)
    for finding in findings:
        start = starts.get(finding.location.line - 1)
        if finding.level.is_leftover and start is not None and not _has_note(lines, start, finding.rule):
            notes[start][_note(finding)] = None
    for start in sorted(notes, reverse=True):
        indent = lines[start][: len(lines[start]) - len(lines[start].lstrip())].rpartition("\f")[2]
        lines[start:start] = [indent + note for note in notes[start]]
    return "\n".join(lines)


def _note(finding: Finding) -> str:
    """Messages hold places and quote code, so the comment points to the rule instead."""
    topic = " ".join(finding.topic.encode("ascii", "replace").decode().split())
    topic = topic and f" ({topic.replace('coding', 'Coding')})"  # never an encoding declaration
    return f"{_TAG}{finding.level.label}{topic}; see `tf1migrate explain {finding.rule}`"


def _has_note(lines: list[str], start: int, rule: str) -> bool:
    for index in reversed(range(start)):
        line = lines[index].strip()
        if not line.startswith("#") or line.startswith(CELL_MARK):
            break
        if line.startswith(_TAG) and line.endswith(f" {rule}`"):
            return True
    return False
