"""What comes before the rules: report the files that cannot be read, and convert Python 2."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.modes import original_entry_points
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_programs import program_modules
from tf1migrate.codemods.file_rules import OUTSIDE_PATH, UNREADABLE
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.project.notebook_magics import tf1_installed
from tf1migrate.codemods.project.python2.stage import keep_meaning
from tf1migrate.codemods.project.python2.syntax import conversion
from tf1migrate.codemods.project.requirement_lines import installs_tf1
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options
from tf1migrate.engine.workspace import Workspace
from tf1migrate.source.discovery import Tree, shown
from tf1migrate.source.limits import MAX_DEPTH, deepest_line
from tf1migrate.source.reading import Files
from tf1migrate.source.side_files import is_side_file
from tf1migrate.source.tokens import imports_in, syntax_error

_IMPORTS_TENSORFLOW = re.compile(r"\b(?:from|import)\b[\w \t,.]{1,200}?\b(?:tensorflow|keras)\b")
_PYTHON = f"Python {sys.version_info.major}.{sys.version_info.minor}"


def uses_tensorflow(text: str) -> bool:
    return ("tensorflow" in text or "keras" in text) and bool(_IMPORTS_TENSORFLOW.search(text))


class _Inspection(NamedTuple):
    is_unparsed: bool = False
    too_deep_at: int | None = None


class Intake:
    """A repository's broken file matters only if it is named, or is part of a TensorFlow program."""

    def __init__(self, tree: Tree, files: Files, workspace: Workspace) -> None:
        self.tree = tree
        self.files = files
        self.workspace = workspace
        self.project = project = workspace.project
        self.texts = {path: module.text for path, module in project.modules.items()} | {
            path: files.rough_texts[path] for path in files.unreadable if not is_side_file(path)
        }
        self.direct = {path for path, text in self.texts.items() if uses_tensorflow(text)}
        self.out_of_reach = project.modules.keys() - tree.chosen - tree.excluded

    def run(self) -> None:
        plans = [plan for path in sorted(self.tree.chosen) for plan in guarded(path, self._file_plans, path)]
        paths = sorted(self.project.modules.keys() & (self.tree.chosen if self.direct else self.tree.named))
        self.workspace.apply([*plans, *self._syntax_plans([self.project.modules[path] for path in paths])])
        self.workspace.take_as_original()
        converted = {p for p in paths if self.workspace.project.modules[p] is not self.project.modules[p]}
        self.workspace.run(partial(keep_meaning, converted))
        self.workspace.take_as_original()
        self.workspace.run(_note_originals)

    def _file_plans(self, path: Path) -> Iterator[Plan]:
        if error := self.files.unreadable.get(path):
            if self._matters(path, as_helper=not error.is_limit):
                yield _refusal(Location(path, error.line), str(error))
        elif path in self.tree.links:
            if path in self.direct:
                message = (
                    f"this links to {shown(path.resolve())}, outside the project; run again on that file"
                )
                yield _report(OUTSIDE_PATH.finding(Level.REVIEW, Location(path), message))
        elif path in self.project.modules and path.suffix == ".ipynb":
            yield from self._cells_left_out(path)

    def _syntax_plans(self, modules: list[Module]) -> Iterator[Plan]:
        unparsed = []
        for module in modules:
            path, found = module.path, _inspect(module)
            module.parses = not (found.is_unparsed or found.too_deep_at)
            if found.too_deep_at and self._matters(path, as_helper=False):
                reason = f"its code is nested too deeply (the limit is {MAX_DEPTH} levels); split this up"
                yield _refusal(Location(path, found.too_deep_at), reason)
            elif found.is_unparsed and self._matters(path):
                unparsed.append(module)
        for plan in plans_of_each(self.project, unparsed, _convert_or_refuse):
            if plan.edits.keys() <= self.direct or plan.edits.keys() <= self._program:
                yield plan
        if self.out_of_reach:
            users = (module for module in modules if module.path in self.direct)
            yield from plans_of_each(self.project, users, self._helpers_out_of_reach)

    def _cells_left_out(self, path: Path) -> Iterator[Plan]:
        from tf1migrate.source.notebook import Notebook

        notebook = self.files.documents[path]
        assert isinstance(notebook, Notebook)
        for cell, error in notebook.broken:
            if uses_tensorflow(cell.source) or self._matters(path):
                place = Location(path, (error.lineno or 1) + cell.header.count("\n"), 1, cell.number)
                yield _refusal(place, _cannot_parse(error), "cell")
        for cell in notebook.foreign:
            for line in installs_tf1(cell.source):
                yield tf1_installed(Location(path, line, 1, cell.number))
            if uses_tensorflow(cell.source):
                reason = "its magic hides the code from the rules; move the code to a file, and run again"
                yield _refusal(Location(path, cell=cell.number), reason, "cell")

    def _helpers_out_of_reach(self, project: Project, module: Module) -> Iterator[Plan]:
        for helper in project.imports(module):
            if helper.path in self.out_of_reach and not helper.parses:
                stem = helper.path.parent.name if helper.path.stem == "__init__" else helper.path.stem
                imports: list[ast.stmt] = [n for n in module.index.imports if stem in module.source(n)]
                place = module.location(imports[0]) if imports else Location(module.path)
                message = (
                    f"this imports {shown(helper.path)}, which {_PYTHON} cannot parse; "
                    "run again with that file in PATH"
                )
                yield _report(OUTSIDE_PATH.finding(Level.BLOCKED, place, message))

    def _matters(self, path: Path, as_helper: bool = True) -> bool:
        if is_side_file(path):
            return bool(self.direct) and "tensorflow" in self.files.rough_texts[path].lower()
        return path in self.tree.named or path in self.direct or (as_helper and path in self._program)

    @cached_property
    def _program(self) -> set[Path]:
        """The files that use TensorFlow, those that import them, and all that these import.

        Worked out on the import statements alone, as the files in question do not parse.
        """
        outlines = [Module(path, imports_in(text)) for path, text in self.texts.items()]
        outline = Project(self.project.root, outlines, frozenset())
        users = outline.closure((m for m in outlines if m.path in self.direct), outline.importers)
        return {module.path for module in outline.closure(users, outline.imports)}


