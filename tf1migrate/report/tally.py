"""The counts and groups that every report draws on."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from tf1migrate.codemods import all_rules
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.result import Result
from tf1migrate.core.rules import REGISTRY
from tf1migrate.report.words import count

TOPICS_SHOWN = 6
NOTE_RULES = frozenset({"random-seed"})  # their findings at level `migrated` are told once, as a note


class Cause(NamedTuple):
    """The leftovers of one rule at one level."""

    rule: str
    level: Level
    findings: list[Finding]

    @property
    def extent(self) -> str:
        files = {finding.location.path for finding in self.findings}
        return f"{count(len(self.findings), 'place')} in {count(len(files), 'file')}"

    @property
    def commonest_topics(self) -> str:
        topics = Counter(finding.topic for finding in self.findings if finding.topic).most_common(
            TOPICS_SHOWN
        )
        if topics and (rest := len(self.findings) - sum(number for _, number in topics)):
            topics.append(("others", rest))
        return ", ".join(f"{topic} ({number})" for topic, number in topics)

    @property
    def recipe(self) -> str:
        rule = REGISTRY.get(self.rule) or all_rules().get(self.rule)  # which loads every codemod
        return rule.recipe if rule else ""


def by_rule(findings: Iterable[Finding]) -> list[Cause]:
    """Worst level first, then the commonest rule."""
    groups: dict[tuple[str, Level], list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.rule, finding.level].append(finding)
    found = [Cause(rule, level, group) for (rule, level), group in groups.items()]
    return sorted(found, key=lambda cause: (-cause.level, -len(cause.findings), cause.rule))


def causes(result: Result) -> list[Cause]:
    return by_rule(finding for finding in result.findings if finding.level.is_leftover)


def notes(result: Result) -> list[Finding]:
    groups = by_rule(f for f in result.findings if f.rule in NOTE_RULES and f.level is Level.MIGRATED)
    return [group.findings[0] for group in groups]


def verdict_counts(result: Result) -> dict[Level, int]:
    verdicts = Counter(file.verdict for file in result.files)
    return {level: verdicts[level] for level in Level}


def finding_counts(result: Result) -> dict[Level, int]:
    levels = Counter(finding.level for finding in result.findings)
    return {level: levels[level] for level in Level}


def labelled(counts: dict[Level, int]) -> dict[str, int]:
    return {level.label: number for level, number in counts.items()}
