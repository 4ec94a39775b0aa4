"""The project as the stages edit it, and the record of what they did."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.memory import sweep
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import survey_basics
from tf1migrate.codemods.file_rules import DECLINED, OUTSIDE_PATH, PYTHON2, UNREADABLE
from tf1migrate.core.edits import Edit, Plan, render
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import INTERNAL_ERROR, failure
from tf1migrate.core.imports import PREFIX, module_of
from tf1migrate.core.options import Options
from tf1migrate.core.result import Proposal
from tf1migrate.engine.checks import step_fault
from tf1migrate.engine.history import History, gaps_of
from tf1migrate.engine.suppression import Suppressions
from tf1migrate.engine.versions import advanced, forget_facts
from tf1migrate.source.discovery import shown
from tf1migrate.source.document import Document
from tf1migrate.source.lines import Gap

Stage = Callable[[Project, Options], Iterable[Plan]]
Decide = Callable[[Proposal], bool]

# Never skipped: the first resolves every other rule's stand-ins, and the rest say that work was not done.
_REQUIRED = ("imports", INTERNAL_ERROR.name, UNREADABLE.name, OUTSIDE_PATH.name)
_STAND_IN = re.compile(rf"{PREFIX}\w+")
_USUAL_NAMES = {"tensorflow.compat.v2": "tf", "tensorflow.compat.v1": "tf.compat.v1", "numpy": "np"}


class Noted(NamedTuple):
    """A finding, with the text of each file as its stage saw it."""

    finding: Finding
    texts: Mapping[Path, str]


class _Edited(NamedTuple):
    text: str
    gaps: list[Gap]


class _Fault(NamedTuple):
    plan: Plan
    finding: Finding


class Workspace:
    """It has every file's text, but edits, checks and keeps findings for only the files of its share."""

    def __init__(
        self, project: Project, documents: Mapping[Path, Document], options: Options, decide: Decide | None
    ) -> None:
        self.project = project
        self.documents = documents
        self.options = options
        self.decide = decide
        self.share = project.share
        self.texts = {path: document.text for path, document in documents.items()}
        self.histories = {path: History(self._version(path)) for path in self.texts}
        self.noted: list[Noted] = []
        self.together: set[frozenset[Path]] = set()
        self._suppressions: dict[Path, Suppressions] = {}

    def run(self, stage: Stage) -> None:
        plans = self._plans(stage)
        while preparing := [plan for plan in plans if plan.prepares]:
            texts = self.texts
            self.apply(_without_repeats(preparing))
            plans = [p for p in plans if not p.prepares] if self.texts is texts else self._plans(stage)
        self.apply(plans)

    def apply(self, plans: Iterable[Plan]) -> None:
        chosen = [plan for plan in plans if self._admit(plan)]
        stale = {path for plan in chosen for path in plan.edits}
        if stale:
            forget_facts(self.project)
        else:
            sweep()
        changed: dict[Path, _Edited] = {}
        while faults := self._edit(stale, chosen, changed):
            for plan, finding in faults:
                if plan in chosen:
                    chosen.remove(plan)
                    self.note([finding, *plan.if_skipped])
            stale = {path for plan, _ in faults for path in plan.edits}
        for plan in chosen:
            self.note(plan.findings)
            if len(plan.edits) > 1:
                self.together.add(frozenset(plan.edits))
        self._advance({path: new for path, new in changed.items() if new.text != self.texts[path]})

    def take_as_original(self) -> Project:
        """What the rules take for the user's own code: after Python 2 is converted, so that it parses."""
        self.project.earliest = None
        return self.project

    def note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            path, line = finding.location.path, finding.location.line
            if finding.rule in self.options.ignore or not self.share.owns(path):
                continue
            if not (path in self.texts and self._comments_in(path).covers(finding.rule, line)):
                self.noted.append(Noted(finding, self.texts))

    def _edit(self, paths: set[Path], plans: list[Plan], changed: dict[Path, _Edited]) -> list[_Fault]:
        """Put the new text of each file in `changed`, or else return the plans that spoil it."""
        plans_for: dict[Path, list[Plan]] = {path: [] for path in sorted(filter(self.share.owns, paths))}
        for plan in plans:
            for path in plan.edits:
                plans_for.get(path, []).append(plan)
        texts: dict[Path, _Edited] = {}
        faults: list[_Fault] = []
        for path, some in plans_for.items():
            edits = [edit for plan in some for edit in plan.edits[path]]
            if isinstance(outcome := self._edited(path, edits), str):
                texts[path] = _Edited(outcome, gaps_of(self.texts[path], outcome, edits))
            else:
                # A failure that does not come again, as for want of memory, still leaves the file unedited.
                faults += list(self._faults(some, path)) or [
                    self._fault(plan, path, outcome) for plan in some
                ]
        messages = self.share.exchange("edits", (texts, faults))
        for some_texts, _ in messages:
            changed |= some_texts
        return [fault for _, some_faults in messages for fault in some_faults]

    def _advance(self, edited: dict[Path, _Edited]) -> None:
        if changed := {path: new.text for path, new in edited.items()}:
            self.texts = self.texts | changed
            side_files = {path: self.texts[path] for path in self.project.side_files}
            changed = {path: text for path, text in changed.items() if path not in side_files}
            earlier, self.project = self.project, advanced(self.project, changed, side_files)
            for path, new in edited.items():
                self.histories[path].add(self._version(path), new.gaps)
            survey_basics(self.project, map(self.project.modules.__getitem__, changed))
            self.project.keep_imports_of(earlier)

    def _version(self, path: Path) -> Module:
        return self.project.modules.get(path) or Module(path, self.texts[path])

    def _plans(self, stage: Stage) -> list[Plan]:
        try:
            return list(stage(self.project, self.options))
        except Exception as error:
            # Nothing says which file it was working on, so none that uses TensorFlow counts as done.
            paths = [p for p in sorted(self.project.writable) if "tensorflow" in self.texts[p]]
            findings = [failure(path, error) for path in paths or sorted(self.project.writable)[:1]]
            return [Plan(INTERNAL_ERROR.name, findings=findings)]

    def _admit(self, plan: Plan) -> bool:
        """Whether to apply a plan. If not, and the user did not ask for that, a finding says so."""
        plan.edits = {path: edits for path, edits in plan.edits.items() if edits}
        is_required = plan.rule in _REQUIRED
        if not is_required and (not self.options.enables(plan.rule) or self._is_suppressed(plan)):
            if plan.rule == PYTHON2.name:  # the selected rules cannot read the file without it
                self.note(plan.if_skipped)
            return False
        if outside := sorted(plan.edits.keys() - self.project.writable):
            self.note(plan.if_skipped)
            if place := self._place_of(plan):
                message = (
                    f"the {plan.rule} change also needs an edit in {shown(outside[0])}, which this run may "
                    "not write; run again with that file in PATH"
                )
                self.note([OUTSIDE_PATH.finding(Level.REVIEW, place, message)])
            return False
        if is_required or not plan.edits or self.decide is None or self._ask(plan, self.decide):
            return True
        self.note(plan.if_skipped)
        if not any(f.level.is_leftover for f in plan.if_skipped) and (place := self._place_of(plan)):
            message = f"the {plan.rule} change was skipped; run again to accept it, or make it by hand"
            self.note([DECLINED.finding(Level.REVIEW, place, message, topic=plan.rule)])
        return False

    def _is_suppressed(self, plan: Plan) -> bool:
        for path in plan.edits.keys() & self.texts.keys():
            comments = self._comments_in(path)
            if comments.in_file or comments.on_line:
                if any(comments.forbids(plan.rule, edit) for edit in plan.edits[path]):
                    return True
                places = (f.location for f in plan.findings if f.location.path == path)
                if any(comments.covers(plan.rule, place.line) for place in places):
                    return True
        return False

    def _comments_in(self, path: Path) -> Suppressions:
        known = self._suppressions.get(path)
        if known is None or known.text is not self.texts[path]:
            known = self._suppressions[path] = Suppressions(self.texts[path], path in self.project.modules)
        return known

    def _place_of(self, plan: Plan) -> Location | None:
        """Where to report on a plan: in a file that this run answers for."""
        for finding in plan.findings:
            if finding.location.path in self.project.writable:
                return finding.location
        for path in sorted(plan.edits.keys() & self.project.writable):
            text, start = self.texts[path], min(edit.span.start for edit in plan.edits[path])
            return Location(path, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))
        return None

    def _ask(self, plan: Plan, decide: Decide) -> bool:
        try:
            after = {path: render(self.texts[path], edits) for path, edits in plan.edits.items()}
        except Exception:
            return True  # it fails again when applied, and is reported there
        changes = [
            change
            for path in sorted(after)
            for change in self.documents[path].changes(readable(self.texts[path]), readable(after[path]))
        ]
        findings = [relocated(finding, self._locate) for finding in plan.findings]
        return decide(Proposal(plan.rule, findings, changes))

    def _locate(self, place: Location) -> Location:
        known = place.path in self.documents
        return self.documents[place.path].locate(self.texts[place.path], place) if known else place

    def _edited(self, path: Path, edits: Sequence[Edit]) -> str | Exception:
        """A file's new text, or why it is refused."""
        module = self.project.modules.get(path)
        try:
            text = render(self.texts[path], edits)
            if module is None or text == module.text:
                return text
            faults = self.share.work_on([module], lambda old: step_fault(self.project, old, text, edits))
        except Exception as error:
            return error
        return faults[module] or text

    def _faults(self, plans: list[Plan], path: Path) -> Iterator[_Fault]:
        """The plans that spoil a file. They are found by halving, so many good ones stay cheap."""
        good: list[Edit] = []
        pending = [plans]
        while pending:
            batch = pending.pop()
            edits = [*good, *(edit for plan in batch for edit in plan.edits[path])]
            outcome = self._edited(path, edits)
            if isinstance(outcome, str):
                good = edits
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                yield self._fault(batch[0], path, outcome)

    def _fault(self, plan: Plan, path: Path, error: Exception) -> _Fault:
        return _Fault(plan, failure(self._place_of(plan) or Location(path), error, f"the rule {plan.rule}"))


def _without_repeats(plans: list[Plan]) -> list[Plan]:
    """Several plans may make way at the same place."""
    seen: set[tuple[Path, Edit]] = set()
    for plan in plans:
        plan.edits = {path: [e for e in edits if (path, e) not in seen] for path, edits in plan.edits.items()}
        seen.update((path, edit) for path, edits in plan.edits.items() for edit in edits)
    return plans


def readable(text: str) -> str:
    """Text with each stand-in under the name that its module usually has."""

    def usual_name(match: re.Match[str]) -> str:
        module = module_of(match[0]) or ""
        return _USUAL_NAMES.get(module, module.rpartition(".")[2])

    return _STAND_IN.sub(usual_name, text) if PREFIX in text else text


def relocated(finding: Finding, move: Callable[[Location], Location]) -> Finding:
    place, cause = move(finding.location), finding.cause and move(finding.cause)
    message = readable(finding.message)
    if place is finding.location and cause is finding.cause and message is finding.message:
        return finding
    return Finding(finding.rule, finding.level, place, message, cause, finding.topic)
