"""Turn a finished workspace into final texts, and into findings placed in the old and the new files."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from tf1migrate.codemods.file_rules import DECLINED
from tf1migrate.codemods.rules import REMOVED
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import failure
from tf1migrate.engine.checks import check_finished
from tf1migrate.engine.todo import with_todos
from tf1migrate.engine.workspace import Noted, Workspace, relocated
from tf1migrate.source.discovery import shown
from tf1migrate.source.places import PlaceMap
from tf1migrate.source.reading import Files


class Texts(NamedTuple):
    """What the stages made of a project. Every process knows all of it."""

    changed: dict[Path, str]
    together: set[frozenset[Path]]


class Placed(NamedTuple):
    """The findings of one file, which only its owner knows."""

    path: Path
    before: list[Finding]
    after: list[Finding]


class Outcome:
    def __init__(self, workspace: Workspace, files: Files) -> None:
        self.workspace = workspace
        self.files = files
        self.original = {path: document.text for path, document in files.documents.items()}
        self.final = dict(workspace.texts)
        self._place_map = lru_cache(maxsize=32)(PlaceMap)
        self._reverted: dict[Path, Finding] = {}

    @cached_property
    def noted(self) -> dict[Path, list[Noted]]:
        """To be asked once every stage has run."""
        by_file: dict[Path, list[Noted]] = defaultdict(list)
        for noted in self.workspace.noted:
            by_file[noted.finding.location.path].append(noted)
        for path, finding in self._reverted.items():
            earlier = [noted for noted in by_file[path] if noted.finding.rule == finding.rule]
            by_file[path] = earlier or [Noted(finding, self.original)]  # the first fault is the cause
        return by_file

    def texts(self, chosen: set[Path]) -> Texts:
        share = self.workspace.share
        errors = dict(self._errors(filter(share.owns, self.workspace.project.writable)))
        for path, error in sorted(pair for some in share.exchange("errors", errors) for pair in some.items()):
            self._revert(path, error)
        if self.workspace.options.todo:
            for texts in share.exchange("todos", dict(self._with_todos(self._own(chosen)))):
                self.final |= texts
        changed = {path: text for path, text in self.final.items() if text is not self.original[path]}
        return Texts(changed, self.workspace.together)

    def findings(self, chosen: set[Path]) -> list[Placed]:
        """To be asked after `texts`."""
        return [self._findings_of(path) for path in self._own(chosen)]

    def _own(self, chosen: set[Path]) -> list[Path]:
        return list(filter(self.workspace.share.owns, self.files.on_disk.keys() & chosen))

    def _errors(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Exception]]:
        for path in paths:
            try:
                check_finished(self.original[path], self.final[path])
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
                yield path, with_todos(self.final[path], in_text)

    def _findings_of(self, path: Path) -> Placed:
        before, after = self._placed(path, self.original), self._placed(path, self.final)
        placed = _with_declines_merged(dict(zip(before, after, strict=True)))
        pairs = sorted(placed.items(), key=lambda pair: _order(pair[0]))
        return Placed(path, [pair[0] for pair in pairs], [pair[1] for pair in pairs])

    def _placed(self, path: Path, target: Mapping[Path, str]) -> list[Finding]:
        """The findings as a person sees them in the target version: in a notebook, by cell."""

        def locate(seen: Mapping[Path, str], place: Location) -> Location:
            if place.cell is not None or (text := target.get(place.path)) is None:
                return place
            return self.files.documents[place.path].locate(text, self._carried(place, seen, text))

        return [relocated(finding, partial(locate, seen)) for finding, seen in self.noted[path]]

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
