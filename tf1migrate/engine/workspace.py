"""The project as the stages edit it, and the record of what they did."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.core.edits import Edit, Plan, render
from tf1migrate.core.findings import Finding
from tf1migrate.core.options import Options

Stage = Callable[[Project, Options], Iterable[Plan]]


class Workspace:
    def __init__(self, project: Project, options: Options) -> None:
        self.project = project
        self.options = options
        self.findings: list[Finding] = []

    def run(self, stage: Stage) -> None:
        edits: dict[Path, list[Edit]] = defaultdict(list)
        for plan in stage(self.project, self.options):
            if self.options.enables(plan.rule) and self.project.writable.issuperset(plan.edits):
                self.findings += plan.findings
                for path, some in plan.edits.items():
                    edits[path] += some
            else:
                self.findings += plan.if_skipped
        modules = self.project.modules
        self.project = self.project.with_modules(
            Module(p, render(modules[p].text, e)) for p, e in edits.items()
        )
