"""The project as the stages edit it, and the record of what they did."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.file_rules import DECLINED, OUTSIDE_PATH, PYTHON2, UNFOLLOWED_VALUE, UNREADABLE
from tf1migrate.codemods.rules import SUPPORT_CODE, needs_support_file
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.findings import Finding, Level, Location
from tf1migrate.core.guard import INTERNAL_ERROR, failure
from tf1migrate.core.imports import readable
from tf1migrate.core.options import Options
from tf1migrate.core.result import Proposal
from tf1migrate.core.splices import Splice
from tf1migrate.engine.editing import Edited, edited
from tf1migrate.engine.history import History
from tf1migrate.engine.suppression import Suppressions
from tf1migrate.engine.unapplied import left_by
from tf1migrate.source.discovery import shown
from tf1migrate.source.document import Document

Stage = Callable[[Project, Options], Iterable[Plan]]
Decide = Callable[[Proposal], bool]

# Never skipped: the first resolves every other rule's stand-ins, and the rest say that work was not done.
_REQUIRED = ("imports", INTERNAL_ERROR.name, UNREADABLE.name, OUTSIDE_PATH.name)
_FILES_PER_PROCESS = 50  # with fewer to edit, starting a process costs more than it saves


class Noted(NamedTuple):
    """A finding, with the text of each file as its stage saw it."""

    finding: Finding
    texts: Mapping[Path, str]


class _Fault(NamedTuple):
    plan: Plan
    finding: Finding


class Workspace:
    def __init__(
        self, project: Project, documents: Mapping[Path, Document], options: Options, decide: Decide | None
    ) -> None:
        self.project = project
        self.documents = documents
        self.options = options
        self.decide = decide
        self.texts = {path: document.text for path, document in documents.items()}
        self.histories = {path: History(text) for path, text in self.texts.items()}
        self.noted: list[Noted] = []
        self.unlisted: list[Noted] = []  # what is ignored or left undone, which verdicts still count
        self.together: set[frozenset[Path]] = set()
        self._doubted: set[Path] = set()
        self._suppressions: dict[Path, Suppressions] = {}

    def run(self, stage: Stage) -> None:
        plans = self._plans(stage)
        while preparing := [plan for plan in plans if plan.prepares]:
            texts = self.texts
            self.apply(_without_repeats(preparing))
            plans = [p for p in plans if not p.prepares] if self.texts is texts else self._plans(stage)
        self.apply(plans)

    def apply(self, plans: Iterable[Plan]) -> None:
        chosen = []
        for plan in plans:
            if self._admit(plan):
                chosen.append(plan)
            else:
                self.unlisted += (Noted(finding, self.texts) for finding in left_by(plan))
        stale = {path for plan in chosen for path in plan.edits}
        changed: dict[Path, Edited] = {}
        while faults := self._edit(stale, chosen, changed) or self._objections(chosen, changed):
            for plan, finding in faults:
                if plan in chosen:
                    chosen.remove(plan)
                    self.note([finding, *plan.if_skipped])
            stale = {path for plan, _ in faults for path in plan.edits}
        for plan in chosen:
            self._withdraw(plan.withdraws)
            self.note(plan.findings)
            if len(plan.edits) > 1:
                self.together.add(frozenset(plan.edits))
        self._advance({path: new for path, new in changed.items() if new.module.text != self.texts[path]})

    def take_as_original(self) -> None:
        """What the rules take for the user's own code: after Python 2 is converted, so that it parses."""
        self.project.earliest = None

    def note(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            path, line = finding.location.path, finding.location.line
            is_ignored = finding.rule in self.options.ignore or (
                path in self.texts and self._comments_in(path).covers(finding.rule, line)
            )
            (self.unlisted if is_ignored else self.noted).append(Noted(finding, self.texts))

    def _withdraw(self, leftovers: Collection[tuple[str, Path]]) -> None:
        for notes in (self.noted, self.unlisted) if leftovers else ():
            notes[:] = [n for n in notes if (n.finding.rule, n.finding.location.path) not in leftovers]

    def _edit(self, paths: set[Path], plans: list[Plan], changed: dict[Path, Edited]) -> list[_Fault]:
        """Put the new version of each file in `changed`, or else return the plans that spoil it."""
        plans_for: dict[Path, list[Plan]] = {path: [] for path in sorted(paths)}
        for plan in plans:
            for path in plan.edits:
                plans_for.get(path, []).append(plan)
        edits = {
            path: [edit for plan in some for edit in plan.edits[path]] for path, some in plans_for.items()
        }
        faults: list[_Fault] = []
        for (path, some), outcome in zip(plans_for.items(), self._all_edited(edits), strict=True):
            if isinstance(outcome, Edited):
                changed[path] = outcome
                if outcome.module.text != self.texts[path]:
                    self.project.drop_tree(self._version(path))
            else:
                # A failure that does not come again, as for want of memory, still leaves the file unedited.
                faults += list(self._faults(some, path)) or [
                    self._fault(plan, path, outcome) for plan in some
                ]
        return faults

    def _objections(self, plans: list[Plan], changed: dict[Path, Edited]) -> list[_Fault]:
        if not any(plan.objection for plan in plans):
            return []
        new = self.project.with_modules(
            c.module for path, c in changed.items() if path in self.project.modules
        )
        return [_Fault(plan, found) for plan in plans if plan.objection and (found := plan.objection(new))]

    def _all_edited(self, edits: Mapping[Path, Sequence[Edit | Splice]]) -> Iterable[Edited | Exception]:
        work = (
            list(map(self._version, edits)),
            edits.values(),
            [path in self.project.modules for path in edits],
        )
        if (processes := min(self.options.jobs, len(edits) // _FILES_PER_PROCESS)) > 1:
            with suppress(BrokenProcessPool, OSError), ProcessPoolExecutor(processes) as pool:
                return list(pool.map(edited, *work, chunksize=8))
        return map(edited, *work)  # lazily, so that each old tree is freed before the next new one is made

    def _advance(self, changed: dict[Path, Edited]) -> None:
        if changed:
            self.texts = self.texts | {path: new.module.text for path, new in changed.items()}
            modules = (new.module for path, new in changed.items() if path in self.project.modules)
            self.project = self.project.with_modules(modules)
            self.project.side_files = {path: self.texts[path] for path in self.project.side_files}
            for path, new in changed.items():
                self.histories[path].add(new.module.text, new.gaps)

    def _version(self, path: Path) -> Module:
        return self.project.modules.get(path) or Module(path, self.texts[path])

    def _plans(self, stage: Stage) -> list[Plan]:
        try:
            plans = list(stage(self.project, self.options))
        except Exception as error:
            # Nothing says which file it was working on, so none that uses TensorFlow counts as done.
            paths = [p for p in sorted(self.project.writable) if "tensorflow" in self.texts[p]]
            findings = [failure(path, error) for path in paths or sorted(self.project.writable)[:1]]
            return [Plan(INTERNAL_ERROR.name, findings=findings)]
        self.note(self._unfollowed())
        return plans

    def _unfollowed(self) -> Iterator[Finding]:
        message = "this value has too many possible sources to check them all; test this file on real data"
        for place in self.project.unfollowed:
            if place.path in self.project.writable and place.path not in self._doubted:
                self._doubted.add(place.path)
                yield UNFOLLOWED_VALUE.finding(Level.REVIEW, place, message)

    def _admit(self, plan: Plan) -> bool:
        """Whether to apply a plan. If not, and the user did not ask for that, a finding says so."""
        plan.edits = {path: edits for path, edits in plan.edits.items() if edits}
        is_required = plan.rule in _REQUIRED
        if not is_required and (not self.options.enables(plan.rule) or self._is_suppressed(plan)):
            if plan.rule == PYTHON2.name:  # the selected rules cannot read the file without it
                self.note(plan.if_skipped)
            return False
        if not self.options.adds_files and (needed := plan.support_modules):
            self.note(plan.if_skipped)
            if place := self._place_of(plan):
                message = f"the {plan.rule} change {needs_support_file(needed[0])}"
                self.note([SUPPORT_CODE.finding(Level.REVIEW, place, message)])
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
        """A plan that does another rule's work heeds the comments for that rule too."""
        rules = {plan.rule, *(rule for rule, _ in plan.withdraws)}
        for path in plan.edits.keys() & self.texts.keys():
            comments = self._comments_in(path)
            if comments.in_file or comments.on_line:
                if any(comments.forbids(rule, edit) for rule in rules for edit in plan.edits[path]):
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
            text, edit = self.texts[path], plan.edits[path][0]
            if isinstance(edit, Edit):
                return Location(path, edit.at.start[0], edit.at.start[1] + 1)
            start = edit.span.start
            return Location(path, text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start))
        return None

    def _ask(self, plan: Plan, decide: Decide) -> bool:
        outcomes = {path: self._edited(path, edits) for path, edits in plan.edits.items()}
        after = {path: new.module.text for path, new in outcomes.items() if isinstance(new, Edited)}
        if len(after) < len(outcomes):
            return True  # it fails again when applied, and is reported there
        changes = [
            change
            for path in sorted(after)
            for change in self.documents[path].changes(readable(self.texts[path]), readable(after[path]))
        ]
        findings = [relocated(finding, self._locate) for finding in plan.findings]
        return decide(Proposal(plan.rule, findings, changes, plan.support_modules))

    def _locate(self, place: Location) -> Location:
        known = place.path in self.documents
        return self.documents[place.path].locate(self.texts[place.path], place) if known else place

    def _edited(self, path: Path, edits: Sequence[Edit | Splice]) -> Edited | Exception:
        return edited(self._version(path), edits, path in self.project.modules)

    def _faults(self, plans: list[Plan], path: Path) -> Iterator[_Fault]:
        """The plans that spoil a file. They are found by halving, so many good ones stay cheap."""
        good: list[Edit | Splice] = []
        pending = [plans]
        while pending:
            batch = pending.pop()
            edits = [*good, *(edit for plan in batch for edit in plan.edits[path])]
            outcome = self._edited(path, edits)
            if isinstance(outcome, Edited):
                good = edits
            elif len(batch) > 1:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            else:
                yield self._fault(batch[0], path, outcome)

    def _fault(self, plan: Plan, path: Path, error: Exception) -> _Fault:
        return _Fault(plan, failure(self._place_of(plan) or Location(path), error, f"the rule {plan.rule}"))


def _without_repeats(plans: list[Plan]) -> list[Plan]:
    """Several plans may make way at the same place."""
    seen: set[tuple[Path, Edit | Splice]] = set()
    for plan in plans:
        plan.edits = {path: [e for e in edits if (path, e) not in seen] for path, edits in plan.edits.items()}
        seen.update((path, edit) for path, edits in plan.edits.items() for edit in edits)
    return plans


def relocated(finding: Finding, move: Callable[[Location], Location]) -> Finding:
    place, cause = move(finding.location), finding.cause and move(finding.cause)
    message = readable(finding.message)
    if place is finding.location and cause is finding.cause and message is finding.message:
        return finding
    return Finding(finding.rule, finding.level, place, message, cause, finding.topic)
