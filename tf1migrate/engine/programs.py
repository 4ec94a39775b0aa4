"""The entry points of a migrated project, and the region of code that each leftover belongs to."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from tf1migrate.analysis import modes
from tf1migrate.analysis.callgraph.conditions import Condition
from tf1migrate.analysis.callgraph.flow import Flow
from tf1migrate.analysis.callgraph.links import Links
from tf1migrate.analysis.callgraph.regions import Region, Regions
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.names import names_of
from tf1migrate.analysis.origins import call_of
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.scopes import Function, parent
from tf1migrate.codemods.file_rules import UNREADABLE
from tf1migrate.codemods.project.imports.importable import REMOVED_MODULE
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.imports import SUPPORT
from tf1migrate.source.reading import Files
from tf1migrate.source.side_files import is_side_file
from tf1migrate.source.tokens import imports_in

_MAIN_BLOCK = re.compile(r"^if\b.*__main__", re.M)  # for a file that does not parse


class Programs:
    def __init__(self, project: Project, files: Files, chosen: set[Path], noted: set[Path]) -> None:
        """`noted` has the files with a change or a finding, which count even if they use no TensorFlow."""
        self.project = project
        self.modules = dict(project.modules)
        for path in files.unreadable.keys() - set(filter(is_side_file, files.unreadable)):
            self.modules[path] = stub = Module(path, files.rough_texts[path])
            stub.parses = False
        users = modes.original_entry_points(project)
        candidates = (self.modules[path] for path in sorted((users | noted) & chosen & self.modules.keys()))
        self.entries = [module for module in candidates if self._is_entry_point(module)]
        links = Links(project, self.modules)
        starts = links.starts(self.entries, [m.parses and modes.is_test(m) for m in self.entries])
        self.regions = links.regions
        self._starts = dict(zip(self.entries, starts, strict=True))

    def flow(self) -> Flow:
        """To be asked for last, as `region_of` may divide a region."""
        return Flow(self._starts, self.regions)

    def unparsed(self) -> Iterator[Finding]:
        """The files that a program loads and Python refuses, whether or not the findings name them."""
        for module in self.regions:
            if not module.parses:
                message = "this file cannot be read as Python 3; run tf1migrate on it to learn why"
                yield UNREADABLE.finding(Level.BLOCKED, Location(module.path), message)

    def region_of(self, finding: Finding, of_process: bool = False) -> Region | None:
        """None if no program loads its file. A finding of a process holds only where that file is started."""
        place = finding.location
        module = self.modules.get(place.path)
        if module is None or (regions := self.regions.get(module)) is None:
            return None
        if of_process:
            return self._starts.get(module)
        if not module.parses or place.cell is not None or finding.rule == UNREADABLE.name:
            return regions.load
        column = len(module.line(place.line)[: place.column - 1].encode())
        if (statement := regions.statement_at(place.line, column)) is None:
            return regions.load
        if finding.level is not Level.BLOCKED:
            return regions.around(statement)
        starting = [n for n in ast.walk(statement) if _start(n) == (place.line, column)]
        for node in starting:
            meaning = names_of(self.project, module).resolve(node) or ""
            if meaning.startswith(f"{SUPPORT}.{REMOVED_MODULE}.") and (call := call_of(node)):
                return _use_of_placeholder(regions, call)
        return regions.around(starting[-1] if starting else statement)

    def _is_entry_point(self, module: Module) -> bool:
        if module.parses:
            return modes.is_entry_point(self.project, module)
        return (
            module.path.suffix == ".ipynb"
            or bool(_MAIN_BLOCK.search(module.text))
            or not self._is_imported(module)
        )

    def _is_imported(self, module: Module) -> bool:
        word = module.path.parent.name if module.path.stem == "__init__" else module.path.stem
        others = (other for other in self.modules.values() if other is not module and word in other.text)
        readable = (other if other.parses else Module(other.path, imports_in(other.text)) for other in others)
        return any(word in other.import_words for other in readable)


def _start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def _use_of_placeholder(regions: Regions, call: ast.Call) -> Region:
    """It lets its module load, and raises when what it is part of is used."""
    above = parent(call)
    if isinstance(above, Function | ast.ClassDef):  # a decorator, or a base
        return regions.uses[above]
    if isinstance(above, ast.Assign) and isinstance(owner := parent(above), ast.ClassDef):
        return regions.uses[owner].option(Condition("`{}` is used", above.targets[0]))
    return regions.using(call)
