"""Take out of a line what depends on when, or how fast, a program ran."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

MARK = "<time>"
_DAY_SECONDS = 86_400
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y_%m_%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y")
_CLOCK = r"\d\d:\d\d(?::\d\d(?:\.\d+|,\d{3}(?![.\d]))?)?"
_TIME_OF_DAY = rf"(?:[-_T ]{_CLOCK}|[-_T ]\d\d[-_]\d\d[-_]\d\d|[-_T]?\d{{4}}(?:\d\d)?)?Z?"
_EPOCH = re.compile(r"(?<![\d.])(\d{10})(?:\.\d+|\d{3}|\d{6}|\d{9})?(?!\d)")

_FRACTION = r"(?<![\w.])\d+(?:\.\d+(?:e[-+]?\d+)?|e-\d+)"
_NUMBER = rf"(?:{_FRACTION}|(?<![\w.])\d+)"
_UNIT = r"(?:[mnuµ]?s|(?:milli)?sec(?:ond)?s?|min(?:ute)?s?|h(?:ours?)?)\b"
_PER_SECOND = r"\w+(?:/|[_ ]per[_ ])s(?:ec(?:ond)?)?\b"
_OF_WHAT = r"(?:[ /_](?:per[ _])?(?:batch|step|epoch|iter[a-z]*|taken|cost|used|spent|elapsed|is))*"
_LABEL = rf"(?<![a-z])(?:(?:run)?time|elapsed|took|duration|eta|[fw]ps){_OF_WHAT}"
_BETWEEN = r"[\s:=\"'(\[\]]*"
_DURATION = re.compile(
    rf"(?P<dated>\d{{4}}-\d\d-\d\d[ T]\d\d:\d\d:\d\d)"  # not of this run, and so data
    rf"|(?P<label>{_LABEL}{_BETWEEN})(?:\d+:\d\d[\d:.]*|{_NUMBER} ?{_UNIT}|{_FRACTION})"
    rf"|(?P<rate>\b{_PER_SECOND}{_BETWEEN}){_NUMBER}"
    rf"|{_NUMBER} ?{_PER_SECOND}|{_FRACTION} ?{_UNIT}|\b\d+:\d\d:\d\d(?:\.\d+|,\d{3}(?![.\d]))?\b",
    re.IGNORECASE,
)


def without_dates(line: str, moments: Sequence[float]) -> str:
    """Only dates within a day of the `moments` at which the programs ran: any other is data."""
    if not moments:
        return line

    def epoch(found: re.Match[str]) -> str:
        return MARK if any(abs(int(found[1]) - moment) < _DAY_SECONDS for moment in moments) else found[0]

    return _EPOCH.sub(epoch, _dates(tuple(moments)).sub(MARK, line))


def without_durations(line: str) -> str:
    """Also rates, and times of day."""
    return _DURATION.sub(lambda found: found["dated"] or (found["label"] or found["rate"] or "") + MARK, line)


@lru_cache(maxsize=16)
def _dates(moments: tuple[float, ...]) -> re.Pattern[str]:
    days = [datetime.fromtimestamp(moment) + timedelta(shift) for moment in moments for shift in (-1, 0, 1)]
    numeric = "|".join(sorted({re.escape(day.strftime(form)) for day in days for form in _DATES}))
    ctime = "|".join(sorted({rf"{day:%a %b} +0?{day.day} [\d:]{{8}} {day.year}" for day in days}))
    return re.compile(rf"(?<!\d)(?<!\d\.)(?:{numeric}){_TIME_OF_DAY}(?!\d)|{ctime}")
