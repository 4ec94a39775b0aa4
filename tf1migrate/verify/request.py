"""What the user asked to have verified."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

from tf1migrate.core.options import Options
from tf1migrate.verify.commands import Command, parse, within_copy
from tf1migrate.verify.outcome import Tolerance, VerifyError

DEFAULT_BATCHES = 200
DEFAULT_TIMEOUT = 120.0


@dataclass(frozen=True)
class Request:
    path: Path
    migrated: Path | None = None
    tf1_python: str | None = None
    pipelines: tuple[str, ...] = ()  # module:function
    arguments: tuple[str, ...] = ()  # NAME=VALUE
    data: tuple[str, ...] = ()  # globs
    batches: int | None = None
    runs: tuple[str, ...] = ()  # command lines
    prepares: tuple[str, ...] = ()
    cwd: str | None = None
    skip_lines: str | None = None
    skip_files: tuple[str, ...] = ()  # globs
    tolerance: Tolerance = field(default_factory=Tolerance)
    timeout: float = DEFAULT_TIMEOUT
    record: Path | None = None
    golden: Path | None = None
    options: Options = field(default_factory=Options)

    def __post_init__(self) -> None:
        recorded = {
            "--tf1-python": self.tf1_python,
            "--pipeline": self.pipelines,
            "--arg": self.arguments,
            "--batches": self.batches,
            "--run": self.runs,
            "--prepare": self.prepares,
            "--cwd": self.cwd,
            "--skip-lines": self.skip_lines,
            "--skip-files": self.skip_files,
            "--record": self.record,
        }
        if self.golden and (flags := [flag for flag, value in recorded.items() if value]):
            raise VerifyError(f"--golden repeats what was recorded, so it cannot be used with {flags[0]}")
        if self.runs and not self.pipelines and (self.arguments or self.data or self.batches):
            raise VerifyError("--arg, --data and --batches apply to pipelines; with --run, add --pipeline")
        for flag in ("--skip-lines", "--skip-files"):
            if recorded[flag] and not self.runs:
                raise VerifyError(f"{flag} applies to --run")
        if self.cwd and not self.runs and not self.prepares:
            raise VerifyError("--cwd applies to --run and --prepare")
        if self.record and not self.record.parent.is_dir():
            raise VerifyError(f"cannot write {self.record}: its folder does not exist")
        try:
            re.compile(self.skip_lines or "")
        except re.error as error:
            raise VerifyError(f"--skip-lines is not a regular expression: {error}") from None

    @property
    def root(self) -> Path:
        return folder_of(self.path)

    def literals(self) -> dict[str, str]:
        """Each --arg as the text of a Python literal; a value that is none is a string."""
        found = {}
        for argument in self.arguments:
            name, equals, text = argument.partition("=")
            if not equals or not name:
                raise VerifyError(f"--arg takes NAME=VALUE, not {argument!r}")
            try:
                ast.literal_eval(text)
            except (ValueError, SyntaxError, TypeError):
                text = repr(within_copy(text, self.root))
            found[name] = text.strip()
        return found

    def commands(self) -> list[Command]:
        return [parse("--run", line, self.root, self.cwd) for line in self.runs]

    def preparations(self) -> list[Command]:
        return [parse("--prepare", line, self.root, self.cwd) for line in self.prepares]


def folder_of(path: Path) -> Path:
    return path.resolve() if path.is_dir() else path.resolve().parent
