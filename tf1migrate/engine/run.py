"""Migrate paths, and write the result."""

from __future__ import annotations

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path

from tf1migrate.analysis.memory import collected_by_hand
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.share import ALONE, Share
from tf1migrate.codemods import all_rules
from tf1migrate.core.groups import joined
from tf1migrate.core.guard import is_debugging
from tf1migrate.core.options import Options
from tf1migrate.core.result import FileResult, Result, merged
from tf1migrate.engine.account import Account
from tf1migrate.engine.intake import Intake
from tf1migrate.engine.outcome import Outcome, Placed, Texts
from tf1migrate.engine.stack import with_deep_stack
from tf1migrate.engine.stages import REPORTS, STAGES
from tf1migrate.engine.suppression import Suppressions
from tf1migrate.engine.workspace import Decide, Stage, Workspace
from tf1migrate.source import git
from tf1migrate.source.discovery import Tree, discover, is_side_file, real_path, shown
from tf1migrate.source.document import Unreadable
from tf1migrate.source.reading import Files, read
from tf1migrate.source.writing import replace_files

CHARACTERS_PER_WORKER = 150_000  # with less to do, starting a process costs more than it saves
_MOST_WORKERS = 8  # each has all the text, and its own trees of the files that many programs load
_ATTEMPTS = 5  # with workers that die; after that, the run goes on without any
_OUT_OF_DATE = "a worker died while the files were written, so the findings may not fit them; run again"
_FATAL = "each process that worked on it died; exclude it"

Report = Callable[[Texts | None], None]  # None after each stage, and the texts once they are final


def migrate(
    paths: Sequence[Path],
    options: Options,
    *,
    decide: Decide | None = None,
    progress: Callable[[int, int], None] | None = None,
    overrides: Mapping[Path, bytes] | None = None,
    may_write: bool = False,
) -> Result:
    """Work out the migration. Nothing is written unless it `may_write`, and then only if that saves time.

    `decide` is asked about each plan that edits a file. `progress` is told the steps done and their
    total. `overrides` gives the content of files, which need not exist, in place of what is on disk.
    """
    overrides = {real_path(path): data for path, data in (overrides or {}).items()}
    trees = discover(paths, options.exclude, overrides)
    done, total = 0, sum(len(tree.chosen) for tree in trees) * len(STAGES + REPORTS)

    def step(tree: Tree) -> None:
        nonlocal done
        done += len(tree.chosen)
        if progress:
            progress(min(done, total), total)

    may_write &= len(trees) == 1  # all must be read before any is written
    jobs = (_Job(tree, read(tree, overrides), options, partial(step, tree)) for tree in trees)
    return merged([job.run(decide, may_write) for job in jobs])


class _Job:
    """The migration of one project."""

    def __init__(self, tree: Tree, files: Files, options: Options, step: Callable[[], None]) -> None:
        self.tree, self.files, self.options, self.step = tree, files, options, step
        self.account: Account | None = None

    def run(self, decide: Decide | None, may_write: bool) -> Result:
        with collected_by_hand():
            placed = None if decide else self._in_parallel(may_write)
            placed = placed or [self._migrate_share(ALONE, self._hear, decide)]
        assert self.account is not None
        return self.account.close(chain.from_iterable(placed))

    def _hear(self, texts: Texts | None, writes: bool = False) -> None:
        if texts is None:
            self.step()
        elif not (self.account and self.account.result.written):
            self.account = Account(self.tree, self.files, texts)
            if writes:
                write(self.account.result)  # while the workers report and place the findings
        elif texts != self.account.texts:
            self.account.result.errors.append(_OUT_OF_DATE)

    def _migrate_share(
        self, share: Share, report: Report, decide: Decide | None = None, gives_way: bool = False
    ) -> list[Placed]:
        tree, files = self.tree, self.files
        workspace = Workspace(_project(tree, files, share), files.documents, self.options, decide)

        def run_all(stages: list[Stage]) -> None:
            for stage in stages if tree.chosen else ():
                workspace.run(stage)
                report(None)

        def run() -> list[Placed]:
            Intake(tree, files, workspace).run()
            # A TODO comment is a finding that goes into the text.
            early, late = (STAGES + REPORTS, []) if self.options.todo else (STAGES, REPORTS)
            run_all(early)
            outcome = Outcome(workspace, files)
            report(outcome.texts(tree.chosen))
            if gives_way:
                share.give_way()
            run_all(late)
            return outcome.findings(tree.chosen)

        return with_deep_stack(run)

    def _in_parallel(self, writes: bool) -> list[list[Placed]] | None:
        """The result of each worker; None if the work is better done in this process."""
        files, chosen = self.files, self.tree.chosen
        texts = {path: document.text for path, document in files.documents.items()}
        characters = sum(len(text) for path, text in texts.items() if path in chosen and "tensorflow" in text)
        size = min(self.options.jobs, characters // CHARACTERS_PER_WORKER, _MOST_WORKERS)
        # A fork copies any lock that another thread holds.
        if size < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
            return None
        from tf1migrate.engine.crew import Crew, CrewFailed

        all_rules()  # or each process would import them for itself, and this one last, for the summary
        weights = {path: (len(text), text.count("tf.")) for path, text in texts.items()}  # to parse, to edit
        suspects = set()
        for _ in range(_ATTEMPTS):
            try:
                return Crew(weights, size).run(
                    lambda own: self._migrate_share(own, own.report, gives_way=writes),
                    partial(self._hear, writes=writes),
                )
            except CrewFailed as error:
                if error.path is None:
                    if is_debugging():
                        raise
                    break
                if error.path in suspects:
                    del files.documents[error.path]
                    files.unreadable[error.path] = Unreadable(_FATAL)
                suspects.add(error.path)
        return None


def _project(tree: Tree, files: Files, share: Share) -> Project:
    texts = {path: document.text for path, document in files.documents.items()}
    side_files = {path: text for path, text in texts.items() if is_side_file(path)}
    writable = frozenset(
        path
        for path in tree.chosen & texts.keys() - tree.links
        if not Suppressions(texts[path], path not in side_files).whole_file
    )
    project = Project(
        tree.root, [Module(p, text) for p, text in texts.items() if p not in side_files], writable
    )
    project.side_files, project.share = side_files, share
    return project


def write(result: Result) -> None:
    """Replace the changed files. Those that cannot be written count as unchanged, and give an error."""
    if result.written:
        return
    changed = {file.path: file for file in result.files if file.changed}
    unrestorable = git.unrestorable(changed)
    by_project: dict[Path | None, list[list[FileResult]]] = defaultdict(list)
    for paths in joined([*result.together, *(frozenset([path]) for path in changed)]):
        if group := [changed[path] for path in sorted(paths) if path in changed]:
            by_project[group[0].root].append(group)
    for root in dict.fromkeys([*by_project, *result.scraps]):
        failures = replace_files(by_project[root])
        for files, reason in failures:
            result.errors.append(reason)
            for file in files:
                file.after, file.findings_after, file.changes = file.before, file.findings, []
        for scrap in result.scraps.pop(root) if root in result.scraps and not failures else ():
            with suppress(OSError):
                scrap.unlink()
    result.written = True
    if lost := [path for path in unrestorable if changed[path].changed]:
        names = ", ".join(map(shown, lost[:3])) + (f" and {len(lost) - 3} more" if len(lost) > 3 else "")
        result.warnings.append(f"overwrote files that git cannot restore: {names}")
