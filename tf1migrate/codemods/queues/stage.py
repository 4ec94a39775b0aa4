"""The stages that turn queue pipelines into datasets. Few projects have any, so the rest is imported late."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from tf1migrate.analysis.graph.queues import BATCHES, PREFETCH, PRODUCERS, PROVIDER, READERS, RUNNER, START
from tf1migrate.analysis.mentions import mentioning_symbols, mentions
from tf1migrate.analysis.module import Module
from tf1migrate.analysis.project import Project
from tf1migrate.codemods.queues.rules import QUEUE_PIPELINE
from tf1migrate.core.edits import Plan
from tf1migrate.core.guard import guarded
from tf1migrate.core.options import Options


def convert_queues(project: Project, options: Options) -> Iterator[Plan]:
    names = {*PRODUCERS, *READERS, PROVIDER, RUNNER, *BATCHES} - {PREFETCH}
    return _convert(project, options, mentioning_symbols(project, names), names)


def convert_buffers(project: Project, options: Options) -> Iterator[Plan]:
    """Queues that only pass batches on. They come later, when those batches are the elements of datasets."""
    names = {PREFETCH, RUNNER}
    modules = [
        m for m in mentioning_symbols(project, names) if "prefetch_queue" in m.text or "get_next" in m.text
    ]
    return _convert(project, options, modules, names)


def remove_threads(project: Project, options: Options) -> Iterator[Plan]:
    for module in mentioning_symbols(project, [START]):
        if module.path in project.writable:
            from tf1migrate.codemods.queues.threads import without_threads

            yield from guarded(module.path, without_threads, project, module)


def _convert(project: Project, options: Options, modules: list[Module], names: set[str]) -> Iterator[Plan]:
    places: list[tuple[Module, ast.AST]] = [
        (module, mention.node)
        for module in modules
        for mention in mentions(project, module)
        if (symbol := mention.name.symbol) and symbol.name in names
        if mention.call or symbol.name not in READERS  # a class that slim is given starts no pipeline
    ]
    if options.enables(QUEUE_PIPELINE.name) and any(module.path in project.writable for module, _ in places):
        from tf1migrate.codemods.queues.planning import queue_plans

        yield from guarded(places[0][0].path, queue_plans, project, places, PREFETCH in names)
