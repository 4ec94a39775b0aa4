"""The files beside the code that name its requirements."""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path
from typing import NamedTuple

LIST_SUFFIXES = (".txt", ".in", ".pip")

_NAME = re.compile(
    r".*(requirements|constraints).*\.(txt|in|pip)|setup\.cfg|pyproject\.toml|environment.*\.ya?ml|Pipfile"
    r"|Dockerfile([._-].*)?|.*\.dockerfile",
    re.IGNORECASE,
)
_INCLUDE = re.compile(
    r"""(?mx) ^[ \t]* ( -[rc][ \t]* | --(?:requirement|constraint)[ \t=]+ ) (?:\\\n\s*)?
    (?: "([^"\n]+)" | '([^'\n]+)' | (\S+) )"""
)


class Include(NamedTuple):
    offset: int
    path: Path
    is_constraint: bool


def has_side_name(path: str) -> bool:
    """Whether a search takes it by its name. Other lists are found through the files that include them."""
    folder, name = os.path.split(path)
    is_in_folder = os.path.basename(folder).lower() == "requirements" and name.endswith(LIST_SUFFIXES)
    return is_in_folder or bool(_NAME.fullmatch(name))


def is_side_file(path: Path) -> bool:
    return is_list(path) or (path.suffix not in (".py", ".pyw", ".ipynb") and has_side_name(path.name))


def is_list(path: Path) -> bool:
    """Whether it is in pip's format."""
    return path.suffix.lower() in LIST_SUFFIXES


def includes(path: Path, text: str) -> list[Include]:
    """Each `-r` and `-c`."""
    found = []
    for line in _INCLUDE.finditer(text.replace("\0", "")):
        target = os.path.realpath(path.parent / (line[2] or line[3] or line[4]))
        found.append(Include(line.start(), Path(target), "-c" in line[1]))
    return found


def encoding_of(data: bytes) -> str:
    """For a file that cannot declare one. PowerShell's `>` writes UTF-16."""
    if data.startswith(codecs.BOM_UTF16_LE) or data[1:4:2] == b"\0\0":
        return "utf-16-le"
    return "utf-16-be" if data.startswith(codecs.BOM_UTF16_BE) or data[0:3:2] == b"\0\0" else "utf-8"


def decoded(data: bytes, errors: str = "strict") -> str:
    """With LF line ends, and no BOM."""
    return re.sub(r"\r\n?", "\n", data.decode(encoding_of(data), errors).removeprefix("\ufeff"))
