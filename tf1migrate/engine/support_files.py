"""The files of `tf1_support` that the migrated code imports."""

from __future__ import annotations

import ast
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.support_homes import support_home
from tf1migrate.analysis.tf_references import Route, mentions
from tf1migrate.catalog import support
from tf1migrate.codemods.rules import SUPPORT_CODE
from tf1migrate.core.findings import Finding, Level
from tf1migrate.core.imports import SUPPORT
from tf1migrate.core.result import FileResult, TextChange
from tf1migrate.source.discovery import shown

_HEADER = "# Written by tf1migrate. Once edited, this file is never overwritten. Digest: {}\n"
_DIGEST = re.compile(rb"\A.*Digest: (\w+)\r?\n")


class Delivery(NamedTuple):
    files: list[FileResult]
    needs: dict[Path, frozenset[Path]]  # for each user's file, the support files that are written for it
    findings: list[Finding]


def deliver(project: Project, changed: list[Module]) -> Delivery:
    files: dict[Path, FileResult | None] = {}
    needs: dict[Path, frozenset[Path]] = {}
    findings: list[Finding] = []
    for module in changed:
        paths = set()
        for folder, needed in _needed(project, module):
            paths.add(path := folder / SUPPORT / f"{needed.name}.py")
            if path not in files:
                files[path] = _file(project.root, path, needed.source)
        needs[module.path] = frozenset(path for path in paths if files[path])
        findings += _lacking(project, module, {path for path in paths if not files[path]})
    return Delivery([file for file in files.values() if file], needs, findings)


def _needed(project: Project, module: Module) -> Iterator[tuple[Path, support.SupportModule]]:
    known = support.modules()
    names = {
        alias.name
        for statement in (module.index.imports if module.parses else ())
        if (getattr(statement, "module", None) or "").rpartition(".")[2] == SUPPORT
        for alias in statement.names
        if alias.name in known
    }
    for folder in sorted(support_home(project, module).folders) if names else ():
        for name in ("__init__", *sorted(names)):
            yield from ((folder, needed) for needed in known[name].closure)


def _file(root: Path, path: Path, source: str) -> FileResult | None:
    """None if the file is as it should be, or is the user's."""
    text = _HEADER.format(_digest(source.encode())) + source
    if not os.path.lexists(path):
        change = TextChange(path, None, "", text)
        return FileResult(path, b"", text.encode(), changes=[change], root=root, is_new=True, is_support=True)
    with suppress(OSError):
        before = path.read_bytes()
        stated = _DIGEST.match(before)
        is_unedited = stated and stated[1].decode() == _digest(before[stated.end() :])
        if (
            stated
            and is_unedited
            and not path.is_symlink()
            and stated[1].decode() != _digest(source.encode())
        ):
            change = TextChange(path, None, before.decode(errors="replace"), text)
            return FileResult(path, before, text.encode(), changes=[change], root=root, is_support=True)
    return None


def _digest(body: bytes) -> str:
    """Git may change line ends on checkout, which is no edit."""
    return hashlib.sha256(body.replace(b"\r\n", b"\n")).hexdigest()[:12]


def _lacking(project: Project, module: Module, kept: set[Path]) -> Iterator[Finding]:
    """A file that stays as the user has it may lack what the new code uses."""
    defined = {path: _defined_in(path) for path in sorted(kept)}
    for mention in mentions(project, module) if kept else ():
        topic, _, member = mention.name.spelling.partition(".")
        for path in defined if mention.name.route is Route.SUPPORT and member else ():
            if path.stem == topic and defined[path].isdisjoint((member, "*", "__getattr__")):
                message = (
                    f"{shown(path)} has no `{member}`, and is not overwritten since it is not as tf1migrate "
                    "wrote it; add that, or undo this run, move the file away and run again"
                )
                yield SUPPORT_CODE.finding(Level.BLOCKED, module.location(mention.node), message)


def _defined_in(path: Path) -> set[str]:
    try:
        return set(Module(path, ast.unparse(ast.parse(path.read_bytes()))).index.top.bindings)
    except (OSError, SyntaxError, ValueError):
        return set()
