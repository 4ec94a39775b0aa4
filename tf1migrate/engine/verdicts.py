"""A verdict for each program, from the leftovers that it can reach."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from tf1migrate.analysis.callgraph.regions import Region
from tf1migrate.analysis.modes import is_test
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.file_rules import UNREADABLE
from tf1migrate.codemods.project.needed_packages import needed_packages
from tf1migrate.codemods.project.requirements import REQUIREMENTS
from tf1migrate.codemods.rules import ESTIMATOR, GRAPH_MODE, LEGACY_KERAS
from tf1migrate.codemods.sessions.rules import SESSIONS
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.options import Options
from tf1migrate.core.programs import Cause, Program
from tf1migrate.engine.programs import Programs
from tf1migrate.engine.stages import TELLING_STAGES
from tf1migrate.engine.unapplied import UNAPPLIED, left_by, out_of_path

# What keeps a program in graph mode, the most telling first. Its other compat findings follow from that.
_GRAPH_ROOTS = (SESSIONS.name, ESTIMATOR.name, GRAPH_MODE.name)
_SETTINGS = (GRAPH_MODE.name, LEGACY_KERAS.name)
_COME_WITH_TENSORFLOW = ("absl-py", "setuptools", "six")
_CHECKPOINTS = re.compile(
    r"Saver|(?i:checkpoint)|meta_graph|Monitored\w*Session|Supervisor|Estimator$|Classifier$|Regressor$"
    r"|slim\.(learning|evaluation)\."
)


class Leftover(NamedTuple):
    finding: Finding  # placed in the migrated text
    is_listed: bool = True


def judged(programs: Programs, leftovers: Iterable[Leftover], options: Options) -> list[Program]:
    if not programs.entries:
        return []
    return _Judge(programs, _distinct([*leftovers, *_beyond_findings(programs, options)]), options).verdicts()


def _beyond_findings(programs: Programs, options: Options) -> Iterator[Leftover]:
    """What is wrong in the files that programs load and the stages did not take up."""
    yield from (Leftover(finding, False) for finding in programs.unparsed())
    outside = frozenset(m.path for m in programs.regions if m.parses) - programs.project.writable
    if outside:
        project = programs.project.with_modules([])
        project.writable = outside
        for stage in TELLING_STAGES:
            for plan in stage(project, options):
                yield from (Leftover(out_of_path(finding), False) for finding in left_by(plan))


def _distinct(leftovers: Sequence[Leftover]) -> Iterator[Leftover]:
    """Less the guesses at places that the last stage has judged, and at files that a finding refuses."""
    judged_at = {f.location for f, _ in leftovers if f.topic != UNAPPLIED and f.rule not in _SETTINGS}
    refused = {f.location.path for f, is_listed in leftovers if is_listed and f.rule == UNREADABLE.name}
    for leftover in leftovers:
        finding = leftover.finding
        is_guess = (
            finding.topic == UNAPPLIED and finding.rule not in _SETTINGS and finding.location in judged_at
        )
        is_repeat = (
            finding.rule == UNREADABLE.name and not leftover.is_listed and finding.location.path in refused
        )
        is_for_callers = finding.topic == "library"  # the finding of each entry point says the same
        if finding.level > Level.MIGRATED and finding.rule != REQUIREMENTS.name:
            yield from () if is_guess or is_repeat or is_for_callers else [leftover]


def _is_of_process(finding: Finding) -> bool:
    if finding.rule in _SETTINGS:
        return finding.cause is not None or finding.topic == UNAPPLIED
    return finding.rule == SESSIONS.name and finding.level is Level.COMPAT


class _Judge:
    def __init__(self, programs: Programs, leftovers: Iterable[Leftover], options: Options) -> None:
        self.programs, self.options = programs, options
        placed = [
            (left, programs.region_of(left.finding, _is_of_process(left.finding))) for left in leftovers
        ]
        self.flow = flow = programs.flow()
        blocked: dict[Region, list[Leftover]] = defaultdict(list)
        reached: list[tuple[int, Cause]] = []
        for leftover, region in placed:
            if region and leftover.finding.level is Level.BLOCKED:
                blocked[region].append(leftover)
            elif region:
                reached.append((flow.reaching[region], _cause(leftover)))
        alike: dict[int, list[Cause]] = defaultdict(list)
        for bits, cause in [*self._blocked(blocked), *reached]:
            alike[bits].append(cause)
        self.causes = {bits: _merged(causes) for bits, causes in alike.items() if bits}

    def verdicts(self) -> list[Program]:
        packages, savers = self._packages(), self._savers()
        return [
            Program(
                entry.path,
                tuple(self._causes(bit)),
                tuple(sorted(name for name, bits in packages.items() if bits & bit)),
                bool(savers & bit),
                entry.parses and is_test(entry),
            )
            for entry, bit in self.flow.bits.items()
        ]

    def _causes(self, bit: int) -> list[Cause]:
        causes = _merged(cause for bits, some in self.causes.items() if bits & bit for cause in some)
        by_level: dict[Level, list[Cause]] = defaultdict(list)
        for cause in causes:
            by_level[cause.finding.level].append(cause)
        return [
            *sorted(by_level[Level.BLOCKED], key=lambda cause: (-cause.level, -cause.places)),
            *by_level[Level.REVIEW],
            *_folded(by_level[Level.COMPAT]),
            *by_level[Level.REPAIRED],
        ]

    def _blocked(self, blocked: dict[Region, list[Leftover]]) -> Iterator[tuple[int, Cause]]:
        """Each cause with its programs. Conditions are worked out only for those that can run at all."""
        flow = self.flow
        bound = flow.bound_for(blocked)
        stopped = 0
        for region in blocked:
            stopped |= bound[region]
        for region, leftovers in blocked.items():
            yield from ((bound[region], _cause(leftover)) for leftover in leftovers)
            if not (region.has_fallback or region.refuses):
                for bits, condition in flow.wordings(region, flow.reaching[region] & ~stopped):
                    unless = condition or "that code is called"
                    yield from ((bits, _cause(leftover)._replace(unless=unless)) for leftover in leftovers)

    def _packages(self) -> dict[str, int]:
        packages: dict[str, int] = defaultdict(int)
        for name, module in needed_packages(self.programs.project, self.options.target):
            if name not in _COME_WITH_TENSORFLOW and (regions := self.programs.regions.get(module)):
                packages[name] |= self.flow.reaching[regions.load]
        if self.options.target != "latest":
            packages[f"tensorflow=={self.options.target}.*"] = sum(self.flow.bits.values())
        return packages

    def _savers(self) -> int:
        """The programs that can read or write a checkpoint."""
        savers = 0
        for module, regions in self.programs.regions.items():
            for mention in mentions(self.programs.project, module):
                if _CHECKPOINTS.search(mention.name.written):
                    statement = regions.statement_at(mention.node.lineno, mention.node.col_offset)
                    savers |= self.flow.reaching[regions.around(statement or module.tree)]
        return savers


def _cause(leftover: Leftover) -> Cause:
    return Cause(leftover.finding, is_listed=leftover.is_listed)


def _kind(cause: Cause) -> Hashable:
    finding = cause.finding
    topic = "" if finding.level is Level.COMPAT else finding.topic or finding.message
    return finding.rule, finding.level, topic, cause.unless, cause.is_listed


def _merged(causes: Iterable[Cause]) -> list[Cause]:
    merged: dict[Hashable, Cause] = {}
    for cause in causes:
        first = merged.get(kind := _kind(cause))
        merged[kind] = first._replace(places=first.places + cause.places) if first else cause
    return list(merged.values())


def _folded(compat: list[Cause]) -> list[Cause]:
    """In graph mode, one cause stands for all."""
    for rule in _GRAPH_ROOTS:
        if root := next((cause for cause in compat if cause.finding.rule == rule), None):
            return [root._replace(places=sum(cause.places for cause in compat))]
    return compat
