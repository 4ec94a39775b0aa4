"""The command lines of --run and --prepare. No shell runs them."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from tf1migrate.verify.outcome import VerifyError

_OPERATORS = {"&&", "||", "|", ";", ">", ">>", "2>", "2>&1", "&"}


@dataclass(frozen=True)
class Command:
    words: list[str]  # a script's path from the project's root, or -m and a module; then the arguments
    cwd: str = "."
    stdin: str | None = None  # a path from `cwd`

    @property
    def name(self) -> str:
        first = self.words[0] if self.words[0] == "-m" else os.path.relpath(self.words[0], self.cwd)
        name = shlex.join([first, *self.words[1:]])
        name += f" < {shlex.quote(self.stdin)}" if self.stdin else ""
        return name if self.cwd == "." else f"cd {shlex.quote(self.cwd)} && {name}"


def parse(flag: str, line: str, root: Path, cwd: str | None) -> Command:
    """`[cd DIR &&] [python] SCRIPT|-m MODULE [ARGS] [< FILE]`"""
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise VerifyError(f"{flag} {line!r}: {error}") from None
    if words[:1] == ["cd"] and words[2:3] == ["&&"]:
        cwd, words = words[1], words[3:]
    folder = _folder(root, cwd or ".")
    words = [within_copy(word, root, os.path.relpath(root, folder)) for word in words]
    unquoted = line.split()
    if operators := [word for word in words if word in _OPERATORS and word in unquoted]:
        raise VerifyError(f"{flag} {line!r} is run by no shell, so it cannot hold {operators[0]}")
    stdin = None
    if words[-2:-1] == ["<"] and "<" in unquoted:
        words, stdin = words[:-2], words[-1]
    if words and re.fullmatch(r"python[\d.]*", words[0]):
        del words[0]
    if len(words) < 2 or words[0] != "-m":
        scripts = (base / words[0] for base in (folder, root, Path.cwd()) if words)
        script = next((one for one in scripts if one.is_file() and one.resolve().is_relative_to(root)), None)
        if script is None:
            raise VerifyError(f"{flag} {line!r} must start with a script in {root}, or with -m MODULE")
        words[0] = script.resolve().relative_to(root).as_posix()
    return Command(words, folder.relative_to(root).as_posix(), stdin)


def within_copy(word: str, root: Path, replacement: str = ".") -> str:
    """An absolute path into the project would lead the code out of its copy."""
    return re.sub(rf"(^|[=,]){re.escape(str(root))}(?=[/,]|$)", lambda found: found[1] + replacement, word)


def _folder(root: Path, name: str) -> Path:
    for folder in ((root / name).resolve(), Path(name).resolve()):
        if folder.is_dir() and folder.is_relative_to(root):
            return folder
    raise VerifyError(f"cannot run in {name}: it is not a folder in {root}")
