"""The stages that repair pipelines which could not run."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.repairs.suspects import suspect_calls, suspect_modules
from tf1migrate.core.edits import Edit, Plan
from tf1migrate.core.options import Options
from tf1migrate.core.splices import Splice


def repair(project: Project, options: Options) -> Iterator[Plan]:
    made: set[tuple[Path, Edit | Splice]] = set()
    for plan in plans_of_each(project, suspect_modules(project), _repair_module, options):
        # Two pipelines may need the same edit in the function that they share.
        plan.edits = {path: [e for e in edits if (path, e) not in made] for path, edits in plan.edits.items()}
        made.update((path, edit) for path, edits in plan.edits.items() for edit in edits)
        yield plan


def repair_lifted(project: Project, options: Options) -> Iterator[Plan]:
    """A loop of runs only shows that it drains a dataset once the lift has made it a `for`."""
    old = project.original.modules
    lifted = [
        module
        for module in project.modules.values()
        if "pad_sequences" in module.text
        and module.text.count("Session(") < old[module.path].text.count("Session(")
    ]
    plans = plans_of_each(project, lifted, _repair_module, options)
    yield from (plan for plan in plans if plan.rule == "drained-dataset")


def _repair_module(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    if module.parses and (calls := suspect_calls(project, module)):
        # Most modules are cleared without a trace, and a run starts faster without the checks.
        from tf1migrate.codemods.repairs.verdicts import repairs_of

        yield from repairs_of(project, module, calls, options)
