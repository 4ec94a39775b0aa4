"""What a verification found."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum


class VerifyError(Exception):
    """Verification cannot start: wrong usage, or a file or an interpreter that cannot be used."""


class NotComparable(Exception):
    """One pipeline or program cannot be compared; the message is the reason."""


class Outcome(Enum):
    AGREED = "agreed"
    DIFFERENT = "different"
    NOT_COMPARED = "not-compared"


@dataclass(frozen=True)
class Tolerance:
    rtol: float = 1e-5
    atol: float = 1e-5


@dataclass(frozen=True)
class Difference:
    """The first place at which the two sides part. Lines count from 1, and all else from 0."""

    kind: str  # one of those that `render` words
    original: str
    migrated: str
    batch: int | None = None
    file: str | None = None
    record: int | None = None
    line: int | None = None
    component: str | None = None
    index: tuple[int, ...] | None = None
    hint: str | None = None


@dataclass
class Check:
    name: str
    outcome: Outcome
    compared: str | None = None  # how much agreed
    reason: str | None = None  # why it could not be compared
    difference: Difference | None = None
    notes: list[str] = field(default_factory=list)  # on the data, and on how randomness was dealt with


@dataclass(frozen=True)
class Baseline:
    kind: str  # "tf1" or "compat"
    tensorflow: str


@dataclass
class Verification:
    baseline: Baseline
    tensorflow: str  # the release that ran the migrated code
    migrated: str  # where the migrated code came from, in words
    golden: str | None = None
    checks: list[Check] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    prepared: list[str] = field(default_factory=list)  # the commands that ran on the baseline alone
    not_run: list[str] = field(default_factory=list)  # entry points whose migrated form was not started

    @property
    def outcome(self) -> Outcome:
        found = {check.outcome for check in self.checks}
        if Outcome.DIFFERENT in found:
            return Outcome.DIFFERENT
        return Outcome.AGREED if found == {Outcome.AGREED} else Outcome.NOT_COMPARED

    @property
    def exit_status(self) -> int:
        return int(self.outcome is not Outcome.AGREED)
