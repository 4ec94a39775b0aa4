"""Turn a finished workspace into bytes, and into findings placed in the old and the new files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from tf1migrate.core.findings import Finding, Location
from tf1migrate.core.guard import failure
from tf1migrate.core.result import FileResult
from tf1migrate.engine.checks import check_finished
from tf1migrate.engine.places import PlaceMap
from tf1migrate.engine.todo import with_todos
from tf1migrate.engine.workspace import Noted, Workspace, relocated
from tf1migrate.source.discovery import is_side_file, shown
from tf1migrate.source.reading import Files


def joined(groups: Iterable[frozenset[Path]]) -> list[frozenset[Path]]:
    """Merge the groups that share a file."""
    group_of: dict[Path, frozenset[Path]] = {}
    for group in groups:
        merged = group.union(*{group_of[path] for path in group if path in group_of})
        group_of |= dict.fromkeys(merged, merged)
    return sorted(set(group_of.values()), key=min)


class Outcome:
    def __init__(self, workspace: Workspace, files: Files) -> None:
        self.workspace = workspace
        self.files = files
        self.original = {path: document.text for path, document in files.documents.items()}
        self.final = dict(workspace.texts)
        self.noted: dict[Path, list[Noted]] = defaultdict(list)
        for noted in workspace.noted:
            self.noted[noted.finding.location.path].append(noted)
        self._maps: dict[tuple[str, str], PlaceMap] = {}

    def results(self, chosen: Iterable[Path]) -> list[FileResult]:
        for path in self.workspace.project.writable:
            try:
                check_finished(self.original[path], self.final[path])
                self.files.documents[path].encode(self.final[path])
            except Exception as error:
                self._revert(path, error)
        results = [self._result(path) for path in sorted(chosen) if path in self.files.on_disk]
        return [file for file in results if file.changed or file.findings or not is_side_file(file.path)]

    def _revert(self, culprit: Path, error: Exception) -> None:
        groups = joined(self.workspace.together)
        for path in next((group for group in groups if culprit in group), [culprit]):
            self.final[path] = self.original[path]
            finding = failure(path, error, f"the migration of {shown(culprit)}")
            self.noted[path] = [Noted(finding, self.original)]

    def _result(self, path: Path) -> FileResult:
        data = self.files.on_disk[path]
        file = FileResult(path, data, data, root=self.workspace.project.root)
        self._maps.clear()
        if document := self.files.documents.get(path):
            project = self.workspace.project
            if self.workspace.options.todo and path in project.writable and path in project.modules:
                findings = self._placed(path, partial(self._carry, self.final))
                if project.modules[path].parses:
                    self.final[path] = with_todos(self.final[path], findings)
            file.after = document.encode(self.final[path])
            file.changes = document.changes(document.text, self.final[path])
        before = self._placed(path, partial(self._locate, self.original))
        after = self._placed(path, partial(self._locate, self.final))
        pairs = sorted(dict(zip(before, after, strict=True)).items(), key=lambda pair: _order(pair[0]))
        file.findings, file.findings_after = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
        return file

    def _placed(self, path: Path, move: Callable[[Mapping[Path, str], Location], Location]) -> list[Finding]:
        return [relocated(finding, partial(move, seen)) for finding, seen in self.noted.get(path, ())]

    def _carry(self, target: Mapping[Path, str], seen: Mapping[Path, str], place: Location) -> Location:
        if place.cell is not None or place.path not in seen or seen[place.path] == target[place.path]:
            return place
        versions = (seen[place.path], target[place.path])
        if versions not in self._maps:
            self._maps[versions] = PlaceMap(*versions)
        return self._maps[versions](place)

    def _locate(self, target: Mapping[Path, str], seen: Mapping[Path, str], place: Location) -> Location:
        if place.cell is not None or place.path not in target:
            return place
        return self.files.documents[place.path].locate(target[place.path], self._carry(target, seen, place))


def _order(finding: Finding) -> tuple[int, int, int, str, str]:
    place = finding.location
    return (place.cell or 0, place.line, place.column, finding.rule, finding.message)
