"""What the user asked to have verified."""

from __future__ import annotations

import ast
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from tf1migrate.core.options import Options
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
    skip_lines: str | None = None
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
            "--skip-lines": self.skip_lines,
            "--record": self.record,
        }
        if self.golden and (flags := [flag for flag, value in recorded.items() if value]):
            raise VerifyError(f"--golden repeats what was recorded, so it cannot be used with {flags[0]}")
        if self.runs and not self.pipelines and (self.arguments or self.data or self.batches):
            raise VerifyError("--arg, --data and --batches apply to pipelines; with --run, add --pipeline")
        if self.skip_lines and not self.runs:
            raise VerifyError("--skip-lines applies to --run")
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
                text = repr(self._within_copy(text))
            found[name] = text.strip()
        return found

    def commands(self) -> list[list[str]]:
        return [self._command(line) for line in self.runs]

    def _command(self, line: str) -> list[str]:
        try:
            words = [self._within_copy(word) for word in shlex.split(line)]
        except ValueError as error:
            raise VerifyError(f"--run {line!r}: {error}") from None
        if words and re.fullmatch(r"python[\d.]*", words[0]):
            del words[0]
        if len(words) > 1 and words[0] == "-m":
            return words
        for script in (self.root / words[0], Path(words[0]).resolve()) if words else ():
            if script.is_file() and script.resolve().is_relative_to(self.root):
                return [script.resolve().relative_to(self.root).as_posix(), *words[1:]]
        raise VerifyError(f"--run {line!r} must start with a script in {self.root}, or with -m MODULE")

    def _within_copy(self, word: str) -> str:
        """An absolute path into the project would let the code write there."""
        return re.sub(rf"(^|=){re.escape(str(self.root))}(?=/|$)", r"\1.", word)


def folder_of(path: Path) -> Path:
    return path.resolve() if path.is_dir() else path.resolve().parent
