"""Turn a finished workspace into final texts, and into findings placed in the old and the new files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache, partial
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.codemods.file_rules import DECLINED
from tf1migrate.codemods.rules import REMOVED
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import failure, is_debugging
from tf1migrate.core.result import FileResult, Result
from tf1migrate.engine.checks import check_finished
from tf1migrate.engine.programs import Programs
from tf1migrate.engine.support_files import deliver
from tf1migrate.engine.todo import with_todos
from tf1migrate.engine.verdicts import Leftover, judged
from tf1migrate.engine.workspace import Noted, Workspace, relocated
from tf1migrate.source.discovery import Tree, shown
from tf1migrate.source.places import PlaceMap
from tf1migrate.source.reading import Files
from tf1migrate.source.side_files import is_side_file


class Outcome:
    def __init__(self, tree: Tree, workspace: Workspace, files: Files) -> None:
        self.tree, self.workspace, self.files = tree, workspace, files
        self.original = {path: document.text for path, document in files.documents.items()}
        self.final = dict(workspace.texts)
        self._place_map = lru_cache(maxsize=32)(PlaceMap)
        self._warnings: list[str] = []
        self._reverted: dict[Path, Finding] = {}

    def result(self) -> Result:
        tree, files, project = self.tree, self.files, self.workspace.project
        for path, error in list(self._errors(sorted(project.writable))):
            self._revert(path, error)
        changed = [m for path, m in project.modules.items() if self.final[path] != self.original[path]]
        support = deliver(project, changed)
        self.workspace.note(support.findings)
        paths = sorted(files.on_disk.keys() & tree.chosen)
        if self.workspace.options.todo:
            self.final |= dict(self._with_todos(paths))
        results = [f for f in map(self._file, paths) if f.changed or f.findings or not is_side_file(f.path)]
        for file in results:
            file.needs = support.needs.get(file.path, frozenset())
        result = Result(
            sorted([*results, *support.files], key=lambda file: file.path),
            joined([*self.workspace.together, *files.undone]),
            list(files.errors),
            scraps={tree.root: files.scraps},
        )
        result.warnings += self._warnings
        try:
            self._add_programs(result)
        except Exception as error:
            if is_debugging():
                raise
            result.warnings.append(f"no program has a verdict, because of {type(error).__name__}: {error}")
        return result

    def _add_programs(self, result: Result) -> None:
        workspace = self.workspace
        noted = {file.path for file in result.files if file.changed or file.findings}
        noted |= {one.finding.location.path for one in workspace.unlisted}
        programs = Programs(workspace.project, self.files, self.tree.chosen, noted)
        origins: dict[Finding, Noted] = {}
        leftovers: dict[Finding, Leftover] = {}
        listed = [one for some in self.noted.values() for one in some]
        for is_listed, notes in ((True, listed), (False, workspace.unlisted)):
            for one in (one for one in notes if one.finding.level > Level.MIGRATED):
                finding = one.finding._replace(
                    location=self._moved(one.texts, workspace.texts, one.finding.location)
                )
                origins.setdefault(finding, one)
                leftovers.setdefault(finding, Leftover(finding, is_listed))

        @cache
        def placed(finding: Finding, is_after: bool) -> Finding:
            finding, seen = origins.get(finding) or Noted(finding, workspace.texts)
            return relocated(finding, partial(self._shown, seen, self.final if is_after else self.original))

        for program in judged(programs, leftovers.values(), workspace.options):
            for is_after, found in ((False, result.programs_before), (True, result.programs_after)):
                causes = (cause._replace(finding=placed(cause.finding, is_after)) for cause in program.causes)
                found.append(program._replace(causes=tuple(causes)))

    @cached_property
    def noted(self) -> dict[Path, list[Noted]]:
        by_file: dict[Path, list[Noted]] = defaultdict(list)
        for noted in self.workspace.noted:
            by_file[noted.finding.location.path].append(noted)
        for path, finding in self._reverted.items():
            earlier = [noted for noted in by_file[path] if noted.finding.rule == finding.rule]
            by_file[path] = earlier or [Noted(finding, self.original)]  # the first fault is the cause
        return by_file

    def _errors(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Exception]]:
        for path in paths:
            try:
                check_finished(self.original[path], self.final[path])
                if self.final[path] != self.original[path]:
                    self.files.documents[path].encode(self.final[path])
            except Exception as error:
                yield path, error

    def _revert(self, culprit: Path, error: Exception) -> None:
        groups = joined(self.workspace.together)
        for path in next((group for group in groups if culprit in group), [culprit]):
            self.final[path] = self.original[path]
            self._reverted.setdefault(path, failure(path, error, f"the migration of {shown(culprit)}"))

    def _with_todos(self, paths: list[Path]) -> Iterator[tuple[Path, str]]:
        project = self.workspace.project
        for path in paths:
            module = project.modules.get(path)
            if module and self.noted[path] and path in project.writable and module.parses:
                in_text = [
                    finding._replace(location=self._carried(finding.location, seen, self.final[path]))
                    for finding, seen in self.noted[path]
                    if finding.location.cell is None
                ]
                outcome = with_todos(Module(path, self.final[path]), in_text)
                if isinstance(outcome, Exception):
                    self._warnings.append(f"{shown(path)} gets no TODO comments: {outcome}")
                else:
                    yield path, outcome.module.text

    def _file(self, path: Path) -> FileResult:
        file = FileResult(path, self.files.on_disk[path], self.files.on_disk[path], root=self.tree.root)
        if document := self.files.documents.get(path):
            text = self.final[path]
            file.after = document.content if text == document.text else document.encode(text)
            file.changes = document.changes(document.text, text)
        before, after = self._placed(path, self.original), self._placed(path, self.final)
        placed = _with_declines_merged(dict(zip(before, after, strict=True)))
        pairs = sorted(placed.items(), key=lambda pair: _order(pair[0]))
        file.findings, file.findings_after = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        return file

    def _placed(self, path: Path, target: Mapping[Path, str]) -> list[Finding]:
        return [relocated(finding, partial(self._shown, seen, target)) for finding, seen in self.noted[path]]

    def _shown(self, seen: Mapping[Path, str], target: Mapping[Path, str], place: Location) -> Location:
        """A place as a person sees it in the target version: in a notebook, by cell."""
        if place.cell is not None or (text := target.get(place.path)) is None:
            return place
        return self.files.documents[place.path].locate(text, self._carried(place, seen, text))

    def _moved(self, seen: Mapping[Path, str], target: Mapping[Path, str], place: Location) -> Location:
        is_in_text = place.cell is None and place.path in target
        return self._carried(place, seen, target[place.path]) if is_in_text else place

    def _carried(self, place: Location, seen: Mapping[Path, str], target: str) -> Location:
        """A place, moved from the text that its stage saw to the target text."""
        source = seen[place.path]
        if source == target:
            return place
        history = self.workspace.histories[place.path]
        return history.carried(place, source, target) or self._place_map(source, target)(place)


def _with_declines_merged(placed: dict[Finding, Finding]) -> dict[Finding, Finding]:
    """A name that is missing in TF2 because its change was skipped gets one finding, with that cause."""
    declined = {new.location for new in placed.values() if new.rule == DECLINED.name}
    broken = {new.location for new in placed.values() if new.rule == REMOVED.name} & declined
    merged = {}
    for old, new in placed.items():
        if new.location not in broken or new.rule not in (DECLINED.name, REMOVED.name):
            merged[old] = new
        elif new.rule == DECLINED.name:
            merged[old._replace(level=Level.BLOCKED)] = new._replace(level=Level.BLOCKED)
    return merged


def _order(finding: Finding) -> tuple[int, int, int, str, str]:
    place = finding.location
    return (place.cell or 0, place.line, place.column, finding.rule, finding.message)
