"""Read the list of repositories."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from tf1migrate.batch.errors import BatchError

_URL = re.compile(r"[a-z][a-z0-9+]*://|(\w[\w.-]*@)?\w[\w.-]+:(?!:)", re.IGNORECASE)
_QUOTED = re.compile(r"""(["'])(?P<source>.+?)\1(\s+(?P<ref>[^\s#]\S*))?(\s+#.*)?""")
_COMMENT = re.compile(r"(^|\s)#.*")
_QUERY = re.compile(r"(https?://[^\s?#]*)[?#][^\s']*", re.IGNORECASE)
_CREDENTIALS = re.compile(
    r"""(?ix) (?<=://) [^/\s:\[]* : (?!\d*/) \S* @  # a password, which may hold a slash, unlike a port
    | \A [^/\s:@]+ : [^/\s]* @  # the same, where the scheme was forgotten
    | (?: (?<=http://) | (?<=https://) ) [^/\s]* @  # a token as the user's name"""
)


def without_credentials(text: str) -> str:
    return _QUERY.sub(r"\1", _CREDENTIALS.sub("", text))


@dataclass(frozen=True)
class ManifestEntry:
    source: str  # a URL or an absolute path, so never the shape of an option
    ref: str | None = None

    @property
    def public_source(self) -> str:
        return without_credentials(self.source)

    @property
    def title(self) -> str:
        return f"{self.public_source} {self.ref or ''}".strip()

    @property
    def name(self) -> str:
        """The name of its folder, which depends neither on other lines nor on a token in the URL."""
        last = re.split(r"[/\\:]", self.public_source.removesuffix(".git").rstrip("/\\"))[-1]
        stem = re.sub(r"[^A-Za-z0-9_.-]+", "-", last).strip(".-")[:40] or "repository"
        digest = hashlib.sha256(os.fsencode(f"{self.public_source}\n{self.ref or ''}")).hexdigest()
        return f"{stem}-{digest[:10]}"


def read(path: Path) -> list[ManifestEntry]:
    """The entries in order, each once. Local paths are taken from the manifest's folder."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BatchError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise BatchError(f"{path} is not UTF-8 text; save it as UTF-8")
    entries = (_entry(line.strip(), path.parent) for line in text.splitlines())
    if found := {entry.name: entry for entry in entries if entry}:
        return list(found.values())
    raise BatchError(f"{path} names no repository; write a path or git URL on each line")


def _entry(line: str, folder: Path) -> ManifestEntry | None:
    if quoted := _QUOTED.fullmatch(line):
        return ManifestEntry(_located(quoted["source"], folder), quoted["ref"])
    line = _COMMENT.sub("", line).strip()
    if not line:
        return None
    source, *ref = [line] if os.path.exists(_located(line, folder)) else line.rsplit(maxsplit=1)
    return ManifestEntry(_located(source, folder), *ref)


def _located(source: str, folder: Path) -> str:
    local = os.path.realpath(folder / os.path.expanduser(source))
    return source.rstrip("/") if _URL.match(source) and not os.path.exists(local) else local
