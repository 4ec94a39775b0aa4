"""Run the --prepare commands on the baseline, and give both sides the files that they leave."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tf1migrate.verify.behaviour import job_of
from tf1migrate.verify.commands import Command
from tf1migrate.verify.outcome import Check, NotComparable, Outcome
from tf1migrate.verify.scratch import Tree
from tf1migrate.verify.side import Side


@dataclass
class Prepared:
    commands: list[str] = field(default_factory=list)
    root: str = ""  # where they ran, which the files may mention
    files: dict[str, Path | bytes] = field(default_factory=dict)  # contents, if from a golden file
    folders: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    def laid_over(self, tree: Tree) -> Tree:
        """Each side keeps its own code."""
        files = {name: content for name, content in self.files.items() if name not in tree.sources}
        return tree.changed(files, self.folders, self.removed)


class PreparationFailed(Exception):
    def __init__(self, command: Command, reason: str) -> None:
        super().__init__(reason)
        self.check = Check(f"--prepare {command.name}", Outcome.NOT_COMPARED, reason=reason)


def prepare(
    side: Side, commands: Sequence[Command], store: Path, progress: Callable[[str], None]
) -> Prepared:
    """Each command starts from what the one before it left. The files are kept under `store`."""
    for command in commands:
        progress(f"preparing with the original {command.name}")
        try:
            run = side.resume(job_of(command))
            if run.error:
                raise side.failure(run)
            if run.status:
                raise NotComparable(f"the original exits with status {run.status}: {run.last_words}")
        except NotComparable as problem:
            raise PreparationFailed(command, str(problem)) from None
    root = side.copy.root
    left = Tree(root)
    prepared = Prepared([one.name for one in commands], str(root), removed=side.copy.removed())
    prepared.folders = sorted(set(left.folders) - set(side.tree.folders))
    written = set(side.copy.written())
    for name in left.files:
        if name in written or name not in side.tree.files:
            prepared.files[name] = kept = store / name
            os.makedirs(kept.parent, exist_ok=True)
            shutil.copy2(root / name, kept)
    return prepared
