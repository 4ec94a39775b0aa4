"""The public Python API. Its values are copies, so that the engine's own may change."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Sequence

    from typing_extensions import TypedDict, Unpack

    from tf1migrate.core import findings, programs
    from tf1migrate.core.result import Result

    class Settings(TypedDict, total=False):
        select: Sequence[str]
        ignore: Sequence[str]
        exclude: Sequence[str]
        target: str
        pad_value: str | float
        todo: bool
        jobs: int


@dataclass(frozen=True)
class Finding:
    """One change made, or one thing left. In a notebook, `line` counts from the top of `cell`."""

    rule: str
    level: str  # "migrated", "repaired", "review", "compat" or "blocked"
    message: str
    path: Path
    line: int
    column: int
    cell: int | None


@dataclass(frozen=True)
class File:
    path: Path
    before: bytes
    after: bytes
    verdict: str | None  # the level of its worst finding

    @property
    def changed(self) -> bool:
        return self.before != self.after


@dataclass(frozen=True)
class Cause(Finding):
    """The first of the findings that a program reaches and that have one root."""

    places: int
    unless: str | None  # the condition under which this blocked code runs; the level is then "review"
    listed: bool  # False if it is ignored or outside the paths, and so not among the findings


@dataclass(frozen=True)
class Program:
    """An entry point: a script, a test or a notebook."""

    path: Path
    verdict: str  # the worst level that it reaches; "migrated" is native
    causes: tuple[Cause, ...]
    install: tuple[str, ...]
    checkpoints_load: bool | None  # None if it has none


@dataclass(frozen=True)
class Migration:
    """Paths are relative to the current folder, as the command prints them."""

    files: tuple[File, ...]
    findings: tuple[Finding, ...]
    patch: bytes
    errors: tuple[str, ...]
    warnings: tuple[str, ...]
    exit_status: int
    programs: tuple[Program, ...] = ()


def migrate(*paths: str | os.PathLike[str], write: bool = False, **settings: Unpack[Settings]) -> Migration:
    """Migrate files and folders. They change only if `write` is true.

    Settings override the project's own, and a wrong one raises ValueError.
    """
    from tf1migrate.engine import run
    from tf1migrate.runner import migrate_paths

    if not paths:
        raise TypeError("migrate() needs at least one path")
    result = migrate_paths([Path(path) for path in paths], settings)
    if write:
        run.write(result)
    return _public(result, Path.cwd())


def migrate_source(
    source: bytes, filename: str | os.PathLike[str] | None = None, **settings: Unpack[Settings]
) -> tuple[bytes, Migration]:
    """Migrate a file's content, and return the new content with the account of it. Nothing is written.

    With `filename`, the project around that path is read too. Findings are placed in the new content.
    """
    from tf1migrate.runner import migrate_bytes

    if not isinstance(source, bytes):
        raise TypeError("migrate_source() takes a file's bytes; for a string, pass source.encode()")
    result, base = migrate_bytes(source, None if filename is None else Path(filename), settings)
    result.written = True
    return result.files[0].after if result.files else source, _public(result, base)


def _public(result: Result, base: Path) -> Migration:
    from tf1migrate.report.diff import patch
    from tf1migrate.report.words import message, relative, verdict

    def finding(own: findings.Finding) -> Finding:
        at = own.location
        path = Path(relative(at.path, base))
        return Finding(own.rule, own.level.label, message(own, base), path, at.line, at.column, at.cell)

    def cause(own: programs.Cause) -> Cause:
        fields = asdict(finding(own.finding._replace(level=own.level)))
        return Cause(**fields, places=own.places, unless=own.unless or None, listed=own.is_listed)

    def program(own: programs.Program) -> Program:
        path, causes = Path(relative(own.path, base)), tuple(map(cause, own.causes))
        return Program(path, own.verdict.label, causes, own.install, own.checkpoints_load)

    return Migration(
        tuple(File(Path(relative(f.path, base)), f.before, f.after, verdict(f)) for f in result.files),
        tuple(map(finding, result.findings)),
        patch(result, base),
        tuple(result.errors),
        tuple(result.warnings),
        result.exit_status,
        tuple(map(program, result.programs)),
    )
