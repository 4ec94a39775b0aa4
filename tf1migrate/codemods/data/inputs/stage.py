"""The stage that makes input functions return their datasets."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tf1migrate.analysis.project import Project
from tf1migrate.codemods.data.inputs.rules import INPUT_FUNCTION
from tf1migrate.core.edits import Plan
from tf1migrate.core.options import Options

_MAKES_ITERATOR = re.compile(r"make_(?:one_shot|initializable)_iterator")


def return_datasets(project: Project, options: Options) -> Iterator[Plan]:
    modules = [
        m
        for m in project.modules.values()
        if m.path in project.writable and m.matches(_MAKES_ITERATOR) and m.parses
    ]
    if modules and options.enables(INPUT_FUNCTION.name):
        # Most projects have no iterator, and start faster without this.
        from tf1migrate.codemods.data.inputs.planning import input_plans

        yield from input_plans(project, modules)
