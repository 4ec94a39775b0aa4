"""What a migration would do to each file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tf1migrate.core.content import AsBytes, Content
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.programs import Program


class TextChange(NamedTuple):
    """A file, or one cell of a notebook, before and after: decoded, with LF line ends."""

    path: Path
    cell: int | None
    before: str
    after: str


class Proposal(NamedTuple):
    """A plan, as an interactive run shows it. Its findings are its reason, and are placed in `before`."""

    rule: str
    findings: list[Finding]
    changes: list[TextChange]
    support: Sequence[str] = ()  # the modules of `tf1_support` that come with it


@dataclass
class FileResult:
    path: Path  # absolute
    old: Content = field(init=False)
    new: Content = field(init=False)
    before: AsBytes = AsBytes("old")
    after: AsBytes = AsBytes("new")
    findings: list[Finding] = field(default_factory=list)  # placed in `before`
    findings_after: list[Finding] = field(default_factory=list)  # the same ones, placed in `after`
    changes: list[TextChange] = field(default_factory=list)  # the whole text, or each changed cell
    root: Path | None = None  # of its project
    is_new: bool = False  # it does not exist yet, and `before` is empty
    is_support: bool = False  # it is written only for the files that need it
    needs: frozenset[Path] = frozenset()  # the support files that must be written before it

    @property
    def changed(self) -> bool:
        return self.old != self.new

    @property
    def verdict(self) -> Level | None:
        return max((finding.level for finding in self.findings), default=None)


@dataclass
class Result:
    files: list[FileResult] = field(default_factory=list)  # every file that PATH names, in path order
    together: list[frozenset[Path]] = field(default_factory=list)  # files to be written all or none
    errors: list[str] = field(default_factory=list)  # paths that could not be read or written
    warnings: list[str] = field(default_factory=list)
    written: bool = False
    scraps: dict[Path, list[Path]] = field(default_factory=dict)  # by project: left by an interrupted run
    programs_before: list[Program] = field(default_factory=list)  # with causes placed in the old text
    programs_after: list[Program] = field(default_factory=list)  # the same, placed in the new text

    @property
    def programs(self) -> list[Program]:
        """The entry points in PATH as migrated, with causes placed in the files as they now are on disk."""
        return self.programs_after if self.written else self.programs_before

    @property
    def findings(self) -> list[Finding]:
        """Every finding, placed in the files as they now are on disk."""
        return [f for file in self.files for f in (file.findings_after if self.written else file.findings)]

    @property
    def exit_status(self) -> int:
        if self.errors:
            return 2
        pending = not self.written and any(file.changed for file in self.files)
        return int(pending or any(finding.level.is_leftover for finding in self.findings))


def merged(parts: Sequence[Result]) -> Result:
    whole = Result(written=bool(parts) and all(part.written for part in parts))
    for part in parts:
        whole.files += part.files
        whole.together += part.together
        whole.programs_before += part.programs_before
        whole.programs_after += part.programs_after
        whole.errors += part.errors
        whole.warnings += part.warnings
        for root, scraps in part.scraps.items():
            whole.scraps.setdefault(root, []).extend(scraps)
    return whole