def _note_originals(project: Project, options: Options) -> list[Plan]:
    """Later stages ask about the original, whose trees are dropped as they are replaced."""
    original_entry_points(project)
    project.note_original_facts(m for m in program_modules(project) if m.path in project.writable)
    return []


def _inspect(module: Module) -> _Inspection:
    if module.parses:
        return _Inspection(too_deep_at=deepest_line(module.nodes))
    error = syntax_error(module.text)
    if error is None:  # the parser ran out of stack
        return _Inspection(too_deep_at=1)
    is_parsers_limit = error.msg.startswith("too ")
    return _Inspection(too_deep_at=error.lineno or 1) if is_parsers_limit else _Inspection(is_unparsed=True)


def _convert_or_refuse(project: Project, module: Module) -> Iterator[Plan]:
    error = syntax_error(module.text) or SyntaxError("")
    place = Location(module.path, error.lineno or 1, error.offset or 1)
    yield conversion(module, place) or _refusal(place, _cannot_parse(error))


def _cannot_parse(error: SyntaxError) -> str:
    return (
        f"{_PYTHON} cannot parse it ({error.msg}), and it is not Python 2; mend the syntax or, if that is "
        "newer, run tf1migrate on a newer Python"
    )


def _refusal(place: Location, reason: str, what: str = "file") -> Plan:
    return _report(UNREADABLE.finding(Level.BLOCKED, place, f"this {what} was not migrated: {reason}"))


def _report(finding: Finding) -> Plan:
    return Plan(finding.rule, findings=[finding])
