"""The stages that repair pipelines which could not run."""

from __future__ import annotations

from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_references import mentions
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.codemods.repairs.suspects import suspect_calls, suspect_modules, words_of
from tf1migrate.core.edits import Plan
from tf1migrate.core.options import Options


def repair(project: Project, options: Options) -> Iterator[Plan]:
    made: set[object] = set()
    for plan in plans_of_each(project, suspect_modules(project), _repair_module, options):
        # Two pipelines may need the same edit in the function that they share.
        plan.edits = {path: [e for e in edits if (path, e) not in made] for path, edits in plan.edits.items()}
        made.update((path, edit) for path, edits in plan.edits.items() for edit in edits)
        yield plan


def repair_lifted(project: Project, options: Options) -> Iterator[Plan]:
    """A loop of runs only shows that it drains a dataset once the lift has made it a `for`."""
    before = project.original
    lifted = [
        module
        for module in suspect_modules(project)
        if "pad_sequences" in words_of(project, module)
        if _sessions(project, module) < _sessions(before, before.modules[module.path])
    ]
    plans = plans_of_each(project, lifted, _repair_module, options)
    yield from (plan for plan in plans if plan.rule == "drained-dataset")


def _sessions(project: Project, module: Module) -> int:
    return sum(mention.name.spelling.endswith("Session") for mention in mentions(project, module))


def _repair_module(project: Project, module: Module, options: Options) -> Iterator[Plan]:
    if module.parses and (calls := suspect_calls(project, module)):
        # Most modules are cleared without a trace, and a run starts faster without the checks.
        from tf1migrate.codemods.repairs.verdicts import repairs_of

        yield from repairs_of(project, module, calls, options)
