"""The stage for queues that the program feeds."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.analysis.tf_models.queues import QUEUES
from tf1migrate.analysis.tf_references import mentioning_symbols, mentions
from tf1migrate.codemods.blocked import Blocked
from tf1migrate.codemods.data.fed.conversion import convert
from tf1migrate.codemods.data.fed.safety import check
from tf1migrate.codemods.data.queues.rules import FED_QUEUE
from tf1migrate.codemods.data.streams.module_edits import PlanEdits
from tf1migrate.codemods.planning import plans_of_each
from tf1migrate.core.edits import Plan
from tf1migrate.core.findings import Level
from tf1migrate.core.options import Options


def convert_fed_queues(project: Project, options: Options) -> list[Plan]:
    modules = [module for module in mentioning_symbols(project, QUEUES) if module.path in project.writable]
    return plans_of_each(project, modules, _plans) if options.enables(FED_QUEUE.name) else []


def _plans(project: Project, module: Module) -> Iterator[Plan]:
    for mention in mentions(project, module):
        if mention.call and (symbol := mention.name.symbol) and symbol.name in QUEUES:
            files = PlanEdits(set[tuple[ast.AST, str]]())
            try:
                check(project, module, mention.call, convert(project, files, module, mention.call, symbol))
            except Blocked:
                continue  # `tf.queue` is in TF2, and needs no runner
            message = "the program now puts arrays into this queue itself, and reads it as a dataset"
            done = FED_QUEUE.finding(Level.MIGRATED, module.location(mention.call), message)
            yield files.plan(FED_QUEUE.name, [done])
