"""Which programs reach each region. A set of programs is an int's bits, so one pass serves all."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice

from tf1migrate.analysis.callgraph.conditions import EVERY_PROGRAM, Condition, Defaults, is_main_test
from tf1migrate.analysis.callgraph.regions import Region, Regions
from tf1migrate.analysis.module import Module


class Flow:
    def __init__(self, starts: Mapping[Module, Region], regions: Mapping[Module, Regions]) -> None:
        self.bits = {entry: 1 << number for number, entry in enumerate(starts)}
        self.reaching: dict[Region, int] = defaultdict(int)
        self._starts, self._regions = starts, regions
        self._arrivals: dict[Region, list[tuple[int, Region]]] = defaultdict(list)
        self._ruled_out: dict[Region, int] = {}
        self._spread()

    def bound_for(self, ends: Iterable[Region]) -> dict[Region, int]:
        """For each region, the programs that cannot avoid all of `ends`, and may meet one by way of it.

        A branch that a flag's default rules out, or that only complains and stops, is no way round.
        """
        doomed = self._doomed(ends)
        bound = defaultdict(int, {start: doomed[start] for start in self._starts.values()})
        pending = deque(bound)
        while pending:
            region = pending.popleft()
            for arms in region.choices:
                programs = bound[region] & self._without_way_round(arms, doomed)
                for arm in arms:
                    if fresh := programs & doomed[arm] & ~bound[arm]:
                        bound[arm] |= fresh
                        pending.append(arm)
        return bound

    def wordings(self, region: Region, programs: int) -> Iterator[tuple[int, str]]:
        """The condition under which programs come to a region, once for all that come the same way."""
        while programs:
            alike, conditions = self._conditions(region, programs & -programs)
            yield alike & programs, " and ".join(map(str, conditions))
            programs &= ~alike

    def _conditions(self, region: Region, program: int) -> tuple[int, list[Condition]]:
        """The programs that share them; the nearest condition, after that of a flag directly around it."""
        alike, nearest = EVERY_PROGRAM, None
        for arm, sharing in self._way(region, program):
            alike &= sharing
            if arm.condition is None:
                if nearest:
                    break
                continue
            asking = self._off_by_default(arm) if nearest else self._open_for(arm)
            alike &= asking if asking & program else ~asking
            if asking & program:
                if nearest:
                    return alike, [arm.condition, nearest]
                nearest = arm.condition
                if nearest.module is None:
                    break
        return alike, [nearest] if nearest else []

    def _spread(self) -> None:
        reaching = self.reaching
        reaching.update({start: self.bits[entry] for entry, start in self._starts.items()})
        pending = deque(reaching)
        queued = set(pending)
        while pending:
            queued.remove(region := pending.popleft())
            for other in chain(*region.choices, region.options):
                if fresh := reaching[region] & ~reaching[other]:
                    fresh &= self._admitted(other)
                if fresh:
                    reaching[other] |= fresh
                    self._arrivals[other].append((fresh, region))
                    if other not in queued:
                        queued.add(other)
                        pending.append(other)

    def _admitted(self, region: Region) -> int:
        programs, condition = EVERY_PROGRAM, region.condition
        for needed in region.needs:
            programs &= self.reaching[needed]
        if condition and condition.module and (is_main := is_main_test(condition.code)) is not None:
            itself = self.bits.get(condition.module, 0)
            return itself if is_main == condition.outcome else ~itself
        return programs

    def _doomed(self, ends: Iterable[Region]) -> dict[Region, int]:
        doomed = defaultdict(int, {end: self.reaching[end] for end in ends})
        pending = deque(region for region, programs in doomed.items() if programs)
        while pending:
            for region, arms in self._choosers[pending.popleft()]:
                if fresh := self._without_way_round(arms, doomed) & self.reaching[region] & ~doomed[region]:
                    doomed[region] |= fresh
                    pending.append(region)
        return doomed

    def _without_way_round(self, arms: Sequence[Region], doomed: Mapping[Region, int]) -> int:
        some, every = 0, EVERY_PROGRAM
        for arm in arms:
            some |= 0 if arm.refuses else doomed[arm]
        for arm in arms if some else ():
            every &= doomed[arm] | self._closed(arm)
        return some & every

    def _closed(self, arm: Region) -> int:
        return EVERY_PROGRAM if arm.refuses else ~self.reaching[arm] | self._off_by_default(arm)

    def _off_by_default(self, arm: Region) -> int:
        if arm not in self._ruled_out:
            self._ruled_out[arm] = self._defaults.rule_out(arm.condition)
        return self._ruled_out[arm]

    def _open_for(self, arm: Region) -> int:
        """Not where it is the only way on, as the `else` of a check or the branch that the defaults take."""
        if arm.condition is None or arm.condition.module is None:
            return EVERY_PROGRAM
        is_last_of_chain = arm.condition.outcome and is_main_test(arm.condition.code) is None
        programs = 0
        for other in (other for _, arms in self._choosers[arm] for other in arms if other is not arm):
            programs |= EVERY_PROGRAM if other.refuses and is_last_of_chain else ~self._closed(other)
        return programs

    def _way(self, region: Region, program: int) -> Iterator[tuple[Region, int]]:
        """Back to the program's start, nearest first; each region with the programs that take that step."""
        pending, seen = deque([(region, EVERY_PROGRAM)]), {region}
        while pending:
            yield (step := pending.popleft())
            arrivals = (arrival for arrival in self._arrivals[step[0]] if arrival[0] & program)
            for sharing, source in [(EVERY_PROGRAM, n) for n in step[0].needs] or islice(arrivals, 1):
                if source not in seen:
                    seen.add(source)
                    pending.append((source, sharing))

    @cached_property
    def _choosers(self) -> dict[Region, list[tuple[Region, Sequence[Region]]]]:
        choosers = defaultdict(list)
        for region in [region for region, programs in self.reaching.items() if programs]:
            for arms in region.choices:
                for arm in arms:
                    choosers[arm].append((region, arms))
        return choosers

    @cached_property
    def _defaults(self) -> Defaults:
        return Defaults({module: self.reaching[regions.load] for module, regions in self._regions.items()})
